import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { jest } from '@jest/globals';
import { readBundle } from '../../src/bundle/read.js';
import { runEvaluate } from '../../src/cli/evaluate-run.js';
import { referenceIn } from '../../src/evaluation/drift.js';
import { describeSample } from '../../src/evaluation/validation/tables.js';
import { defeatsIn } from '../../src/evaluation/validation/validate.js';
import { shippedPath } from '../../src/platform/paths.js';
import { lotOf } from '../../src/tasks/splits.js';
import { validationOf } from '../../src/views/app/validation.js';
import { commandsIn } from '../cli/commands.js';
import { readCsv } from '../population/files.js';
import { ago, bundle, condition, NOW, order, patient } from '../server/charts.js';
import { forechart, scratchDir } from '../server/harness.js';
import { idOf, writeExport } from './export.js';

const PEOPLE = 1200;
const dir = scratchDir();
const { succeed, expectRefusal } = commandsIn(dir);
const read = (name: string) => readFileSync(join(dir, name), 'utf8');
const json = (name: string) => JSON.parse(read(name));
const everyone = Array.from({ length: PEOPLE }, (_, person) => idOf(person));
const heldOut = everyone.filter((id) => lotOf(id) >= 0.85).length;
const toFive = (count: number) => 5 * Math.round(count / 5);
const hypertension = (validation: any) => validation.outcomes.find(({ name }: any) => name.startsWith('I10'));

beforeAll(() => {
  writeExport(join(dir, 'export'), PEOPLE);
  const { onset, ...starter } = JSON.parse(readFileSync(shippedPath('models/tasks/onset-1y.json'), 'utf8'));
  const outcomes = { I10: { name: 'hypertension', codes: ['ICD10CM/I10'] } };
  const recipe = { ...starter, learners: ['logistic'], keep: undefined, onset: { ...onset, indexDates: [], outcomes } };
  writeFileSync(join(dir, 'recipe.json'), JSON.stringify(recipe));
});

async function until(holds: () => boolean | Promise<boolean>) {
  for (let tries = 0; !(await holds()); tries++) {
    if (tries > 300) throw new Error('It did not happen');
    await setTimeout(100);
  }
}

test('a starter is judged on everyone, in a page that names nobody and shows no small cell', () => {
  succeed('evaluate export --task onset-1y --out report.html');
  const [validation] = json('report.json').validations;
  expect(validation).toMatchObject({ people: PEOPLE, design: 'Everyone in the input.', years: [2020, 2022] });
  expect(validation.warnings.join()).toMatch(/I10 hypertension. The model expects 0\.\d+ times the cases/);
  expect(validation.outcomes[0]).toEqual({
    name: 'E11 type 2 diabetes',
    people: PEOPLE,
    predictions: 3 * PEOPLE,
    cases: 0,
  });
  const races = hypertension(validation).figures.subgroups.filter(({ by }: any) => by === 'race');
  expect(races.map(({ name }: any) => name)).toEqual(['Black <i>text</i>', 'White', 'all others']);
  expect(races[2]).toEqual({ by: 'race', name: 'all others', people: null, cases: null });
  for (const text of [read('report.html'), read('report.json')])
    expect(text).not.toMatch(/person-\d|Rare|NaN|undefined/);
  expect(read('report.html')).not.toMatch(/<script|<i>|https?:/);
  expect(read('report.html').match(/<svg viewBox/g)).toHaveLength(2);
});

test("a report's JSON replaces only an earlier report, and a mistyped site is named", async () => {
  const evaluate = (flags: object) =>
    runEvaluate(join(dir, 'export'), { task: 'onset-1y', device: 'cpu', sample: 1, ...flags });
  const quiet = jest.spyOn(console, 'error').mockImplementation(() => {});
  writeFileSync(join(dir, 'site.json'), '{}');
  const [config, out] = [join(dir, 'site.json'), join(dir, 'site.html')];
  await expect(evaluate({ config, out })).rejects.toThrow(/site.json, which is the config/);
  await expect(evaluate({ out })).rejects.toThrow(/site.json, which is not the JSON of a validation report/);
  expect(read('site.json')).toBe('{}');
  await expect(evaluate({ out: join(dir, 'report.html'), holdOutSite: ['nope'] })).rejects.toThrow(
    /nobody is of the site nope. The sites: main, north/,
  );
  quiet.mockRestore();
});

test("a few people's visits are hidden and not called few, and a baseline that wins is warned of", () => {
  const few = { cohort: 'c', kind: 'next-visit', design: '', rows: null, people: null };
  expect(describeSample(few as any)).toContain('a hidden number of visits of <11 people');
  const baselines = [0.1, 0.4].map((value) => ({ name: `b${value}`, value }));
  const measures = [0.3, 0.4, 0.5].map((value) => ({ measure: 'AUPRC', model: { value }, baselines }));
  expect(defeatsIn(measures)).toEqual(['AUPRC: a baseline (b0.4) beats the model, by 0.400 to 0.300.']);
});

test('calibrate mends the outcome that has cases, and is judged on people that it did not fit on', () => {
  const output = succeed('calibrate export --task onset-1y --out calibrated');
  const [, before, after] = /I10 hypertension +\| ([\d.]+) → ([\d.]+)/.exec(output)!.map(Number);
  expect(before).toBeLessThan(0.6);
  expect(Math.abs(after - 1)).toBeLessThan(0.25);
  const [old, local] = [shippedPath('models/onset-1y'), join(dir, 'calibrated')].map(
    (path): any => readBundle(path).description,
  );
  expect(local).toMatchObject({ starter: true, recalibrated: ['I10'] });
  expect(local.labels[0].curve).toEqual(old.labels[0].curve);
  expect(local.labels[0].topRisks).not.toEqual(old.labels[0].topRisks);

  const metrics = json('calibrated/metrics.json');
  expect(metrics.reports[0].validation.people).toBe(toFive(heldOut));
  expect(validationOf('onset', metrics)[0].calibration[0].bands.length).toBeGreaterThan(1);
  expect(referenceIn(metrics).sex).toEqual({ female: expect.any(Number), male: expect.any(Number) });
  expect(read('calibrated/validation.html')).toContain('before recalibration');
  expect(read('calibrated/MODEL_CARD.md')).toMatch(/Before → after.*Black +i>text/s);
});

test("train holds people out by itself, warns of leakage, and next month's export gives the same people", () => {
  succeed('train export --recipe recipe.json --out trained');
  const { validation } = json('trained/metrics.json').reports[0];
  expect(validation.people).toBe(toFive(heldOut));
  expect(validation.attrition[0].steps[0]).toMatchObject({
    rule: 'not in this split',
    removed: toFive(PEOPLE - heldOut),
  });
  expect(read('trained/MODEL_CARD.md')).toMatch(/Likely leakage: few charts but the cases' have albuterol/);
  expect(read('trained/model.json')).not.toContain('person-');

  cpSync(join(dir, 'export'), join(dir, 'later'), { recursive: true });
  expect(JSON.parse(succeed('evaluate later --model trained --json')).validation).toEqual({
    ...validation,
    cohort: 'later',
  });
});

test('a split by time learns nothing from the date on, and reports only from it', () => {
  succeed('train export --recipe recipe.json --hold-out-from 2022-01-01 --out by-time');
  const { attrition, reports } = json('by-time/metrics.json');
  // Only the first visit has its year of follow-up before the date.
  expect(attrition[0].rows).toBe(PEOPLE);
  expect(reports[0].validation.years).toEqual([2022, 2022]);
});

test('a split by site reports on that site alone', () => {
  succeed('train export --recipe recipe.json --hold-out-site North --out by-site');
  expect(json('by-site/metrics.json').reports[0].validation.people).toBe(PEOPLE / 4);
  expectRefusal(
    'train export --recipe recipe.json --hold-out-site south --out x',
    /nobody is of the site south. The sites: main, north/,
  );
});

test('an install reaches every replica with no restart, a bad bundle changes nothing, and a rollback undoes it', async () => {
  const dataDir = join(dir, 'data');
  const config = {
    services: { 'onset-risk': { thresholds: { topPercent: 20, timesUsual: 0 } } },
    models: { 'onset-3y': null },
  };
  const servers = [await forechart(config, { dataDir }), await forechart(config, { dataDir })];
  const chart = [patient({ birthDate: '1935-01-01' }), condition('M54.50', ago(30)), order('albuterol', ago(30))];
  const versionOn = async ({ http }: any) =>
    (await http.get('/cds-services')).body.services.find(({ id }: any) => id === 'onset-risk').version;
  const allHave = (version: string) =>
    until(async () => (await Promise.all(servers.map(versionOn))).every((one) => one === version));
  const risk = async () =>
    (await servers[1].post('/fhir/$predict?task=onset-1y', bundle(chart))).body.prediction[1].probabilityDecimal;
  const [starter, starterRisk] = [await versionOn(servers[0]), await risk()];

  succeed('models install calibrated --data-dir data');
  const { version } = readBundle(join(dir, 'calibrated'));
  await allHave(version);
  expect(await risk()).toBeGreaterThan(starterRisk);
  writeFileSync(join(dir, 'chart.json'), JSON.stringify(bundle(chart)));
  succeed(`score chart.json --task onset-1y --at ${new Date(NOW).toISOString()} --data-dir data --out one.csv`);
  const scored = readCsv(join(dir, 'one.csv')).find(({ code }) => code === 'I10');
  expect(scored.probability).toBe((await risk()).toFixed(6));

  cpSync(join(dir, 'trained'), join(dir, 'damaged'), { recursive: true });
  writeFileSync(join(dir, 'damaged/logistic.onnx'), 'cut short');
  expectRefusal('models install damaged --data-dir data', /logistic.onnx: its checksum/);
  expect([readdirSync(join(dataDir, 'models')), existsSync(join(dataDir, 'models/onset-1y/0002'))]).toEqual([
    ['onset-1y'],
    false,
  ]);
  // One that was damaged after its check.
  cpSync(join(dataDir, 'models/onset-1y/0001'), join(dir, 'spoilt'), { recursive: true });
  writeFileSync(join(dir, 'spoilt/bundle/model.json'), '{');
  cpSync(join(dir, 'spoilt'), join(dataDir, 'models/onset-1y/0002'), { recursive: true });
  await until(() => servers.every(({ logs }) => /The models stay as they are.*damaged/.test(logs.join())));
  await allHave(version);

  expect(succeed('models rollback onset-1y --data-dir data')).toContain(`back at ${version}`);
  const states = JSON.parse(succeed('models list --data-dir data --json')).filter(
    ({ task }: any) => task === 'onset-1y',
  );
  expect(states.map(({ state }: any) => state)).toEqual(['rolled back', 'in use', 'earlier']);
  succeed('models rollback onset-1y --data-dir data');
  await allHave(starter);
  expect(await risk()).toBe(starterRisk);
}, 120_000);
