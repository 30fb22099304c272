import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readBundle } from '../../src/bundle/read.js';
import { shippedPath } from '../../src/platform/paths.js';
import { loadModel } from '../../src/scoring/model.js';
import { startEngine } from '../../src/tensor/engine.js';
import { readMeds } from '../sources/timelines.js';
import { audited, clinic, clinicRows, dayOf, scratchFolder, writeMeds } from '../training/cohorts.js';
import { commandsIn } from './commands.js';

const scratch = scratchFolder();
const path = (...names: string[]) => join(scratch, ...names);
const readJson = (file: string) => JSON.parse(readFileSync(file, 'utf8'));
const metricsOf = (model: string) => readJson(path(model, 'metrics.json'));

const { succeed, expectRefusal } = commandsIn(scratch);

describe('next visit', () => {
  let output: string;
  beforeAll(async () => {
    const files = clinic();
    files['data/train/1.parquet'] = [{ subject_id: 1000, time: dayOf(0), code: 'ICD10CM/nonsense' }];
    await writeMeds(path('clinic'), files);
    output = succeed('train clinic --task next-visit --out model');
  });

  test('train counts what it could not map, and takes the shortest window that holds what matters', () => {
    expect(output).toMatch(/diagnosis +\| [\d,]+ +\| 1 .*ICD10CM\/nonsense/);
    expect(readBundle(path('model')).description).toMatchObject({
      starter: false,
      cohorts: ['clinic'],
      labels: ['E11', 'I10', 'J06', 'J45', 'M54'].map((code) => ({ code })),
    });
    // Visits span 360 days, and the HbA1c comes 60 days before the last.
    expect((readBundle(path('model')).description as any).lookbackDays).toEqual({ diagnosis: 365, measurement: 90 });
  });

  test('evaluate repeats the figures that train stored, which beat both baselines', () => {
    const report = JSON.parse(succeed('evaluate clinic --model model --json'));
    expect(report).toMatchObject({ split: 'held_out', rows: 300, ...metricsOf('model').reports[0] });
    expect(report.model.recallAt3).toBeGreaterThan(Math.max(report.ownHistory.recallAt3, report.mostCommon.recallAt3));
    expect(readFileSync(path('model', 'MODEL_CARD.md'), 'utf8').match(/^## /gm)).toHaveLength(9);
  });

  test('training again gives the same model, and held_out has no part in it', async () => {
    const { version } = readBundle(path('model'));
    await writeMeds(path('other', 'clinic'), { ...clinic(), 'data/held_out/0.parquet': clinicRows(7000, 20) });
    expect(succeed('train other/clinic --task next-visit --out again')).toContain(`model ${version}`);
  });

  test.each(['logistic', 'forest'])('an under-sampled %s learns that a high HbA1c brings diabetes', async (learner) => {
    succeed(`train clinic --task next-visit --learner ${learner} --under-sample --out ${learner}`);
    const model = await loadModel(path(learner), startEngine({ device: 'cpu' }));
    const people = await readMeds(path('clinic'), { split: 'held_out' });
    const scoreOf = (isWanted: (hba1c: number) => boolean) =>
      model.score(
        people.find(({ events }) => events.some(({ value }) => value && isWanted(value)))!,
        {
          at: Date.parse(`${dayOf(359)}Z`),
        },
      );
    const [high, low] = [await scoreOf((hba1c) => hba1c > 7.7), await scoreOf((hba1c) => hba1c < 5.5)];
    expect(high.probabilities[0]).toBeGreaterThan(0.6);
    expect(low.probabilities[0]).toBeLessThan(0.2);
    expect((await high.explain(0))[0]).toMatchObject({
      subject: 'LOINC/4548-4',
      events: [{ value: expect.any(Number) }],
    });
  });

  test('a folder that is all train is trained on, with a note of what that means', async () => {
    await writeMeds(path('plain'), { 'data/train/0.parquet': clinicRows(1, 240) });
    const notes = succeed('train plain --task next-visit --out plain-model');
    expect(notes).toMatch(/no tuning split, so 30 training people.*no held_out split/s);
  });

  test('evaluate takes the starter model by default', () => {
    expect(succeed('evaluate clinic')).toContain(
      `model ${readBundle(shippedPath('models/next-visit')).version} on clinic`,
    );
  });

  test('a cohort that is too small, or has one class, is refused and leaves the model that was there', async () => {
    const { version } = readBundle(path('model'));
    const alike = clinicRows(1, 100).map((row) => (/^ICD/.test(`${row.code}`) ? { ...row, code: 'ICD10CM/I10' } : row));
    await writeMeds(path('small'), { 'data/0.parquet': clinicRows(1, 5) });
    await writeMeds(path('alike'), { 'data/0.parquet': alike });
    expectRefusal('train small --task next-visit --out model', /No diagnosis category is shared by 50/);
    expectRefusal('train alike --task next-visit --out model', /one class/);
    expect(readBundle(path('model')).version).toBe(version);
  });

  test.each([
    ['train clinic --out x', /Give --task/],
    ['train nowhere --task next-visit --out x', /no file or folder nowhere/],
    ['train clinic --task next-visit --out clinic', /clinic holds something other than a model bundle/],
    ['train clinic --task next-visit --under-sample --calibration pooled --out x', /needs per-label calibration/],
    ['train clinic --task code-audit --out x', /clinic has no labels .* tasks\/audit-diabetes/],
    ['train clinic --recipe typo.json --out x', /typo\.json: .*"lerner"/],
    ['evaluate clinic --model model --task code-audit', /a model for next-visit, not code-audit/],
  ])('%s is refused', (line, message) => {
    writeFileSync(path('typo.json'), JSON.stringify({ ...metricsOf('model').recipe, lerner: 'forest' }));
    expectRefusal(line, message);
    expect(existsSync(path('x'))).toBe(false);
  });
});

describe('code audit', () => {
  beforeAll(async () => {
    await writeMeds(path('ward'), audited('Visit/IP', { train: 100 }));
    await writeMeds(path('survey'), audited('Visit/OP', { train: 200, held_out: 100 }));
  });

  test('one bundle learns from two cohorts, and reports folds for the one with no held_out', () => {
    succeed('train ward survey --task code-audit --out audit');
    const [ward, survey] = metricsOf('audit').reports;
    expect(readBundle(path('audit')).description).toMatchObject({
      labels: ['E11', 'N18', 'N17'].map((code) => ({ code })),
      cohorts: ['ward', 'survey'],
    });
    expect(ward).toMatchObject({ split: '5 folds by person', rows: 100, labels: { length: 3 } });
    expect(survey).toMatchObject({ split: 'held_out', rows: 100, labels: { length: 2 } });
    for (const { auroc } of [...ward.labels, ...survey.labels]) expect(auroc).toBeGreaterThan(0.9);
    expect(JSON.parse(succeed('evaluate survey --model audit --json'))).toMatchObject(survey);
  });

  test('a label that no cohort has, or that is always false, is named', async () => {
    expectRefusal('train survey --task code-audit --out x', /No training person has labels for N17/);
    const files = audited('Visit/IP', { train: 20 });
    for (const row of files['tasks/audit-ckd/0.parquet']) row.boolean_value = false;
    await writeMeds(path('healthy'), files);
    expectRefusal('train healthy --task code-audit --out x', /All 20 training labels for N18 .* are false/);
  });
});
