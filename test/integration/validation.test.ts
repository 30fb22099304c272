import { execFileSync } from 'node:child_process';
import { Z_95 } from '../../src/evaluation/intervals.js';
import { allRows } from '../../src/evaluation/score-grid.js';
import { outcomeOf } from '../../src/evaluation/validation/figures.js';
import { fixedThresholds } from '../../src/evaluation/validation/series.js';
import { sigmoid } from '../../src/learners/logistic.js';
import { seededRandom } from '../../src/learners/random.js';
import { shippedPath } from '../../src/platform/paths.js';

const PEOPLE = 800;
const THRESHOLD = 0.25;

test("the report's figures are scikit-learn's, and its intervals are as wide as a bootstrap of people gives", () => {
  const random = seededRandom(1);
  // A person's rows are much alike, so that intervals by row would be far too narrow. Many scores tie.
  const rows = Array.from({ length: PEOPLE }, (_, person) => {
    const [risk, luck] = [4 * random() - 3.5, random()];
    return Array.from({ length: 1 + (person % 7) }, () => ({
      person,
      y: Number((random() < 0.8 ? luck : random()) < sigmoid(risk)),
      p: Math.fround(sigmoid(0.305 + Math.round(14 * risk + 8 * random()) / 10)),
      baseline: Math.round(risk + 3 * random()),
    }));
  }).flat();
  const column = (key: keyof (typeof rows)[0]) => rows.map((row) => row[key]);
  const grid: any = {
    ...{ labels: 1, people: PEOPLE, partitions: [], person: Uint32Array.from(column('person')) },
    ...{ cells: Uint16Array.from(column('y')), scores: Float32Array.from(column('p')) },
  };
  const baselines = [{ name: 'baseline', scoreOf: (row: number) => rows[row].baseline }];
  const series = { name: '', grid, items: allRows(grid), baselines, thresholds: fixedThresholds(grid, [], THRESHOLD) };
  const { discrimination, calibration, thresholds, netBenefit } = outcomeOf(series).figures!;

  const input = JSON.stringify({
    ...{ person: column('person'), y: column('y'), p: column('p'), baseline: column('baseline'), threshold: THRESHOLD },
    bands: calibration.bands.map(({ from, to }) => [from, to]),
    points: netBenefit.map(({ threshold }) => threshold),
  });
  const script = shippedPath('test/integration/validation.py');
  const expected = JSON.parse(execFileSync(process.env.PYTHON ?? 'python3', [script], { input, encoding: 'utf8' }));

  const estimates = {
    auroc: discrimination[0].model,
    lead: discrimination[0].baselines[0].lead!,
    auprc: discrimination[1].model,
    level: calibration.expectedOverObserved,
    precision: thresholds[0].precision!,
  };
  for (const [name, { value, low, high }] of Object.entries(estimates)) {
    expect([name, value]).toEqual([name, expect.closeTo(expected[name].value, 9)]);
    expect(Math.abs((high! - low!) / (2 * Z_95 * expected[name].error) - 1)).toBeLessThan(0.1);
  }
  expect([thresholds[0].recall, calibration.brier]).toEqual([
    expect.closeTo(expected.recall, 9),
    expect.closeTo(expected.brier, 9),
  ]);
  expect(calibration.slope).toBeCloseTo(expected.slope, 3);
  const closeTo = (pairs: number[][]) => pairs.map((pair) => pair.map((value) => expect.closeTo(value, 9)));
  expect(netBenefit.map(({ model, all }) => [model, all])).toEqual(closeTo(expected.benefit));
  expect(netBenefit.length).toBeGreaterThan(15);
  expect(calibration.bands.map(({ predicted, observed }) => [predicted, observed.value])).toEqual(
    closeTo(expected.bands),
  );
});
