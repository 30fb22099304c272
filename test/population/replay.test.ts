import { spawnSync } from 'node:child_process';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { shippedPath } from '../../src/platform/paths.js';
import { withReplayedPopulation } from '../../src/population/replay.js';
import { loadTerminology } from '../../src/terminology/terminology.js';
import { ago, creatinine, officeChart } from '../server/charts.js';
import { scratchFolder } from '../training/cohorts.js';
import { chartOf, lines, writeFiles } from './files.js';

const scratch = scratchFolder();
const PEOPLE = 600;
const charts = Array.from({ length: PEOPLE }, (_, i) => chartOf(`p${i}`, officeChart(creatinine(1 + i / 100, ago(9)))));
const broken = '{"resourceType":"Condition","subject":{"reference":"Patient/p1"},"code":{,}}\n';
const input = writeFiles(join(scratch, 'input'), { 'all.ndjson': lines(charts.flat()) + broken });

async function all<T>(batches: AsyncIterable<T>): Promise<T[]> {
  const read = [];
  for await (const batch of batches) read.push(batch);
  return read;
}

test('records are mapped until one reading has ended, and later readings give the same batches', async () => {
  const shipped = loadTerminology();
  let mapped = 0;
  const terminology: typeof shipped = { ...shipped, measurement: (...all) => (mapped++, shipped.measurement(...all)) };
  await withReplayedPopulation(input, { terminology }, async (population) => {
    for await (const batch of population.batches()) if (batch.length > 0) break;
    const first = await all(population.batches());
    expect(first.length).toBeGreaterThan(1);
    expect(first.flat()).toHaveLength(PEOPLE);
    expect(mapped).toBeGreaterThan(PEOPLE);
    mapped = 0;
    expect(await Promise.all([all(population.batches()), all(population.batches())])).toEqual([first, first]);
    expect(mapped).toBe(0);
    expect(population.totals.setAside).toBe(1);
    expect((await all(population.batches(undefined, new Set(['p7'])))).flat()).toMatchObject([{ patientId: 'p7' }]);
  });
});

test('the charts that wait are private, and are removed when the command fails', () => {
  const TMPDIR = join(scratch, 'tmp');
  mkdirSync(TMPDIR);
  const program = `
    import { readdirSync, statSync } from 'node:fs';
    import { withReplayedPopulation } from '${pathToFileURL(shippedPath('dist/population/replay.js'))}';
    const list = () => readdirSync('.', { recursive: true });
    let before, added;
    await withReplayedPopulation(process.argv[1], {}, async (population) => {
      before = list();
      for await (const batch of population.batches());
      added = list().filter((path) => !before.includes(path)).map((path) => statSync(path).mode & 0o777);
      throw new Error();
    }).catch(() => console.log(JSON.stringify({ added, left: list() })));`;
  const options = { cwd: TMPDIR, env: { ...process.env, TMPDIR }, encoding: 'utf8' } as const;
  const { stdout } = spawnSync(process.execPath, ['--input-type=module', '-e', program, input], options);
  expect(JSON.parse(stdout)).toEqual({ added: [0o600], left: [] });
});
