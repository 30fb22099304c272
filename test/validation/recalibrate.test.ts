import { join } from 'node:path';
import fc from 'fast-check';
import { readBundle } from '../../src/bundle/read.js';
import { writeBundle } from '../../src/bundle/write.js';
import { evaluate } from '../../src/evaluation/evaluate.js';
import { calibrationSample, historyOf, judgedSample, trainingExposure } from '../../src/evaluation/sample.js';
import { hasPublicWeights } from '../../src/findings/finding.js';
import { calibrate } from '../../src/learners/calibration.js';
import { logit } from '../../src/learners/logistic.js';
import { shippedPath } from '../../src/platform/paths.js';
import { NO_ENVIRONMENT } from '../../src/sources/environment/load.js';
import { startEngine } from '../../src/tensor/engine.js';
import { recalibrate } from '../../src/training/recalibrate/recalibrate.js';
import { composed } from '../../src/training/recalibrate/refit.js';
import { kidneyInjury, officeChart, stayChart } from '../server/charts.js';
import { forechart, scratchDir } from '../server/harness.js';
import { readMeds } from '../sources/timelines.js';
import { writeExport } from './export.js';

const dir = scratchDir();
const options = { engine: startEngine({ device: 'cpu' }), environment: NO_ENVIRONMENT };
const starter = (task: string) => readBundle(shippedPath('models', task));
const inMemory = (everyone: any[], splits?: string[]): any => ({
  name: 'ours',
  dir,
  splits,
  batches: (split?: string) => [everyone.filter((one) => !split || one.split === split)],
});

let charts: any[];
beforeAll(async () => void (charts = await readMeds(writeExport(join(dir, 'export'), 400))));

async function refitted(source: any, everyone = charts, codes?: string[]): Promise<any> {
  const people = inMemory(everyone);
  const { bundle, levels } = await recalibrate(
    source,
    calibrationSample(people, historyOf(source.description, people)),
    { ...options, codes },
  );
  const sample = judgedSample(people, historyOf(bundle.description, people));
  const figures = async (one: any) =>
    (await evaluate(one, sample, options)).validation!.outcomes.map((outcome) => outcome.figures);
  return { bundle, levels, before: await figures(source), after: await figures(bundle) };
}

async function serving(bundle: any) {
  const { task } = bundle.description;
  writeBundle(join(dir, task), bundle, { metrics: {}, card: '' });
  return forechart({ models: { [task]: join(dir, task) } });
}

test('next visit: every label is refitted, and the notice goes only when all are', async () => {
  const { bundle, levels, before, after } = await refitted(starter('next-visit'));
  for (const { observed, expectedAfter } of levels) expect(expectedAfter / observed).toBeCloseTo(1, 1);
  for (const i of [0, 1]) expect(after[i].calibration.brier).toBeLessThan(before[i].calibration.brier);
  expect([bundle.description.starter, hasPublicWeights(bundle.description)]).toEqual([false, true]);
  const [card] = await (await serving(bundle)).cards('likely-diagnoses', officeChart());
  expect(card.detail).not.toMatch(/Starter model/);
  expect((await refitted(starter('next-visit'), charts.slice(0, 100), ['J06'])).bundle.description.starter).toBe(true);
});

test('code audit: a label is refitted only in the setting that has its cases, and only there does the notice go', async () => {
  const source: any = starter('code-audit');
  const { bundle, before, after } = await refitted(source, charts.slice(0, 200), ['I10']);
  const [old, local] = [source, bundle].map(({ description }) =>
    description.labels.find(({ code }: any) => code === 'I10'),
  );
  expect(bundle.description).toMatchObject({ starter: true, recalibrated: ['I10 outpatient'] });
  expect([local.curves[1], local.thresholds[1]]).toEqual([old.curves[1], old.thresholds[1]]);
  expect(local.thresholds[0]).not.toEqual(old.thresholds[0]);
  expect(after[3].calibration.brier).toBeLessThan(before[3].calibration.brier);

  const notices = [];
  for (const recalibrated of [['N17 outpatient'], ['N17 stay']]) {
    const server = await serving({ ...bundle, description: { ...bundle.description, recalibrated } });
    const cards = await server.cards('code-audit', stayChart(...kidneyInjury()));
    notices.push(/Starter model/.test(cards.find(({ summary }) => /acute kidney injury/i.test(summary)).detail));
  }
  expect(notices).toEqual([true, false]);
});

test('early warning: its risks come to the local rate and its top shares to the local people, or it is refused', async () => {
  const source = starter('airway-hospital-use');
  await expect(refitted(source)).rejects.toThrow(/0 cases in \d+ rows .* needs 10 people/);
  const emergencies = charts.flatMap((chart, person) =>
    ['a', 'b'].map((copy) => {
      const extra = chart.visits.filter((_: any, year: number) => (person + year) % 3 === 0);
      const visits = extra.map(({ id, start }: any) => ({
        id: `${id}-er`,
        code: 'Visit/ER',
        start: Date.UTC(new Date(start).getUTCFullYear(), 5),
        state: 'finished',
      }));
      return {
        ...chart,
        patientId: chart.patientId + copy,
        visits: [...chart.visits, ...visits].sort((a, b) => a.start - b.start),
      };
    }),
  );
  const { bundle, after } = await refitted(source, emergencies);
  expect(bundle.description.starter).toBe(false);
  expect(Math.abs(after[0].calibration.expectedOverObserved.value - 1)).toBeLessThan(0.15);
  expect(Math.abs(after[0].thresholds.at(-1).cardsPer100 - 20)).toBeLessThan(8);
});

test('no prediction is in two of fitting, calibration and judging, under any pair of splits', async () => {
  const parts = ['train', 'tuning', 'held_out'];
  const everyone = charts.map((chart, person) => ({ ...chart, split: parts[person % 3] }));
  const rules: any[] = [
    { by: 'person' },
    { by: 'listed' },
    { by: 'site', sites: ['north'] },
    ...['2021', '2022'].map((year) => ({ by: 'time', from: `${year}-01-01T00:00:00Z` })),
  ];
  const rowsOf = async (sample: any) => {
    const rows: string[] = [];
    for await (const batch of sample.batches())
      for (const { timeline, takes } of batch)
        for (const year of [2020, 2021, 2022]) if (takes(Date.UTC(year, 5))) rows.push(`${timeline.patientId} ${year}`);
    return rows;
  };
  for (const rule of rules) {
    for (const [isWarning, later] of [[true], [false], ...rules.slice(2).map((one) => [false, one])] as any) {
      const people = inMemory(everyone, rule.by === 'listed' ? parts : undefined);
      const trained = trainingExposure('other', rule, isWarning);
      const history = { exposures: [trained], untraceable: [] };
      const fitted = trained.weights.map((split) => judgedSample(people, history, { rule, split }));
      const { sample, exposure } = calibrationSample(people, history, { rule: later });
      const judged = judgedSample(people, { ...history, exposures: [trained, exposure] });
      const groups = await Promise.all([...fitted, sample, judged].map(rowsOf));
      expect(new Set(groups.flat()).size).toBe(groups.flat().length);
      expect(Math.min(...groups.map(({ length }) => length))).toBeGreaterThan(0);
      expect([fitted[0].summary().cautions.length, judged.summary().cautions]).toEqual([1, []]);
    }
  }
});

test('a composed curve does what its two parts do in turn, tails included', () => {
  const between = (min: number, max: number) =>
    fc.integer({ min: 100 * min, max: 100 * max }).map((value) => value / 100);
  fc.assert(
    fc.property(between(0.3, 2), between(-2, 2), between(0.3, 2), between(-8, 8), (slope, shift, stretch, margin) => {
      const old = { margins: [-2, 0, 1], logOdds: [-3 * stretch, -stretch, 0.5] };
      const correction = { margins: [-9, 4], logOdds: [shift - 9 * slope, shift + 4 * slope] };
      const inTurn = calibrate(correction, logit(calibrate(old, margin)));
      expect(Math.abs(logit(calibrate(composed(old, correction), margin)) - logit(inTurn))).toBeLessThan(0.02);
    }),
    { seed: 1 },
  );
});
