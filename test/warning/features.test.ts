import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { readLibraries } from '../../src/features/temporal/library.js';
import { fitPanels } from '../../src/features/temporal/panels.js';
import { encodeValues, fitScale } from '../../src/features/temporal/scales.js';
import { featureReader } from '../../src/features/temporal/values.js';
import { scratchFolder } from '../training/cohorts.js';
import { AT, chart, DAY, event, NOWHERE, visit } from './charts.js';

const dir = scratchFolder();
const [ALBUTEROL, BUDESONIDE, OXYGEN] = ['RxNorm/435', 'RxNorm/19831', 'LOINC/2708-6'];
const SHIPPED = ['history', 'airway', 'airway-recent', 'environment', 'health-system'];

function library(...features: object[]) {
  writeFileSync(
    join(dir, 'own.json'),
    JSON.stringify({ features: features.map((feature) => ({ name: 'mine', ...feature })) }),
  );
  return readLibraries([...SHIPPED, 'own.json'], dir);
}

function measure(feature: object, timeline: any, surroundings: any = NOWHERE) {
  const declared = library(feature);
  return featureReader(declared, surroundings)(timeline, AT).values.at(-1);
}

const oxygen = chart(
  [
    [400, 99],
    [80, 96],
    [60, 94],
    [50, 95],
    [30, 91],
    [20, 5],
    [10, 89],
    [5, 88],
    [-1, 60],
  ].map(([days, value]) => event(OXYGEN, days, { value })),
);

// The slope and the deviation are NumPy's polyfit and std(ddof=1) of the six valid results of the last 90 days.
test.each<[object, number]>([
  [{ measure: 'last' }, 88],
  [{ measure: 'first' }, 96],
  [{ measure: 'mean' }, 92.1667],
  [{ measure: 'median' }, 92.5],
  [{ measure: 'min' }, 88],
  [{ measure: 'max' }, 96],
  [{ measure: 'sum' }, 553],
  [{ measure: 'deviation' }, 3.3116],
  [{ measure: 'change' }, -8],
  [{ measure: 'slope', per: '30 days' }, -3.269],
  [{ measure: 'count' }, 6],
  [{ measure: 'count', atMost: 91 }, 3],
  [{ measure: 'share', atLeast: 95 }, 1 / 3],
  [{ measure: 'run', atLeast: 94 }, 3],
  [{ measure: 'falls' }, 3],
  [{ measure: 'rises' }, 1],
  [{ measure: 'since', atLeast: 94 }, 50],
  [{ measure: 'since', atMost: 80 }, 90],
  [{ measure: 'mean', last: '40 days', minusPrevious: true }, 89.3333 - 94.5],
  [{ measure: 'max', last: '30 days', until: '25 days' }, 95],
])('%j is %d', (feature, expected) => {
  expect(measure({ of: 'oxygen', last: '90 days', ...feature }, oxygen)).toBeCloseTo(expected, 3);
});

test('drugs count once a day or a visit, and nasal forms not at all', () => {
  const timeline = chart([
    ...[10, 10, 40, 70, 100].map((days) => event(ALBUTEROL, days)),
    ...[200, 201, 202].map((days) => event(BUDESONIDE, days, { visit: 'stay' })),
    event(BUDESONIDE, 5, { localForm: true }),
  ]);
  expect(measure({ of: 'inhaled-steroids', to: 'relievers', measure: 'ratio', last: '1 year' }, timeline)).toBe(0.25);
});

test('what cannot be known is unknown, not zero', () => {
  const recent = chart([visit('ER', 10, 'J45.901'), event(OXYGEN, 10, { value: 90 })]);
  const unknown = [
    { of: 'oxygen', measure: 'slope' },
    { of: 'bmi', measure: 'last' },
    { of: 'inhaled-steroids', to: 'relievers', measure: 'ratio' },
    { of: 'emergency', measure: 'count', minusPrevious: true },
    { of: 'emergency', measure: 'count', until: '1 year' },
    { of: 'pm2.5', measure: 'count', atLeast: 35 },
  ];
  expect(unknown.map((feature) => measure({ last: '1 year', ...feature }, recent))).toEqual(unknown.map(() => NaN));
  expect(measure({ of: 'stays', measure: 'count', last: '1 year' }, recent)).toBe(0);
});

test('the air is that of the days which are over, and is unknown when most of them are', () => {
  const today = Math.floor(AT / DAY);
  const until = (lastDay: number) => ({
    panels: [],
    environment: {
      locate: ({ position }: any) => position,
      daily: (_: string, __: any, first: number, last: number) =>
        Float64Array.from({ length: last - first + 1 }, (___, i) => (first + i <= lastDay ? today - first - i : NaN)),
    },
  });
  const housed = chart([], { homes: [{ position: { latitude: 0, longitude: 0 } }] });
  const week = { of: 'pm2.5', last: '1 week' };
  expect(['min', 'max', 'count'].map((name) => measure({ ...week, measure: name }, housed, until(Infinity)))).toEqual([
    1, 7, 7,
  ]);
  expect(measure({ ...week, measure: 'count' }, housed, until(today - 5))).toBeNaN();
});

test("a provider's panel is as it stood before the prediction, and a small one is unknown", () => {
  const patient = (id: string, ...entries: any[]) => chart([visit('OP', 900), ...entries], { primaryCare: [{ id }] });
  const people = [
    ...Array.from({ length: 12 }, (_, i) => patient('busy', visit('ER', i < 3 ? 100 : -5))),
    patient('new'),
    patient('constructor'),
  ];
  const panels = fitPanels(people, [AT - DAY, AT + 9 * DAY], { isInCohort: () => true, withRace: false });
  const use = (person: any) => measure({ of: 'panel-hospital-use', measure: 'last' }, person, { ...NOWHERE, panels });
  expect([people[0], people[12], people[13]].map(use)).toEqual([0.25, NaN, NaN]);
});

test('no feature sees what was not yet known', () => {
  const read = featureReader(library(), NOWHERE);
  const entry = (least: number, most: number) =>
    fc
      .tuple(fc.integer({ min: least, max: most }), fc.integer({ min: 0, max: 4 }))
      .map(
        ([days, which]) =>
          [
            visit('ER', days, 'J44.1'),
            visit('OP', days, 'J45.909'),
            event(ALBUTEROL, days),
            event(BUDESONIDE, days),
            event(OXYGEN, days, { value: 90 + (days % 7) }),
          ][which],
      );
  fc.assert(
    fc.property(
      fc.array(entry(0, 900), { minLength: 1 }),
      fc.array(entry(-400, -1)),
      fc.integer({ min: 0, max: 2000 }),
      (past, future, days) => {
        const late = event(ALBUTEROL, days, { known: AT + 1 });
        expect(read(chart([...past, ...future, late]), AT).values).toEqual(read(chart(past), AT).values);
      },
    ),
    { seed: 1, numRuns: 100 },
  );
});

test('a scale keeps the order of values, and tames an outlier', () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: -50, max: 50 }), { minLength: 1, maxLength: 200 }), (values) => {
      const scale = fitScale(Float32Array.from(values));
      const scaled = [-1e9, ...values.toSorted((a, b) => a - b), 1e9].map(
        (value) => encodeValues([value], [scale]).values[0] ?? 0,
      );
      expect(scaled).toEqual(scaled.toSorted((a, b) => a - b));
      expect(scaled.at(-1)! - scaled[0]).toBeLessThanOrEqual(4);
    }),
    { seed: 1 },
  );
});

test.each<[object, RegExp]>([
  [{ of: 'oxygn', measure: 'last', last: '1 year' }, /"mine" is of oxygn, which no file declares/],
  [{ of: 'oxygen', measure: 'last' }, /needs a window/],
  [{ of: 'oxygen', measure: 'last', last: '90' }, /features.0.last: must be like/],
  [{ of: 'relievers', measure: 'slope', last: '1 year' }, /needs values, and reliever inhalers has none/],
  [{ of: 'oxygen', measure: 'run', last: '1 year' }, /needs atLeast or atMost/],
  [{ of: ['oxygen', 'bmi'], measure: 'max', last: '1 year' }, /has the name of another/],
])('the declaration %j is refused', (feature, message) => expect(() => library(feature)).toThrow(message));
