// The task files that ship without a model, from a made-up site's cohort to a card.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findOnsetRisks } from '../../src/findings/onset-risk.js';
import { seededRandom } from '../../src/learners/random.js';
import { shippedPath } from '../../src/platform/paths.js';
import { isoDate } from '../../src/platform/time.js';
import { loadModel } from '../../src/scoring/model.js';
import { definitionSchema } from '../../src/tasks/onset/definition.js';
import { indexTimesOf } from '../../src/tasks/onset/index-times.js';
import { describeWindow } from '../../src/tasks/onset/window.js';
import { startEngine } from '../../src/tensor/engine.js';
import type { Gap } from '../../src/timeline/timeline.js';
import { commandsIn } from '../cli/commands.js';
import { concept, ICD10, other, patient } from '../server/charts.js';
import { closeAfterAll, forechart } from '../server/harness.js';
import { readMeds } from '../sources/timelines.js';
import { dayOf, type Row, scratchFolder, writeMeds } from '../training/cohorts.js';

const scratch = scratchFolder();
const path = (...names: string[]) => join(scratch, ...names);
const { run, succeed, expectRefusal } = commandsIn(scratch);
const shipped = (task: string) => JSON.parse(readFileSync(shippedPath('models', 'tasks', `${task}.json`), 'utf8'));
const read = (...names: string[]) => readFileSync(path(...names), 'utf8');
const attritionOf = (model: string) => JSON.parse(read(model, 'metrics.json')).attrition[0];

/** A day, an ICD-10-CM code or a whole token, and any other columns. */
type Entry = [number, string, Row?];
interface Person {
  born?: number;
  chart: Entry[];
}

function rowsOf(subject_id: number, { born = 1955 + (subject_id % 11), chart }: Person): Row[] {
  return [
    { subject_id, time: null, code: subject_id % 3 ? 'Gender/F' : 'Gender/M' },
    { subject_id, time: `${born}-01-01T00:00:00`, code: 'MEDS_BIRTH' },
    ...chart.map(([day, code, more]) => ({
      subject_id,
      time: dayOf(day),
      code: code.includes('/') ? code : `ICD10CM/${code}`,
      ...more,
    })),
  ];
}

/** 800 people: 40 of each special kind, and the rest ordinary. One in five of those has the risk factor. */
function writeSite(name: string, special: Person[], ordinary: (atRisk: boolean, isCase: boolean) => Person) {
  const random = seededRandom(1);
  let [id, cases] = [0, 0];
  const person = (): Person => {
    if (id % 20 < special.length) return special[id % 20];
    const atRisk = random() < 0.2;
    const isCase = random() < (atRisk ? 0.6 : 0.02);
    cases += Number(isCase);
    return ordinary(atRisk, isCase);
  };
  const files = Object.entries({ train: 480, tuning: 160, held_out: 160 }).map(([split, people]) => [
    `data/${split}/0.parquet`,
    Array.from({ length: people }, () => rowsOf(++id, person())).flat(),
  ]);
  return writeMeds(path(name), Object.fromEntries(files)).then(() => cases);
}

/** The cards of one model alone, on day 0, for a woman of 60 unless told otherwise. */
async function cardsOf(task: string, model: string) {
  const models = { [task]: path(model), 'onset-1y': null, 'onset-3y': null };
  const services = { 'onset-risk': { thresholds: { topPercent: 20 } } };
  const server = await forechart({ models, services }, { now: Date.parse('2020-01-01T12:00:00Z') });
  return (codes: string[], birthDate = '1960-01-01') =>
    server.cards('onset-risk', [
      patient({ gender: 'female', birthDate }),
      ...codes.map((code) => other('Condition', { code: concept(ICD10, code), recordedDate: dayOf(0) })),
    ]);
}

describe('pancreatic cancer', () => {
  const seen: Entry[] = [
    [0, 'I10'],
    [1200, 'Z00.00'],
  ];
  let [cases, output] = [0, ''];
  beforeAll(async () => {
    const special: Person[] = [
      { chart: [] },
      { born: 1990, chart: seen },
      { chart: [...seen, [0, 'C25.0']] },
      { chart: [...seen, [0, 'C50.911']] },
      { chart: [...seen, [0, 'Z85.3']] },
      { chart: [...seen, [365, 'C25.9']] },
      { chart: [[1200, 'I10']] },
      { chart: [[0, 'I10']] },
      // These three keep a row: onsets on the window's first and last days, and one on the day after.
      ...[366, 1096, 1097].map((day): Person => ({
        chart: [...seen, [0, day > 1096 ? 'M54.2' : 'K86.1'], [day, 'C25.9']],
      })),
    ];
    cases = await writeSite('pancreas', special, (atRisk, isCase) => ({
      chart: [...seen, [0, atRisk ? 'K86.1' : 'M54.2'], [700, isCase ? 'C25.1' : 'J06.9']],
    }));
    output = succeed(`train pancreas --recipe ${shippedPath('models/tasks/pancreatic-cancer.json')} --out c25`);
  });

  test('each rule removes its own people, and an onset counts only within the window', () => {
    expect(attritionOf('c25')).toMatchObject({ people: 800, rows: 480, onsets: cases + 80, rowsInGap: 40 });
    expect(attritionOf('c25').removed).toEqual([
      { rule: 'no visit', people: 40 },
      { rule: 'under 45, or of unknown age', people: 40 },
      { rule: 'already diagnosed', people: 40 },
      { rule: 'another cancer, now or in the past', people: 80 },
      { rule: 'onset within the gap of 1 year', people: 40 },
      { rule: 'the data ends within the horizon', people: 40 },
      { rule: 'not followed to the horizon', people: 40 },
    ]);
    expect(output).toContain('Another 40 rows were left out for an onset within the gap');
    expect(output).not.toContain('Too few');
  });

  test('the card and the model card give the window, and nobody outside the cohort gets a card', async () => {
    const cards = await cardsOf('pancreatic-cancer', 'c25');
    const [card] = await cards(['I10', 'K86.1']);
    expect(card.summary).toMatch(
      /^High risk of pancreatic cancer \(C25\): \d+% between 1 year and 3 years from now \(usual/,
    );
    expect(card.detail).toMatch(/assumes no diagnosis within 1 year.*not by itself a reason for imaging/s);
    expect(read('c25', 'MODEL_CARD.md')).toMatch(
      /3 years from now \(days 366 to 1096\).*aged 45 or more.*assumes no diagnosis/s,
    );
    expect(await cards(['I10', 'K86.1', 'C61'])).toEqual([]);
    expect(await cards(['I10', 'K86.1'], '1976-01-01')).toEqual([]);
  });
});

describe('self-harm in PTSD', () => {
  const recipe = shippedPath('models/tasks/self-harm-in-ptsd.json');
  const seen: Entry[] = [
    [0, 'F43.10'],
    [300, 'Z00.00'],
  ];
  let cases = 0;
  beforeAll(async () => {
    const stay = { visit_id: 1, end: dayOf(0) };
    const special: Person[] = [
      {
        chart: [
          [0, 'F43.20'],
          [100, 'X78.1XXA'],
        ],
      },
      { chart: [...seen, [0, 'T14.91XA']] },
      {
        chart: [
          [0, 'F43.10'],
          [0, 'Visit/ER', stay],
          [5, 'T42.4X2A', { visit_id: 1 }],
        ],
      },
      { chart: [...seen, [0, 'Z91.51']] },
      { chart: [...seen, [0, 'X78.1XXS']] },
      // These keep a row. A sequela and an accident are no onset; a follow-up visit and an ICD-9 code are.
      ...['X78.1XXS', 'T39.1X1A', 'T39.1X2D', 'ICD9CM/E956'].map((code): Person => ({ chart: [...seen, [60, code]] })),
    ];
    cases = await writeSite('ptsd', special, (atRisk, isCase) => ({
      chart: [...seen, [0, atRisk ? 'F33.2' : 'M54.2'], [80, isCase ? 'T43.222A' : 'J06.9']],
    }));
    succeed(`train ptsd --recipe ${recipe} --out x83`);
  });

  test('only people with PTSD and no earlier self-harm have rows', () => {
    expect(attritionOf('x83')).toMatchObject({ people: 800, rows: 600, onsets: cases + 80 });
    expect(attritionOf('x83').removed).toEqual([
      { rule: 'without PTSD', people: 40 },
      { rule: 'already diagnosed', people: 40 },
      { rule: 'already seen for it, and coded later', people: 40 },
      { rule: 'earlier self-harm', people: 80 },
    ]);
    expect(read('x83', 'MODEL_CARD.md')).toMatch(
      /within 6 months.*only for people aged 18 or more with PTSD.*not an assessment/s,
    );
  });

  test('there is no card until the site turns it on, and then only for the cohort', async () => {
    expect(await (await cardsOf('self-harm-in-ptsd', 'x83'))(['F43.10', 'F33.2'])).toEqual([]);
    const task = shipped('self-harm-in-ptsd');
    task.onset.outcomes.X83.card = true;
    writeFileSync(path('on.json'), JSON.stringify(task));
    succeed('train ptsd --recipe on.json --learner logistic --out on');

    const cards = await cardsOf('self-harm-in-ptsd', 'on');
    const [card] = await cards(['F43.10', 'F33.2']);
    expect(card.summary).toMatch(
      /^High risk of intentional self-harm \(X83\): \d+% within 6 months \(usual at age \d+ with PTSD: /,
    );
    expect(card.detail).toMatch(/cannot see: what the patient says.*Ask the patient directly/s);
    expect(await cards(['F43.20', 'F33.2'])).toEqual([]);
    expect(await cards(['F43.10', 'F33.2', 'Z91.52'])).toEqual([]);
  });

  test('where diagnoses could not be read, nobody is taken to be outside the cohort', async () => {
    const model = await loadModel(path('on'), closeAfterAll(startEngine({ device: 'cpu' })));
    const [withoutPtsd] = (await readMeds(path('ptsd'))).filter(({ patientId }) => patientId === '20');
    const find = (gaps: Gap[]) =>
      findOnsetRisks(model, { ...withoutPtsd, gaps }, Date.parse('2020-01-02'), {
        thresholds: { topPercent: 20, timesUsual: 1 },
        cardLimit: 3,
      });
    expect(await find([])).toMatchObject({ findings: [], notAssessed: [] });
    expect(await find([{ kind: 'diagnosis', essential: true, description: 'conditions' }])).toMatchObject({
      findings: [],
      notAssessed: ['intentional self-harm'],
    });
  });

  test('a cohort that is coded too coarsely is told so', async () => {
    const rows = [1, 2, 3].flatMap((id) =>
      rowsOf(id, {
        chart: [
          [0, 'F43'],
          [300, 'I10'],
        ],
      }),
    );
    await writeMeds(path('coarse'), { 'data/train/0.parquet': rows });
    const { status, stdout, stderr } = run(`train coarse --recipe ${recipe} --out none`);
    expect(stdout + stderr).toMatch(/Too few.*ever has a code for PTSD.*three-character categories.*"without PTSD"/);
    expect(status).toBe(1);
  });
});

test('index times start in the cohort, keep their distance, and do not depend on what comes later', async () => {
  const definition = definitionSchema.parse(shipped('self-harm-in-ptsd').onset);
  const chart: Entry[] = [
    [0, 'I10'],
    [30, 'F43.10'],
    [119, 'I10'],
    [120, 'Visit/OP'],
    [205, 'Visit/IP', { end: dayOf(215) }],
    [240, 'X83.8XXA'],
  ];
  const rows = chart.flatMap((_, id) => rowsOf(id, { chart: chart.slice(0, id + 1) }));
  const people = await readMeds(await writeMeds(path('growing'), { 'data/0.parquet': rows }));
  expect(people.slice(1).map((timeline) => indexTimesOf(definition, timeline).map(isoDate))).toEqual(
    [[30], [30], [30, 120], [30, 120, 215], [30, 120, 215]].map((days) => days.map((day) => dayOf(day).slice(0, 10))),
  );
});

test.each([
  [0, 3, 'within 3 days'],
  [0, 30, 'within 30 days'],
  [0, 180, 'within 6 months'],
  [0, 200, 'within 200 days'],
  [90, 730, 'between 3 months and 2 years from now'],
])('a gap of %i days and a horizon of %i is "%s"', (gapDays, horizonDays, words) => {
  expect(describeWindow({ gapDays, horizonDays })).toBe(words);
});

test.each([
  [{ gapDays: 1096 }, /gapDays: must be less than horizonDays/],
  [{ gapDays: 1000 }, /graceDays: must be less than horizonDays, less any gapDays/],
  [{ requires: [{ name: 'PTSD', codes: ['ICD10CM/F43.7'] }] }, /requirement PTSD, ICD10CM\/F43.7 is no ICD-10-CM code/],
])('%j is refused', (changes, cause) => {
  const task = shipped('pancreatic-cancer');
  writeFileSync(path('bad.json'), JSON.stringify({ ...task, onset: { ...task.onset, ...changes } }));
  expectRefusal('train pancreas --recipe bad.json --out none', cause);
});
