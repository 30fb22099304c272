import { parseConfig } from '../platform/config.js';
import { startServer } from '../server/server.js';
import { renderCards } from '../views/terminal.js';
import { startFhirServer } from './fhir-server.js';
import { type Fixture, loadFixtures } from './fixtures.js';
import { asCurl, hookCallFor, requestCards } from './hook-calls.js';

export interface Demo {
  readonly url: string;
  readonly fhirUrl: string;
  readonly fixtures: readonly Fixture[];
  close(): Promise<void>;
}

/** HL7's public test client, which calls both servers from the user's own browser. */
const SANDBOX_ORIGIN = 'https://sandbox.cds-hooks.org';

/** Starts Forechart, with no clients and so on loopback only, and a FHIR server of synthetic patients for it to read. */
export async function startDemo(port: number, dataDir: string): Promise<Demo> {
  const fixtures = loadFixtures(Date.now());
  const corsOrigins = [SANDBOX_ORIGIN];
  const fhir = await startFhirServer(
    fixtures.flatMap(({ resources }) => resources),
    { corsOrigins },
  );
  try {
    const server = await startServer({ config: parseConfig({ fhirServers: [fhir.url], corsOrigins }), dataDir, port });
    return {
      url: server.url,
      fhirUrl: fhir.url,
      fixtures,
      async close(): Promise<void> {
        await server.close();
        await fhir.close();
      },
    };
  } catch (error) {
    await fhir.close();
    throw error;
  }
}

/** Calls a hook for each patient over HTTP. Yields the cards as text, and last how to make such a call oneself. */
export async function* tour({ url, fhirUrl, fixtures }: Demo): AsyncGenerator<string> {
  let example: string | undefined;
  for (const fixture of fixtures) {
    const call = hookCallFor(url, fixture, { fhirServer: fhirUrl });
    const cards = await requestCards(call);
    for (const service of call.body.hook === 'patient-view' ? ['onset-risk', 'early-warning'] : []) {
      cards.push(...(await requestCards({ ...call, url: `${url}/cds-services/${service}` })));
    }
    if (cards.length > 0) example ??= asCurl(call);
    const about = fixture.patient.text?.div.replace(/<[^>]*>/g, '') ?? '';
    yield `== ${fixture.patient.id} (${call.body.hook})\n${about}\n\n${renderCards(cards) || 'No card.'}\n`;
  }
  yield [
    `CDS services: ${url}/cds-services`,
    `FHIR server:  ${fhirUrl}`,
    '',
    'Call a hook yourself from another terminal (Ctrl-C here stops the demo):',
    '',
    example,
  ].join('\n');
}
