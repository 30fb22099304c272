import { DAY_MS } from '../../src/platform/time.js';
import { NO_ENVIRONMENT } from '../../src/sources/environment/load.js';
import type { Timeline } from '../../src/timeline/timeline.js';
import { durationOf, encodeGrid, readGrid } from '../../src/training/discovery/grid.js';
import { discoverySchema } from '../../src/training/discovery/settings.js';
import { markup } from '../../src/views/markup.js';

const ATTRIBUTES = {
  lab: { name: 'lab', group: 'labs', localCodes: ['LAB/1'] },
  colds: { name: 'colds', group: 'diagnoses', codes: ['ICD10CM/J06'] },
};

const result = (day: number, value: number, known = day) =>
  ({ kind: 'measurement', code: 'LAB/1', value, time: day * DAY_MS, known: known * DAY_MS }) as const;
const cold = (day: number) => ({ kind: 'diagnosis', code: 'ICD10CM/J06.9', time: day * DAY_MS, known: day * DAY_MS });

function gridOf(...charts: object[][]) {
  const examples = charts.map((events) => ({
    timeline: { events, visits: [] } as unknown as Timeline,
    at: 50 * DAY_MS,
  }));
  const settings = { window: '50 days', step: '10 days', components: 1 };
  return readGrid('patient', settings, ATTRIBUTES, examples, { environment: NO_ENVIRONMENT, panels: [] });
}

test('a step holds only what was known, and before the chart began nothing is', () => {
  const { tracks } = gridOf([
    result(15, 2),
    result(20, 4),
    cold(31),
    cold(33),
    result(35, 99, 51),
    result(50, 7),
    result(51, 99),
  ]);
  expect([...tracks[0].values]).toEqual([NaN, 3, NaN, NaN, 7]);
  expect([...tracks[1].values]).toEqual([NaN, 0, 0, 2, 0]);
});

test('scales come from the training rows, and a result stands until the next', () => {
  const training = [
    [result(5, 10), result(45, 10)],
    [result(5, 30), result(45, 30)],
  ];
  const [low] = encodeGrid(gridOf(...training, [result(25, 1000)]), 2);
  expect([...low.filter((_, at) => at % 4 === 0)]).toEqual([-1, -1, -1, -1, -1]);
});

test("a duration is in the step's unit", () => {
  expect([durationOf({ step: '2 hours' }, 3), durationOf({ step: '0.5 days' }, 2)]).toEqual(['6 hours', '1 day']);
});

test.each([
  [{ patient: { window: '2 months' } }, /4 to 200 steps/],
  [{ patient: { step: 'weekly' } }, /must be like/],
  [{ environment: { step: '12 hours' } }, /a day or more/],
  [{ penalties: [] }, /too small/i],
])('the settings %j are refused', (settings, message) => {
  expect(discoverySchema.safeParse(settings).error?.message).toMatch(message);
});

test('text on the page is escaped, once', () => {
  const name = markup`<b title="${'"'}">${'<i>&'}</b>`;
  expect(markup`<p>${[name, false, undefined, 0]}</p>`.source).toBe('<p><b title="&#34;">&#60;i&#62;&#38;</b>0</p>');
});
