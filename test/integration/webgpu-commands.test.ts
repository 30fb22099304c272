import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadFixtures } from '../../src/demo/fixtures.js';
import { shippedPath } from '../../src/platform/paths.js';
import type { Device } from '../../src/tensor/runtime.js';
import { launch, run } from '../demo/programs.js';
import { clinic, scratchFolder, writeMeds } from '../training/cohorts.js';
import { expectSameOnBoth, GPU, onLavapipe } from './webgpu-checks.js';

const MAIN = shippedPath('dist', 'cli', 'main.js');
// After the clinic's HbA1c results, and one horizon before its last visits.
const AT = '2020-11-01T00:00:00Z';
const RECIPE = {
  task: 'diabetes-soon',
  onset: {
    horizonDays: 55,
    indexDates: [AT],
    censoring: { method: 'none' },
    outcomes: { E11: { name: 'type 2 diabetes', codes: ['ICD10CM/E11'] } },
  },
  learners: ['bigru'],
  bigru: { embeddingSize: 8, hiddenSize: 8, learningRate: 0.03, batchSize: 64, maxEpochs: 3 },
};

const dir = scratchFolder();
const [cohort, recipe] = [join(dir, 'clinic'), join(dir, 'recipe.json')];
const trainedOn = (device: Device) => join(dir, `trained-on-${device}`);

async function forechart(device: Device, ...args: string[]): Promise<void> {
  expect(await run(process.execPath, [MAIN, ...args, '--device', device])).toContain(`Device: ${device} (`);
}

async function score(device: Device, ...model: string[]): Promise<number[]> {
  const out = join(dir, 'scores.csv');
  await forechart(device, 'score', cohort, ...model, '--split', 'held_out', '--at', AT, '--out', out);
  // Sorted by patient and code, so that near ties cannot change the order.
  const [, ...lines] = readFileSync(out, 'utf8').trim().split('\n');
  return lines.sort().map((line) => Number(line.split(',')[2]));
}

beforeAll(async () => {
  await writeMeds(cohort, clinic());
  writeFileSync(recipe, JSON.stringify(RECIPE));
  for (const device of ['cpu', GPU] as const) {
    await forechart(device, 'train', cohort, '--recipe', recipe, '--out', trainedOn(device));
  }
}, 180_000);

describe(`--device ${GPU} agrees with --device cpu`, () => {
  test('in score, with a linear model', () =>
    expectSameOnBoth((device) => score(device, '--model', shippedPath('test/bundle/format-1'))));

  test('in score, with a BiGRU', () => expectSameOnBoth((device) => score(device, '--model', trainedOn('cpu'))));

  test('in train', () => expectSameOnBoth((device) => score('cpu', '--model', trainedOn(device))));

  test('in serve, which then stops cleanly', async () => {
    const { resources } = loadFixtures(Date.now()).find(({ patient }) => patient.id === 'office-diabetes');
    const bundle = { resourceType: 'Bundle', type: 'collection', entry: resources.map((resource) => ({ resource })) };
    const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(bundle) };
    const query = `task=next-visit&at=${new Date().toISOString()}`;
    // The starter's network is scored in TypeScript on any device.
    const config = join(dir, 'config.json');
    writeFileSync(config, JSON.stringify({ models: { 'next-visit': shippedPath('test/bundle/format-1') } }));
    await expectSameOnBoth(async (device) => {
      const options = ['--port', '0', '--data-dir', join(dir, 'data'), '--config', config, '--device', device];
      const server = launch(process.execPath, [MAIN, 'serve', ...options]);
      try {
        const url = await server.until(() => /http:\/\/127.0.0.1:\d+/.exec(server.output())?.[0]);
        expect(server.output()).toContain(`"device":"${device} (`);
        const { prediction }: any = await (await fetch(`${url}/fhir/$predict?${query}`, request)).json();
        expect(await server.stop()).toBe(0);
        return prediction
          .sort((a, b) => a.outcome.coding[0].code.localeCompare(b.outcome.coding[0].code))
          .map(({ probabilityDecimal }) => probabilityDecimal);
      } finally {
        await server.stop();
      }
    });
  });
});

onLavapipe('on lavapipe', () => {
  test('score --device cuda says what is missing in one line, and writes nothing', async () => {
    const out = join(dir, 'cuda.csv');
    const args = ['score', cohort, '--task', 'next-visit', '--at', AT, '--out', out, '--device', 'cuda'];
    const program = launch(process.execPath, [MAIN, ...args]);
    expect(await program.ended).toBe(1);
    expect(program.output()).toMatch(/^.*cuda is not available.*CUDA provider.*\n$/);
    expect(existsSync(out)).toBe(false);
  });
});
