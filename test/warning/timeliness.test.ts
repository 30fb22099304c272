import { breakEvenPrecision, enrol } from '../../src/evaluation/warning/simulation.js';
import { daysOfWarning } from '../../src/evaluation/warning/timeliness.js';
import { AT, chart, DAY, visit } from './charts.js';

const D = Math.floor(AT / DAY);
const timeline = chart([visit('ER', 100), visit('IP', 0)]);

test.each<[string, (day: number) => boolean, number]>([
  ['never flagged', () => false, 0],
  ['flagged only on the day', (day) => day >= D, 0],
  ['flagged after the first use', (day) => day >= D - 40, 40],
  ['flagged once, before the first use, which is the one warned of', (day) => day === D - 130, 30],
  ['flagged by the first use itself', (day) => day >= D - 100, 100],
  ['always flagged', () => true, 265],
])('the days of warning of a patient %s', (_, isFlagged, days) => {
  expect(daysOfWarning({ timeline, uses: timeline.visits, day: D }, (__, day) => isFlagged(day), 365)).toBe(days);
});

test('the simulation avoids the stated share of the uses of those enrolled', () => {
  const cases = Array.from({ length: 1000 }, (_, row) => ({
    occurred: row >= 950,
    stays: row >= 950 ? 2 : 0,
    visits: Number(row >= 990),
  }));
  const assumptions = { avoidedShare: 0.4, costPerPatient: 1000, costPerStay: 10_000, costPerVisit: 1000 };
  const result = enrol(cases, [...cases.keys()], 10, assumptions);
  expect(result).toMatchObject({
    enrolled: 100,
    precision: 0.5,
    stays: { expected: 40 },
    visits: { expected: 4 },
    saving: 304_000,
  });
  // SciPy's binom.interval(0.95, 100, 0.4) is 31 to 50.
  expect(Math.max(Math.abs(result.stays.low - 31), Math.abs(result.stays.high - 50))).toBeLessThanOrEqual(1);
  expect(breakEvenPrecision(cases, assumptions)).toBeCloseTo(1000 / 8080);
});
