import fc from 'fast-check';
import { readBundle } from '../../src/bundle/read.js';
import { shippedPath } from '../../src/platform/paths.js';
import { DAY_MS, HOUR_MS, YEAR_MS } from '../../src/platform/time.js';
import { createScorer, type Scorer } from '../../src/scoring/scorer.js';
import { compareEvents, type Timeline, type TimelineEvent, type Visit } from '../../src/timeline/timeline.js';

const nextVisit = createScorer(readBundle(shippedPath('models/next-visit')) as any);
const audit = createScorer(readBundle(shippedPath('models/code-audit')) as any);
const at = Date.UTC(2024, 5, 1, 12);
const stay: Visit = { id: 'stay', code: 'Visit/IP', start: at - 4 * DAY_MS, end: at, state: 'finished' };
const KINDS = { ICD10CM: 'diagnosis', RxNorm: 'drug', LOINC: 'measurement' } as const;

function event(code: string, daysAgo: number, more: Partial<TimelineEvent> = {}): TimelineEvent {
  const time = at - daysAgo * DAY_MS;
  return { kind: KINDS[code.split('/')[0] as keyof typeof KINDS], code, time, known: time, ...more };
}

function chart(events: TimelineEvent[], more: Partial<Timeline> = {}): Timeline {
  const person = { patientId: '1', birth: at - 60 * YEAR_MS, sex: 'female' as const };
  return { ...person, events: events.toSorted(compareEvents), visits: [stay], omissions: [], gaps: [], ...more };
}

const scoresOf = (model: Scorer, events: TimelineEvent[]) =>
  Array.from(model.score(chart(events), { at, visit: stay }).probabilities);
const chance = (model: Scorer, label: string, events: TimelineEvent[]) =>
  scoresOf(model, events)[model.labels.indexOf(label)];

const CODES = ['E11.9', 'E11.65', 'I10', 'N18.4', 'J45.909'].map((code) => `ICD10CM/${code}`);
const anyEvents = fc.array(
  fc
    .tuple(
      fc.constantFrom(...CODES, 'RxNorm/6809', 'RxNorm/29046', 'LOINC/2160-0', 'LOINC/4548-4'),
      fc.oneof(fc.nat(5), fc.nat(1500)),
      fc.integer({ min: 1, max: 9 }),
    )
    .map(([code, daysAgo, value]) => event(code, daysAgo, code.startsWith('LOINC') ? { value } : {})),
  { maxLength: 30, size: 'max' },
);

describe.each([nextVisit, audit])('the $task starter', (model) => {
  test('nothing that became known later changes a score, even if it happened earlier', () => {
    fc.assert(
      fc.property(anyEvents, anyEvents, (known, others) => {
        const later = others.map((other) => ({ ...other, known: at + 1 }));
        expect(scoresOf(model, [...known, ...later])).toEqual(scoresOf(model, known));
      }),
      { seed: 1 },
    );
  });

  test("the visit's own diagnoses change no score", () => {
    const earlier = [event('ICD10CM/I10', 90)];
    const own = CODES.map((code) => event(code, 2, { visit: stay.id }));
    expect(scoresOf(model, [...earlier, ...own])).toEqual(scoresOf(model, earlier));
  });

  test('an empty chart of unknown age and sex is scored, and is out of range', () => {
    const { probabilities, outOfRange, explain } = model.score(chart([], { birth: undefined, sex: undefined }), { at });
    expect(Array.from(probabilities).filter((p) => p > 0 && p < 1)).toHaveLength(model.labels.length);
    expect(outOfRange.filter(({ value }) => value === undefined).map(({ measure }) => measure)).toEqual(['age', 'sex']);
    expect(explain(0)).toEqual([]);
  });
});

describe('next visit', () => {
  test('repeating a record on its day, and leaving out the visits, change no score', () => {
    fc.assert(
      fc.property(anyEvents, (events) => {
        const repeats = events.map((first) => ({ ...first, time: first.time - HOUR_MS, source: 'again' }));
        const { probabilities } = nextVisit.score(chart([...events, ...repeats], { visits: [] }), { at });
        expect(Array.from(probabilities)).toEqual(scoresOf(nextVisit, events));
      }),
      { seed: 1 },
    );
  });

  test('it reads from its lookback up to the instant itself', () => {
    const days = (readBundle(shippedPath('models/next-visit')).description as any).lookbackDays.diagnosis;
    const [without, now, oldest, tooOld] = [[], [0], [days - 1], [days]].map((ages) =>
      chance(
        nextVisit,
        'E11',
        ages.map((daysAgo) => event('ICD10CM/E11.9', daysAgo)),
      ),
    );
    expect(tooOld).toBe(without);
    expect(oldest).toBeGreaterThan(without);
    expect(now).toBeGreaterThan(oldest);
  });

  test('an undated diagnosis is present, and as much so whenever it was first seen', () => {
    const [lately, longAgo] = [1, 5000].map((daysAgo) =>
      chance(nextVisit, 'E11', [event('ICD10CM/I10', 30), event('ICD10CM/E11.9', daysAgo, { undated: true })]),
    );
    expect(lately).toBe(longAgo);
    expect(lately).toBeGreaterThan(2 * chance(nextVisit, 'E11', [event('ICD10CM/I10', 30)]));
  });

  test("drivers are the chart's own subjects, strongest first, with their entries oldest first", () => {
    const diabetes = [event('ICD10CM/E11.9', 200), event('ICD10CM/E11.65', 40)];
    const scores = nextVisit.score(chart([...diabetes, event('ICD10CM/I10', 40), event('RxNorm/6809', 40)]), { at });
    const drivers = scores.explain(nextVisit.labels.indexOf('E11'));
    const contributions = drivers.map(({ contribution }) => contribution);
    expect(scores.outOfRange).toEqual([]);
    expect(drivers[0]).toMatchObject({ subject: 'ICD10CM/E11', events: diabetes });
    expect(contributions).toEqual(contributions.toSorted((a, b) => b - a));
    expect(['ICD10CM/E11', 'ICD10CM/I10', 'RxNorm/6809', 'age', 'sex']).toEqual(
      expect.arrayContaining(drivers.map(({ subject }) => subject)),
    );
  });

  test('a chart with every diagnosis is out of range, and still short of certainty', () => {
    const events = nextVisit.labels.flatMap((label) => [1, 2, 3].map((day) => event(`ICD10CM/${label}`, day)));
    const { probabilities, outOfRange } = nextVisit.score(chart(events), { at });
    expect(outOfRange).toMatchObject([{ measure: 'distinct diagnoses', value: nextVisit.labels.length }]);
    expect(Array.from(probabilities).filter((p) => !(p > 0 && p < 1))).toEqual([]);
  });
});

describe('code audit', () => {
  const results = (code: string, ...values: number[]) =>
    values.map((value, day) => event(`LOINC/${code}`, 3 - day, { value, visit: stay.id }));
  const usual = [...results('2160-0', 0.8, 0.8), ...results('4548-4', 5.2)];

  test.each([
    ['E11', [...results('4548-4', 9), event('RxNorm/6809', 2, { visit: stay.id })]],
    ['N18', [...results('2160-0', 2.9, 3, 2.9), ...results('3094-0', 48)]],
    ['N17', results('2160-0', 0.9, 2.6, 1.2)],
  ])('%s is likely in a stay that shows it, and unlikely in a usual one', (label, events) => {
    expect(chance(audit, label, events)).toBeGreaterThan(0.6);
    expect(chance(audit, label, usual)).toBeLessThan(0.15);
  });

  test('the drivers add up to the log-odds, less the intercept', () => {
    const { description, weights } = readBundle(shippedPath('models/code-audit'));
    const curves = description.curves.map(() => ({ margins: [-30, 30], logOdds: [-30, 30] }));
    const uncalibrated = createScorer({ description: { ...description, curves }, weights });
    fc.assert(
      fc.property(anyEvents, fc.nat(2), (events, label) => {
        const { probabilities, explain } = uncalibrated.score(chart(events), { at, visit: stay });
        const total = explain(label).reduce(
          (sum, driver) => sum + driver.contribution,
          (weights as any).intercepts[label],
        );
        expect(1 / (1 + Math.exp(-total))).toBeCloseTo(probabilities[label], 8);
      }),
      { seed: 1 },
    );
  });
});
