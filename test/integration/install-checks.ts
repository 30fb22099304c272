import type { SpawnOptions } from 'node:child_process';
import { loadFixtures } from '../../src/demo/fixtures.js';
import { hookCallFor, requestCards } from '../../src/demo/hook-calls.js';
import { prefetchFor } from '../../src/demo/prefetch.js';
import { run } from '../demo/programs.js';
import { linearGraph, tokenGraph } from '../tensor/engine-graphs.js';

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

/** Runs both kinds of graph through the engine of the copy in `packageRoot`, and says which runtime that copy has. */
export async function expectGraphToRun(packageRoot: string, options: SpawnOptions): Promise<'native' | 'wasm'> {
  const script = `
    import { startEngine } from './dist/tensor/engine.js';
    import { isNative, loadRuntime } from './dist/tensor/runtime.js';
    const engine = startEngine({ device: 'cpu', threads: 2 });
    const [linear, tokens] = await Promise.all(process.argv.slice(1).map((hex) => engine.load(Buffer.from(hex, 'hex'))));
    const margins = await linear.run([{ indices: [0, 2], values: [3, 4] }]);
    const sums = await tokens.run([Int32Array.of(7, 8, 9)]);
    await engine.close();
    console.log(JSON.stringify({ outputs: [...margins, ...sums], native: isNative(await loadRuntime()) }));`;
  const graphs = [linearGraph(), tokenGraph()].map((onnx) => Buffer.from(onnx).toString('hex'));
  const args = ['--input-type=module', '-e', script, ...graphs];
  const { outputs, native } = JSON.parse(await run(process.execPath, args, { ...options, cwd: packageRoot }));
  expect(outputs).toEqual([4, 402, 24, 3]);
  return native ? 'native' : 'wasm';
}
