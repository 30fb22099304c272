import fc from 'fast-check';
import { readBundle } from '../../src/bundle/read.js';
import { DRUGS } from '../../src/features/stay/concepts.js';
import { shippedPath } from '../../src/platform/paths.js';
import { DAY_MS, HOUR_MS, YEAR_MS } from '../../src/platform/time.js';
import { loadModel, type Model } from '../../src/scoring/model.js';
import { createScorer } from '../../src/scoring/code-audit/scorer.js';
import { startEngine } from '../../src/tensor/engine.js';
import { compareEvents, type Timeline, type TimelineEvent, type Visit } from '../../src/timeline/timeline.js';

const engine = startEngine({ device: 'cpu' });
afterAll(() => engine.close());
const [nextVisit, transformer, audit] = await Promise.all(
  ['next-visit', 'next-visit-transformer', 'code-audit'].map((name) => loadModel(shippedPath('models', name), engine)),
);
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

const scoresOf = async (model: Model, events: TimelineEvent[]) =>
  Array.from((await model.score(chart(events), { at, visit: stay })).probabilities);
const chance = async (model: Model, label: string, events: TimelineEvent[]) =>
  (await scoresOf(model, events))[model.labels.indexOf(label)];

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

describe.each([nextVisit, transformer, audit])('the $task starter $version', (model) => {
  test('nothing that became known later changes a score, even if it happened earlier', async () => {
    await fc.assert(
      fc.asyncProperty(anyEvents, anyEvents, async (known, others) => {
        const later = others.map((other) => ({ ...other, known: at + 1 }));
        expect(await scoresOf(model, [...known, ...later])).toEqual(await scoresOf(model, known));
      }),
      { seed: 1 },
    );
  });

  test("the visit's own diagnoses change no score but a companion's", async () => {
    const earlier = [event('ICD10CM/I10', 90)];
    const own = CODES.map((code) => event(code, 2, { visit: stay.id }));
    const main = async (events: TimelineEvent[]) =>
      (await scoresOf(model, events)).filter((_, label) => model.audit?.[label].reads !== 'companions');
    expect(await main([...earlier, ...own])).toEqual(await main(earlier));
  });

  test('an empty chart of unknown age and sex is scored, and is out of range', async () => {
    const { probabilities, outOfRange, explain } = await model.score(chart([], { birth: undefined, sex: undefined }), {
      at,
    });
    expect(Array.from(probabilities).filter((p) => p > 0 && p < 1)).toHaveLength(model.labels.length);
    expect(outOfRange.filter(({ value }) => value === undefined).map(({ measure }) => measure)).toEqual(['age', 'sex']);
    expect((await explain(0)).filter(({ subject }) => !['season', 'Visit/OP'].includes(subject))).toEqual([]);
  });
});

describe('next visit', () => {
  test('repeating a record on its day, and leaving out the visits, change no score', async () => {
    await fc.assert(
      fc.asyncProperty(anyEvents, async (events) => {
        const repeats = events.map((first) => ({ ...first, time: first.time - HOUR_MS, source: 'again' }));
        const { probabilities } = await nextVisit.score(chart([...events, ...repeats], { visits: [] }), { at });
        expect(Array.from(probabilities)).toEqual(
          Array.from((await nextVisit.score(chart(events), { at })).probabilities),
        );
      }),
      { seed: 1 },
    );
  });

  test("a diagnosis from before the lookback raises its own category's score, and changes no other", async () => {
    const days = nextVisit.lookbackDays.diagnosis!;
    const [without, now, oldest, older] = await Promise.all(
      [[], [5], [days - 1], [days]].map((ages) =>
        scoresOf(nextVisit, [event('ICD10CM/J45.909', 40), ...ages.map((daysAgo) => event('ICD10CM/E11.9', daysAgo))]),
      ),
    );
    const label = nextVisit.labels.indexOf('E11');
    expect(older.with(label, 0)).toEqual(without.with(label, 0));
    expect(oldest.with(label, 0)).not.toEqual(without.with(label, 0));
    expect(older[label]).toBeGreaterThan(2 * without[label]);
    expect(now[label]).toBeGreaterThan(older[label]);
  });

  test("every category of the chart's own is scored, once, whatever its age", async () => {
    const events = [event('ICD10CM/E84.0', 30), event('ICD10CM/E84.9', 4000), event('ICD10CM/Q90.9', 4000)];
    const { codes, probabilities, explain } = await nextVisit.score(chart(events), { at });
    const { length } = nextVisit.labels;
    expect(codes).toEqual([...nextVisit.labels, 'E84', 'Q90']);
    expect(probabilities[length]).toBeGreaterThan(probabilities[length + 1]);
    expect((await explain(length + 1))[0]).toMatchObject({ subject: 'ICD10CM/Q90', events: [events[2]] });
  });

  test('an undated diagnosis is present, and as much so whenever it was first seen', async () => {
    const [lately, longAgo] = await Promise.all(
      [1, 5000].map((daysAgo) =>
        chance(nextVisit, 'E11', [event('ICD10CM/I10', 30), event('ICD10CM/E11.9', daysAgo, { undated: true })]),
      ),
    );
    expect(lately).toBe(longAgo);
    expect(lately).toBeGreaterThan(2 * (await chance(nextVisit, 'E11', [event('ICD10CM/I10', 30)])));
  });

  test("drivers are the chart's own subjects, strongest first, with their entries oldest first", async () => {
    const diabetes = [event('ICD10CM/E11.9', 200), event('ICD10CM/E11.65', 40)];
    const scores = await nextVisit.score(chart([...diabetes, event('ICD10CM/I10', 40), event('RxNorm/6809', 40)]), {
      at,
    });
    const drivers = await scores.explain(nextVisit.labels.indexOf('E11'));
    const contributions = drivers.map(({ contribution }) => contribution);
    expect(scores.outOfRange).toEqual([]);
    expect(drivers[0]).toMatchObject({ subject: 'ICD10CM/E11', events: diabetes });
    expect(contributions).toEqual(contributions.toSorted((a, b) => b - a));
    expect(['ICD10CM/E11', 'ICD10CM/I10', 'RxNorm/6809', 'age', 'sex', 'season']).toEqual(
      expect.arrayContaining(drivers.map(({ subject }) => subject)),
    );
  });

  test('a chart with every diagnosis is out of range, and still short of certainty', async () => {
    const events = nextVisit.labels.flatMap((label) => [1, 2, 3].map((day) => event(`ICD10CM/${label}`, day)));
    const { probabilities, outOfRange } = await nextVisit.score(chart(events), { at });
    expect(outOfRange[0]).toMatchObject({ measure: 'distinct diagnoses', value: nextVisit.labels.length });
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
  ])('%s is likely in a stay that shows it, and unlikely in a usual one', async (label, events) => {
    expect(await chance(audit, label, events)).toBeGreaterThan(0.6);
    expect(await chance(audit, label, usual)).toBeLessThan(0.15);
  });

  const orders = (code: string, ...daysAgo: number[]) => daysAgo.map((day) => event(code, day, { visit: stay.id }));
  const infoOf = (code: string) => audit.audit![audit.labels.indexOf(code)];
  const missingFrom = (code: string) => infoOf(code).thresholds[1].missing!;

  test.each([
    ['I10', [...orders('RxNorm/29046', 3), ...orders('RxNorm/17767', 3)]],
    ['I50', [...orders('RxNorm/4603', 3, 2, 1), ...orders('RxNorm/20352', 3), ...results('33762-6', 6000)]],
  ])('%s is likely with its drugs, and unlikely with others', async (label, events) => {
    expect(await chance(audit, label, [...usual, ...events])).toBeGreaterThan(0.5);
    expect(await chance(audit, label, [...usual, ...orders('RxNorm/161', 3)])).toBeLessThan(0.4);
  });

  test('sliding-scale insulin alone is not diabetes', async () => {
    const events = [...results('2345-7', 128, 112, 104), ...orders('RxNorm/86009', 3, 2, 1)];
    expect(await chance(audit, 'E11', events)).toBeLessThan(missingFrom('E11'));
    expect(Object.keys(infoOf('E11').treatedBy)).toContain('RxNorm/4821');
    expect(Object.keys(infoOf('E11').treatedBy).filter(DRUGS.shortActingInsulin)).toEqual([]);
  });

  test.each([
    ['an earlier code', [...results('2160-0', 5, 7.5, 7.9), event('ICD10CM/N18.6', 200)]],
    ['the saw-tooth of sessions', results('2160-0', 7.5, 4.4, 6.3, 4.1)],
    ['a phosphate binder on arrival', [...results('2160-0', 5, 7.5, 7.9), ...orders('RxNorm/214824', 3.5)]],
  ])('dialysis that shows in %s is chronic disease, not acute injury', async (_, events) => {
    expect(await chance(audit, 'N17', events)).toBeLessThan(0.3);
    expect(await chance(audit, 'N18', events)).toBeGreaterThan(missingFrom('N18'));
  });

  test('an injury that arrives severe and heals is not taken for dialysis', async () => {
    const events = [...results('2160-0', 5.2, 3.9, 2.2, 1.3), ...orders('RxNorm/214824', 3.5)];
    expect(await chance(audit, 'N17', events)).toBeGreaterThan(missingFrom('N17'));
  });

  test('acute injury cannot be assessed on one creatinine', async () => {
    const isAssessable = async (...values: number[]) =>
      (await audit.score(chart(results('2160-0', ...values)), { at, visit: stay })).isAssessable!(
        audit.labels.indexOf('N17'),
      );
    expect([await isAssessable(), await isAssessable(1), await isAssessable(1, 1)]).toEqual([false, false, true]);
  });

  test('only the stays, which coders labelled, give a threshold for unsupported', () => {
    const having = (setting: number) =>
      audit.audit!.filter(({ thresholds }) => thresholds[setting].unsupported !== undefined).map(({ code }) => code);
    expect(audit.audit!.map(({ code }) => code)).toEqual(audit.labels);
    expect([having(0), having(1)]).toEqual([[], ['E11', 'N18', 'N17', 'I10', 'I50']]);
  });

  test('a companion reads drugs and other codes, and neither its own category nor its kin', async () => {
    const alone = await chance(audit, 'J44', []);
    const kin = [...orders('ICD10CM/J44.9', 1), ...orders('ICD10CM/J43.9', 1), event('ICD10CM/J44.9', 100)];
    expect(await chance(audit, 'J44', kin)).toBe(alone);
    expect(await chance(audit, 'E78', orders('ICD10CM/I10', 1))).toBeGreaterThan(await chance(audit, 'E78', []));
    const allopurinol = orders('RxNorm/519', 2);
    const scores = await audit.score(chart(allopurinol), { at, visit: stay });
    expect((await scores.explain(audit.labels.indexOf('M10')))[0]).toMatchObject({ events: allopurinol });
  });

  test('a bundle of format 1 scores as the release that wrote it did', async () => {
    const old = await loadModel(shippedPath('test/bundle/format-1-audit'), engine);
    const events = [...results('2160-0', 7.5, 4.4, 6.3), ...results('4548-4', 6.4), ...orders('RxNorm/86009', 2)];
    expect(await scoresOf(old, events)).toEqual(
      [0.5529589724891145, 0.5886513114556914, 0.5426333016132378].map((p) => expect.closeTo(p, 12)),
    );
    expect(old.audit![2]).toMatchObject({ code: 'N17', name: 'acute kidney injury', reads: 'chart' });
    expect(old.audit![2].thresholds).toEqual([{ missing: 0.85 }, { missing: 0.85 }]);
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
