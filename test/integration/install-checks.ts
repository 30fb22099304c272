import { loadFixtures } from '../../src/demo/fixtures.js';
import { hookCallFor, requestCards } from '../../src/demo/hook-calls.js';
import { prefetchFor } from '../../src/demo/prefetch.js';

type HeadersFor = (url: string) => Promise<Record<string, string>>;

/** Calls both services as they are discovered. Each needs its model and the mappings, so a file left behind shows. */
export async function expectCardsFrom(serverUrl: string, headersFor: HeadersFor = async () => ({})): Promise<void> {
  const discoveryUrl = `${serverUrl}/cds-services`;
  const { services }: any = await (await fetch(discoveryUrl, { headers: await headersFor(discoveryUrl) })).json();
  const fixtures = loadFixtures(Date.now());
  for (const [patientId, code] of [
    ['office-diabetes', 'E11'],
    ['stay-uncoded-aki', 'N17'],
  ]) {
    const fixture = fixtures.find(({ patient }) => patient.id === patientId);
    const { url, body } = hookCallFor(serverUrl, fixture);
    const templates = services.find(({ id }) => url.endsWith(id)).prefetch;
    const call = hookCallFor(serverUrl, fixture, { prefetch: prefetchFor(fixture.resources, templates, body.context) });
    const cards = await requestCards(call, await headersFor(url));
    expect(cards.map(({ summary }) => summary).join('\n')).toContain(code);
  }
}
