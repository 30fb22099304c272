import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readBundle } from '../../src/bundle/read.js';
import { commandsIn } from '../cli/commands.js';
import { ago, at, bundle, condition, encounter, order, patient } from '../server/charts.js';
import { forechart } from '../server/harness.js';
import { dayOf, scratchFolder, writeMeds } from '../training/cohorts.js';
import { cohort, people, writeRecipe } from './cohort.js';

const scratch = scratchFolder();
const path = (...names: string[]) => join(scratch, ...names);
const metricsOf = (model: string) => JSON.parse(readFileSync(path(model, 'metrics.json'), 'utf8'));
const descriptionOf = (model: string): any => readBundle(path(model)).description;
const { succeed, expectRefusal } = commandsIn(scratch);

const chart = (...more: any[]) => [
  patient(),
  encounter('today', ago(0, 1)),
  ...[299, 199, 99].map((days) => condition('I10', ago(days))),
  ...more,
];
const metformin = order('metformin 500 mg tablet', ago(99));

async function serve(model: string) {
  const server = await forechart({ models: { 'next-visit': path(model) } });
  return {
    card: async (resources: any[]) => (await server.cards('likely-diagnoses', resources))[0],
    async predict(resources: any[]) {
      const { body } = await server.post('/fhir/$predict?task=next-visit', bundle(resources));
      const chances = body.prediction.map((p: any) => [p.outcome.coding[0].code, p.probabilityDecimal]);
      return { chances: Object.fromEntries(chances), notes: body.note?.map(({ text }: any) => text) };
    },
  };
}

beforeAll(async () => {
  await writeMeds(path('site'), cohort(10_000, 400));
  writeRecipe(scratch, 'small');
  writeRecipe(scratch, 'plain', { recommender: false });
});

describe('the shared network', () => {
  beforeAll(() => succeed('train site --recipe small.json --learner network --out network'));

  test("it ranks a category of the chart's own that is no label, by how the chart has had it", async () => {
    const { predict, card } = await serve('network');
    const often = [299, 199, 99].map((days) => condition('E84.0', ago(days)));
    const { chances } = await predict(chart(...often, condition('K35.80', ago(299))));
    expect(descriptionOf('network').labels.map(({ code }) => code)).not.toContain('E84');
    expect(chances.E84).toBeGreaterThan(0.5);
    expect(chances.K35).toBeLessThan(chances.E84 - 0.2);
    expect((await card(chart(...often))).detail).toMatch(/\*\*E84 Cystic fibrosis\*\* \d+%: E84.0 \(3 times/);
  });

  test('once the encounter has a diagnosis, the card ranks what goes with it', async () => {
    const { card } = await serve('network');
    const chanceOf = ({ detail }: any) => Number(/\*\*N18[^*]*\*\* (?:over )?(\d+)%/.exec(detail)?.[1] ?? 0);
    const [before, after] = [await card(chart()), await card(chart(condition('M10.9', ago(0), at('today'))))];
    expect(chanceOf(before)).toBeLessThan(35);
    expect(chanceOf(after)).toBeGreaterThan(55);
    expect(after.detail).toMatch(/encounter has so far: M10\..*N18.*: M10.9 Gout \(this encounter\)/s);
    expect(after.detail).not.toContain('**M10');
  });

  test('a diagnosis that is only suspected does not steer the ranking', async () => {
    const suspected = { ...at('today'), verificationStatus: { coding: [{ system: 's', code: 'provisional' }] } };
    const { detail } = await (await serve('network')).card(chart(condition('M10.9', ago(0), suspected)));
    expect(detail).not.toMatch(/so far/);
  });

  test('the report shows what the recommender gains, and that it expects what comes', () => {
    const { model, withoutIt } = metricsOf('network').reports[0].recommender;
    expect(model.recallAt3).toBeGreaterThan(withoutIt.recallAt3);
    expect(Math.abs(model.expectedOverObserved - 1)).toBeLessThan(0.15);
  });
});

describe('the transformer', () => {
  beforeAll(() => succeed('train site --recipe plain.json --learner transformer --out transformer'));

  test('it gives every label a probability, writes the visit, and cites its indicators', async () => {
    const { predict, card } = await serve('transformer');
    const [treated, untreated] = [await predict(chart(metformin)), await predict(chart())];
    expect(Object.keys(treated.chances)).toEqual(['E11', 'I10', 'J06', 'J45', 'M10', 'N18']);
    expect(treated.chances.E11).toBeGreaterThan(0.7);
    expect(untreated.chances.E11).toBeLessThan(0.2);
    expect(treated.notes).toContain('Generated next visit, in order of priority: I10, E11.');
    const { detail } = await card(chart(metformin));
    expect(detail).toMatch(/\*\*E11 Type 2 diabetes mellitus\*\*.*metformin/);
  });

  test('a card names the chronic categories that it has no score for', async () => {
    const { detail } = await (await serve('transformer')).card(chart(condition('E84.0', ago(30))));
    expect(detail).toContain('beyond this model: E84 Cystic fibrosis.');
  });

  test('its generated visits are reported beside a repeat of the last one', () => {
    const { model, lastVisit } = metricsOf('transformer').reports[0].generated;
    expect(model.exact).toBeGreaterThan(lastVisit.exact);
  });

  test('it moves to a cohort with other codes, and keeps what it knew of a drug that is absent there', async () => {
    await writeMeds(path('elsewhere'), cohort(20_000, 60, { onMetformin: 0, other: 'K21.9' }));
    const output = succeed('train elsewhere --recipe plain.json --learner transformer --from transformer --out moved');
    expect(output).toContain(`started from those of model ${readBundle(path('transformer')).version}`);
    const { labels, transformer } = descriptionOf('moved');
    expect(labels.map(({ code }) => code)).toEqual(['E11', 'I10', 'J06', 'J45', 'K21', 'M10', 'N18']);
    expect(transformer.tokens).toEqual(expect.arrayContaining(['RxNorm/6809', 'ICD10CM/K21']));
    expect((await (await serve('moved')).predict(chart())).chances.I10).toBeGreaterThan(0.7);
  });

  test('it is fine-tuned on an onset task, and served as one', async () => {
    const onset = {
      horizonDays: 110,
      indexSpacingDays: 90,
      censoring: { method: 'none' },
      outcomes: { E11: { name: 'type 2 diabetes', codes: ['ICD10CM/E11'] } },
    };
    writeFileSync(
      path('onset.json'),
      JSON.stringify({ task: 'diabetes', onset, transformer: { learningRate: 0.005 } }),
    );
    succeed('train site --recipe onset.json --learner transformer --from transformer --out onset');
    expect(descriptionOf('onset').transformer.architecture.width).toBe(16);
    expect(metricsOf('onset').reports[0].outcomes[0].auroc).toBeGreaterThan(0.95);
    expect(succeed('explain site --model onset --top 1')).toMatch(/RxNorm\/6809 +\| metformin/);
  });
});

test('every learner is compared on tuning, and the model is the best that `keep` allows', () => {
  const transformer = { preset: 'tiny', masking: 'codes', architecture: { decoderLayers: 0 }, maxEpochs: 2 };
  const learner = ['logistic', 'transformer', 'recurrent'];
  writeRecipe(scratch, 'all', { learner, keep: ['transformer', 'recurrent'], transformer, recommender: false });
  succeed('train site --recipe all.json --pretrain site --out all');
  const { candidates, kept, reports } = metricsOf('all');
  const losses = candidates.map(({ logLoss }) => logLoss);
  expect(losses).toHaveLength(7);
  expect(losses).toEqual(losses.toSorted((a, b) => a - b));
  expect(kept).toEqual(candidates.find(({ learners }) => !learners.includes('logistic')).learners);
  expect(
    readdirSync(path('all'))
      .filter((name) => name.endsWith('.onnx'))
      .sort(),
  ).toEqual(kept.map((name) => `${name}.onnx`).sort());
  expect(reports[0].model.medianAuroc).toBeGreaterThan(0.7);
  expect(reports[0].generated).toBeUndefined();
  expect(readdirSync(scratch).filter((name) => name.includes('checkpoint'))).toEqual([]);
});

describe('pretraining', () => {
  const line = (others: string, out: string) =>
    `train few --recipe plain.json --learner network --pretrain ${others} --out ${out}`;
  /** Diagnoses and drugs of one day, as a yearly survey has them. */
  const survey = Array.from({ length: 1500 }, (_, subject_id) =>
    (subject_id % 3 ? ['ICD10CM/I10', 'RxNorm/29046'] : ['ICD10CM/M10', 'RxNorm/519']).map((code) => ({
      subject_id,
      time: dayOf(0),
      code,
    })),
  ).flat();

  beforeAll(async () => {
    await writeMeds(path('few'), cohort(30_000, 60));
    await writeMeds(path('a', 'survey'), { 'data/train/0.parquet': survey });
    succeed(line('a/survey', 'pretrained'));
  });

  test('it teaches what a drug is for, though nobody in the cohort takes it', async () => {
    const { predict } = await serve('pretrained');
    const [withIt, without] = [await predict(chart(order('allopurinol', ago(30)))), await predict(chart())];
    expect(withIt.chances.M10).toBeGreaterThan(1.5 * without.chances.M10);
    expect(readFileSync(path('pretrained', 'MODEL_CARD.md'), 'utf8')).toMatch(/Pretrained on:\s+- `survey`/);
  });

  test("neither the other cohort's tuning split nor anyone who is tuned or reported on has a part in it", async () => {
    await writeMeds(path('b', 'survey'), {
      'data/train/0.parquet': [...survey, ...people(32_000, 30), ...people(33_000, 20)],
      'data/tuning/0.parquet': people(50_000, 30),
    });
    const output = succeed(line('b/survey', 'again'));
    expect(output).toContain('left out 50 whose ids are in tuning or held_out');
    expect(output).toContain(`model ${readBundle(path('pretrained')).version}`);
  });
});

test.each([
  ['--learner forest,network', /train it alone/],
  ['--learner bigru', /--learner bigru is not for next-visit, which takes logistic, forest, network/],
  ['--learner network --under-sample', /--under-sample is for the logistic and forest/],
  ['--learner logistic --pretrain site', /--pretrain is for the network and transformer/],
  ['--preset paper', /add --learner transformer/],
  ['--pretrain nowhere', /no file or folder nowhere/],
  [
    '--from transformer',
    /transformer has a transformer, and this run trains logistic, network\. Add --learner transformer/,
  ],
  ['--from onset', /--from takes a next-visit model/],
  ['--from transformer --learner transformer --preset paper', /keeps its size/],
])('train %s is refused', (flags, message) => expectRefusal(`train site --task next-visit --out x ${flags}`, message));

test('a transformer whose width does not divide into heads is refused', () => {
  writeRecipe(scratch, 'odd', { transformer: { architecture: { width: 30 } } });
  expectRefusal(
    'train site --recipe odd.json --out x',
    /transformer\.architecture\.width: must be a multiple of heads/,
  );
});
