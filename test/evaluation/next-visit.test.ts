import { join } from 'node:path';
import { formatReport } from '../../src/evaluation/format.js';
import { coverageError } from '../../src/evaluation/metrics.js';
import { nextVisitFigures, plainly, scoreVisits } from '../../src/evaluation/next-visit.js';
import { rankingScores } from '../../src/evaluation/ranking.js';
import { DAY_MS } from '../../src/platform/time.js';
import { ANY_TIME } from '../../src/tasks/labels.js';
import { nextVisitExamples } from '../../src/tasks/next-visit.js';
import type { Timeline } from '../../src/timeline/timeline.js';
import { commandsIn } from '../cli/commands.js';
import { readMeds } from '../sources/timelines.js';
import { clinicRows, dayOf, type Row, scratchFolder, writeMeds } from '../training/cohorts.js';

async function evaluateNextVisit(model: any, rates: any, people: Timeline[]) {
  const batches = () => [people.map((timeline) => ({ timeline, takes: ANY_TIME }))];
  return nextVisitFigures((await scoreVisits(model, { batches }, plainly(model))).grid, model.labels, rates);
}

const scratch = scratchFolder();
const { succeed } = commandsIn(scratch);
const CHRONIC = ['I10', 'E11', 'J44', 'N18', 'I50', 'G35'];
const ACUTE = ['J00', 'J02', 'J03', 'J06', 'J20', 'J01'];
const LABELS = [...CHRONIC, ...ACUTE];
const RATES = LABELS.map((_, label) => ({ prevalence: label < 6 ? 0.1 : 0.0005, newPrevalence: 0.01 }));

/** Three visits, each with the person's chronic diagnosis. At the last, the first 120 people have an acute one too. */
function person(subject_id: number): Row[] {
  const kind = Math.floor(subject_id / 2) % 6;
  const always = [subject_id % 2 ? 'Gender/F' : 'Gender/M', subject_id < 10 ? 'Race/Asian' : 'Race/White'];
  return [
    ...always.map((code) => ({ subject_id, time: null, code })),
    { subject_id, time: `${subject_id < 110 ? 1950 : 1990}-01-01T00:00:00`, code: 'MEDS_BIRTH' },
    ...[0, 100, 200].map((day) => ({ subject_id, time: dayOf(day), code: `ICD10CM/${CHRONIC[kind]}` })),
    ...(subject_id < 120 ? [{ subject_id, time: dayOf(200), code: `ICD10CM/${ACUTE[kind]}` }] : []),
  ];
}

/** It gives a woman's coming diagnoses 0.8 and the rest 0.02, and a man's the other way about. */
const oracle = {
  labels: LABELS,
  async score({ events, sex }: Timeline, { at }: { at: number }) {
    const comes = (label: string) => events.some(({ code, time }) => time === at + DAY_MS && code.endsWith(label));
    const probabilities = [...LABELS.map((label) => (comes(label) === (sex === 'female') ? 0.8 : 0.02)), NaN];
    return { probabilities, outOfRange: [], explain: () => [] };
  },
};

let people: Timeline[];
beforeAll(async () => {
  const rows = Array.from({ length: 200 }, (_, id) => person(id)).flat();
  people = await readMeds(await writeMeds(join(scratch, 'small'), { 'data/0.parquet': rows }));
});

test('coverage error counts every label that ties with the lowest target', () => {
  expect(coverageError([5, 3, 3, 1, 4], [0, 1])).toBe(4);
  expect(coverageError([5, 3, 3, 1, 4], [1], (label) => label !== 0)).toBe(3);
});

test('each group is scored on its own visits, and one of too few people gets a dash', async () => {
  const report = await evaluateNextVisit(oracle, RATES, people);
  const group = (name: string) => report.byVisit.find((each) => each.name === name)!;
  expect(group('female')).toMatchObject({
    rows: 200,
    people: 100,
    model: { recallAt10: 1, newRecallAt10: 1, medianAuroc: 1 },
  });
  expect(group('male').model).toMatchObject({ newRecallAt10: 0, medianAuroc: 0 });
  expect(group('male').ownHistory).toEqual(group('female').ownHistory);
  expect(['1', '2 to 5', '6 to 10', '65 to 79'].map((name) => group(name).rows)).toEqual([200, 200, 0, 220]);
  // Of these 90 people, only ten had a new code.
  expect(group('18 to 44').model).toMatchObject({ recallAt10: expect.any(Number), newRecallAt10: undefined });
  expect(group('Asian')).toEqual({ by: 'race', name: 'Asian', rows: 20, people: 10, model: {}, ownHistory: {} });

  const text = formatReport({ cohort: 'small', split: 'train', ...report, anyCategory: { model: {}, ownHistory: {} } });
  expect(text).toMatch(/Asian +\| 20 +\| 10 +\| - +\| - +\| - /);
  expect(text).toMatch(/female +\| 200 +\| 100 +\| 1\.000 \(0\.\d{3}\)/);
});

test('categories are grouped by frequency and by course, new apart from recurring', async () => {
  const women = people.filter(({ sex }) => sex === 'female');
  const { byCategory, calibration } = await evaluateNextVisit(oracle, RATES, women);
  const group = (name: string) => byCategory.find((each) => each.name.startsWith(name))!;
  expect(group('uncommon')).toMatchObject({
    labels: 6,
    model: { medianAuroc: 1, newMedianAuroc: 1, recurringMedianAuroc: undefined },
    ownHistory: { newMedianAuroc: 0.5 },
  });
  expect(group('common')).toMatchObject({ model: { newMedianAuroc: undefined }, ownHistory: { medianAuroc: 1 } });
  expect(group('acute').ownHistory.medianAuroc).toBe(0.5);
  expect(group('chronic').ownHistory.medianAuroc).toBe(1);
  expect(calibration.recurring).toMatchObject([{ from: 0.75, to: 0.85, cases: 200, observed: 1 }]);
  expect(calibration.new[0]).toMatchObject({ from: 0.015, to: 0.025, cases: 200 * 11 - 60, observed: 0 });
});

test("a grid of scores gets the report's figures, and one of the wrong shape or with NaN is refused", async () => {
  const examples = nextVisitExamples(people, LABELS);
  const rows = await Promise.all(examples.map((example) => oracle.score(example.timeline, example)));
  const scores = Float32Array.from(rows.flatMap(({ probabilities }) => probabilities.slice(0, -1)));
  expect(rankingScores(scores, examples)).toEqual((await evaluateNextVisit(oracle, RATES, people)).model);
  expect(() => rankingScores(scores.subarray(1), examples)).toThrow(/not a row of every label/);
  expect(() => rankingScores(scores.fill(NaN, 0, 1), examples)).toThrow(/NaN/);
});

test('race and ethnicity reach the report and change no score', async () => {
  const rows = clinicRows(0, 80);
  const extra = Array.from({ length: 80 }, (_, subject_id) =>
    [
      subject_id < 40 ? 'Race/Black' : 'RACE//White',
      ...(subject_id < 3 ? ['Race/Asian', 'Ethnicity/Hispanic'] : []),
    ].map((code) => ({ subject_id, time: null, code })),
  ).flat();
  await writeMeds(join(scratch, 'without'), { 'data/held_out/0.parquet': rows });
  await writeMeds(join(scratch, 'with'), { 'data/held_out/0.parquet': [...extra, ...rows] });
  const [before, after] = ['without', 'with'].map((name) => JSON.parse(succeed(`evaluate ${name} --json`)));
  expect([after.model, after.calibration]).toEqual([before.model, before.calibration]);
  expect(after.byVisit.slice(-5).map(({ by, name, people }: any) => `${by} ${name} ${people}`)).toEqual([
    'race Black 37',
    'race White 40',
    'race more than one 3',
    'ethnicity Hispanic 3',
    'ethnicity not recorded 77',
  ]);
});
