import { packVisits, type Visits } from '../../src/learners/transformer/index.js';
import { trainVisitGru } from '../../src/learners/visit-gru.js';
import { padRows } from '../../src/tensor/batches.js';
import { type Run, runner } from '../tensor/graphs.js';
import { largestGap } from './problems.js';
import { plantedExamples, shareRight, TINY_GRU } from './visits.js';

const open = runner();
const TUNING = plantedExamples(100, 2);
const HISTORIES = TUNING.map(({ history }) => history);

let run: Run;
beforeAll(async () => {
  const settings = { ...TINY_GRU, maxEpochs: 8 };
  run = await open(
    (await trainVisitGru(plantedExamples(800, 1), TUNING, settings, { device: 'cpu', threads: 1 })).onnx,
  );
});

async function marginsOf(histories: readonly Visits[]): Promise<Float32Array> {
  return (await run({ tokens: padRows(histories.map((history) => packVisits(history, TINY_GRU))) })).margins;
}

test('it learns from the last visit, the context and the gap between visits', async () => {
  expect(shareRight(await marginsOf(HISTORIES), TUNING, [...Array(TINY_GRU.outputs).keys()])).toBeGreaterThan(0.95);
});

test('its margins depend on neither padding nor other rows', async () => {
  const histories = [{ context: [], visits: [] }, ...HISTORIES.slice(0, 8)];
  const together = await marginsOf(histories);
  const alone = await Promise.all(histories.map((history) => marginsOf([history])));
  expect(together.every(Number.isFinite)).toBe(true);
  expect(
    largestGap(
      together,
      alone.flatMap((row) => [...row]),
    ),
  ).toBeLessThan(1e-4);
});
