// A site's own disease, from a task file to a card, through the command line and HTTP.

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readBundle } from '../../src/bundle/read.js';
import { topOf } from '../../src/evaluation/onset.js';
import { inputsSchema, onsetChart } from '../../src/features/onset/chart.js';
import { encodeTokens, tokenIds, tokensOf } from '../../src/features/onset/tokens.js';
import { seededRandom } from '../../src/learners/random.js';
import { shippedPath } from '../../src/platform/paths.js';
import { explainSequence } from '../../src/scoring/network.js';
import { startEngine } from '../../src/tensor/engine.js';
import { commandsIn } from '../cli/commands.js';
import { launch } from '../demo/programs.js';
import { bundle, concept, ICD10, lab, order, other, patient } from '../server/charts.js';
import { closeAfterAll, forechart } from '../server/harness.js';
import { readMeds } from '../sources/timelines.js';
import { dayOf, type Row, scratchFolder, writeMeds } from '../training/cohorts.js';

const scratch = scratchFolder();
const path = (...names: string[]) => join(scratch, ...names);
const { succeed, expectRefusal } = commandsIn(scratch);
const INDEX = '2020-12-31';

/** High urate and a thiazide bring gout. Of each 20 people, the first five are removed, each by another rule. */
function people(firstId: number, count: number): Row[] {
  const random = seededRandom(firstId);
  return Array.from({ length: count }, (_, i) => {
    const subject_id = firstId + i;
    const row = (day: number, code: string, more = {}): Row => ({ subject_id, time: dayOf(day), code, ...more });
    const [kind, urate, thiazide] = [i % 20, 3 + 7 * random(), random() < 0.4];
    const gout = kind > 4 && random() < (urate > 8 ? 0.7 : 0.02) + (thiazide ? 0.15 : 0);
    return [
      { subject_id, time: null, code: i % 2 ? 'Gender/F' : 'Gender/M' },
      { subject_id, time: `${kind === 0 ? 2010 : 1955 + (i % 13)}-01-01T00:00:00`, code: 'MEDS_BIRTH' },
      ...(kind === 1
        ? []
        : [
            row(100, 'LOINC/3084-1', { numeric_value: urate, unit: 'mg/dL' }),
            row(100, `ICD10CM/${['J45', 'K21', 'M54'][i % 3]}`),
          ]),
      ...(thiazide && kind !== 1 ? [row(200, 'RxNorm/5487'), row(200, 'ICD10CM/I10')] : []),
      ...(kind === 2 ? [row(50, 'ICD10CM/M10.9')] : []),
      ...(kind === 3 ? [row(300, 'RxNorm/519')] : []),
      ...(gout ? [row(500, 'ICD10CM/M10.9'), row(500, 'RxNorm/2683')] : []),
      ...(kind === 4 ? [] : [row(800, 'ICD10CM/Z00')]),
    ];
  }).flat();
}

const TASK = {
  task: 'onset-gout',
  onset: {
    horizonDays: 365,
    indexDates: [INDEX],
    outcomes: {
      M10: {
        name: 'gout',
        codes: ['ICD10CM/M10'],
        labelFolder: 'gout',
        exclusions: [{ name: 'allopurinol', codes: ['RxNorm/519'], suggestsDisease: true }],
        riskFactors: [{ name: 'urate', codes: ['LOINC/3084-1'] }, { name: 'diet' }],
      },
    },
  },
  minPeoplePerFeature: 5,
  boosted: { trees: 80, learningRate: 0.1, minLeafRows: 10 },
  bigru: { embeddingSize: 8, hiddenSize: 8, learningRate: 0.03, batchSize: 32, maxEpochs: 6 },
};
function taskFile(name: string, changes: object = {}, onset: object = {}) {
  writeFileSync(path(name), JSON.stringify({ ...TASK, ...changes, onset: { ...TASK.onset, ...onset } }));
  return name;
}
const FILES = {
  'data/train/0.parquet': people(1000, 600),
  'data/tuning/0.parquet': people(2000, 200),
  'data/held_out/0.parquet': people(3000, 200),
};
const metricsOf = (model: string) => JSON.parse(readFileSync(path(model, 'metrics.json'), 'utf8'));

let output: string;
beforeAll(async () => {
  await writeMeds(path('site'), FILES);
  output = succeed(`train site --recipe ${taskFile('gout.json')} --out model`);
});

test('train prints how many people each rule removed', () => {
  const rules = [
    'under 18, or of unknown age',
    'too little history',
    'already diagnosed',
    'allopurinol',
    'not followed to the horizon',
  ];
  expect(metricsOf('model').attrition).toMatchObject([
    { people: 1000, rows: 750, removed: expect.arrayContaining(rules.map((rule) => ({ rule, people: 50 }))) },
  ]);
  expect(output).toMatch(/not followed to the horizon +\| 50 +\| 750/);
});

test('every learner learns, is compared on tuning, and evaluate repeats the stored figures', () => {
  const { candidates, reports } = metricsOf('model');
  expect(candidates).toHaveLength(7);
  const aurocs = Object.fromEntries(
    reports[0].comparison.map(({ name, meanAuroc }: any) => [
      /^this model \((.*)\)$/.exec(name)?.[1] ?? name,
      meanAuroc,
    ]),
  );
  for (const learner of ['logistic', 'boosted', 'bigru'])
    expect(aurocs[learner]).toBeGreaterThan(aurocs['age alone'] + 0.2);
  expect(JSON.parse(succeed('evaluate site --model model --json')).outcomes).toEqual(reports[0].outcomes);
  expect(existsSync(path('.model.checkpoint-bigru'))).toBe(false);
});

test('nothing after the index time is a token, and held_out has no part in the model', async () => {
  const { description, version } = readBundle(path('model')) as any;
  expect(description.tokens).toContain('RxNorm/5487');
  expect(description.tokens.filter((token: string) => /M10|2683|Z00/.test(token))).toEqual([]);
  await writeMeds(path('other', 'site'), { ...FILES, 'data/held_out/0.parquet': people(7000, 60) });
  expect(succeed('train other/site --recipe gout.json --out again')).toContain(`model ${version}`);
});

test('down-sampling leaves probabilities at natural prevalence', () => {
  succeed('train site --recipe gout.json --learner logistic,bigru --embeddings frozen --under-sample --out sampled');
  const { expectedOverObserved } = JSON.parse(succeed('evaluate site --model sampled --split train --json'));
  expect(Math.abs(expectedOverObserved - 1)).toBeLessThan(0.1);
});

test('label files stand in for the rules, unless told not to', async () => {
  const labels = [1000, 2000].flatMap((first) =>
    Array.from({ length: 100 }, (_, i) => ({
      subject_id: first + i,
      prediction_time: `${INDEX}T00:00:00`,
      boolean_value: i % 3 === 0,
    })),
  );
  await writeMeds(path('labelled'), { ...FILES, 'tasks/gout/0.parquet': labels });
  expect(succeed('train labelled --recipe gout.json --learner logistic --out l')).toMatch(
    /not in the label files +\| 800 .*already diagnosed +\| 10 .*the label is not what/s,
  );
  expect(succeed('train labelled --recipe gout.json --learner logistic --no-label-files --out l')).toContain(
    '750 rows',
  );
});

test('explain sums Shapley values by value range, and nearest finds what goes together', () => {
  const { drivers } = JSON.parse(succeed('explain site --model model --rows 100 --top 4 --json')).outcomes[0];
  expect(drivers.map(({ meaning }: any) => meaning).join('; ')).toMatch(/Ur[a-z ]+ 9\.\d+ mg\/dL or more/);
  const { neighbours } = JSON.parse(succeed('nearest Hydrochlorothiazide --model model --top 50 --json'));
  expect(neighbours.map(({ token }: any) => token)).not.toContain('RxNorm/5487');
  expect(neighbours.map(({ similarity }: any) => similarity)).toEqual(
    neighbours.map(({ similarity }: any) => similarity).sort((a: number, b: number) => b - a),
  );
  expect(
    JSON.parse(succeed('nearest E11.9 --json'))
      .neighbours.map(({ meaning }: any) => meaning)
      .join(),
  ).toMatch(/metformin|glipizide|insulin|gliptin/);
  expectRefusal('nearest 3084-1 --model model', /several tokens.*LOINC\/3084-1#0/);
  expectRefusal('nearest E11 --task next-visit', /for onset models/);
});

test("the network's Shapley values add up to its score, and are the exact ones", async () => {
  succeed('train site --recipe gout.json --learner bigru --embeddings random --out network');
  const { description, members } = readBundle(path('network')) as any;
  const graph = await closeAfterAll(startEngine({ device: 'cpu' })).load(members[0].graph);
  const ids = tokenIds(description.tokens);
  const timeline = (await readMeds(path('site'), { split: 'tuning' }))
    .slice(5)
    .find(({ events }) => events.some(({ kind }) => kind === 'drug'))!;
  const tokens = tokensOf(
    onsetChart(timeline, Date.parse(INDEX), inputsSchema.parse(description.inputs)),
    description.bins,
  );
  const [drivers] = await explainSequence(graph, tokens, ids);
  const players = drivers!.map(({ subject }) => subject);
  expect(players).toHaveLength(6);

  const subsets = Array.from({ length: 64 }, (_, mask) =>
    tokens.filter(({ subject }) => mask & (1 << players.indexOf(subject))),
  );
  const worth = await graph.run(subsets.map((subset) => encodeTokens(subset, ids)));
  const factorial = (n: number): number => (n < 2 ? 1 : n * factorial(n - 1));
  drivers!.forEach(({ contribution }, player) => {
    let exact = 0;
    for (let mask = 0; mask < 64; mask++) {
      const size = mask.toString(2).replaceAll('0', '').length;
      if (!(mask & (1 << player)))
        exact += (factorial(size) * factorial(5 - size) * (worth[mask | (1 << player)]! - worth[mask]!)) / 720;
    }
    expect(contribution).toBeCloseTo(exact, 5);
  });
  expect(drivers!.reduce((sum, { contribution }) => sum + contribution, 0)).toBeCloseTo(worth[63]! - worth[0]!, 5);

  const long = Array.from({ length: 40 }, () => description.tokens)
    .flat()
    .map((text: string) => ({ text, subject: text }));
  const [[estimates], ends] = [
    await explainSequence(graph, long, ids),
    await graph.run([long, []].map((some) => encodeTokens(some, ids))),
  ];
  expect(estimates!.reduce((sum, { contribution }) => sum + contribution, 0)).toBeCloseTo(ends[0]! - ends[1]!, 4);
});

test('the server gives its cards, and the number that score writes', async () => {
  succeed(`score site --model model --at ${INDEX} --split held_out --out scores.csv`);
  const [header, ...lines] = readFileSync(path('scores.csv'), 'utf8').trim().split('\n');
  expect([header, lines.length]).toEqual(['patient_id,code,probability,rank,reasons,notes', 190]);

  const rows = FILES['data/held_out/0.parquet'];
  const { subject_id: id, numeric_value: urate } = rows.find(
    (row) =>
      Number(row.numeric_value) > 9 &&
      Number(row.subject_id) % 20 > 4 &&
      rows.some((o) => o.subject_id === row.subject_id && o.code === 'RxNorm/5487'),
  )!;
  const [sex, birth, , diagnosis] = rows.filter((row) => row.subject_id === id);
  const chart = [
    patient({ gender: sex!.code === 'Gender/F' ? 'female' : 'male', birthDate: String(birth!.time).slice(0, 10) }),
    lab('3084-1', Number(urate), 'mg/dL', dayOf(100)),
    other('Condition', { code: concept(ICD10, String(diagnosis!.code).slice(8)), recordedDate: dayOf(100) }),
    other('Condition', { code: concept(ICD10, 'I10'), recordedDate: dayOf(200) }),
    order('hydrochlorothiazide', dayOf(200)),
  ];
  const config = {
    models: { 'onset-gout': path('model') },
    services: { 'onset-risk': { thresholds: { topPercent: 20 } } },
  };
  const server = await forechart(config, { now: Date.parse(INDEX) });
  const { body } = await server.post(`/fhir/$predict?task=onset-gout&at=${INDEX}`, bundle(chart));
  expect(`\n${lines.join('\n')}`).toContain(`\n${id},M10,${body.prediction[0].probabilityDecimal.toFixed(6)},`);

  const [card] = await server.cards('onset-risk', chart);
  expect(card.summary).toMatch(/^High risk of gout \(M10\): \d+% within 1 year/);
  expect(card.detail).toMatch(/Raised by: Ur.*in the range.*cannot see: diet/s);
  expect(card.detail).not.toMatch(/Starter/);
  expect((await server.cards('onset-risk', [...chart, order('allopurinol', dayOf(300))]))[0].summary).toMatch(
    /^Possibly undiagnosed gout/,
  );
});

test('training goes on from its checkpoint after Ctrl-C', async () => {
  // With no early stop, a run outlasts its checkpoints on any machine.
  taskFile('long.json', { bigru: { ...TASK.bigru, maxEpochs: 100_000, patience: 100_000 } });
  const args = [
    shippedPath('dist/cli/main.js'),
    ...'train site --recipe long.json --learner bigru --out long'.split(' '),
  ];
  const checkpoint = path('.long.checkpoint-bigru');
  const saved = () =>
    existsSync(checkpoint) ? /\{"step":.*?\}/.exec(readFileSync(checkpoint, 'latin1'))![0] : undefined;
  const first = launch(process.execPath, args, { cwd: scratch });
  const before = await first.until(saved);
  await first.stop('SIGINT');

  const second = launch(process.execPath, args, { cwd: scratch });
  await second.until(() => second.output().includes('BiGRU, resumed'));
  await second.stop('SIGKILL');
  expect(first.output()).not.toContain('resumed');
  expect(JSON.parse(saved()!).step).toBeGreaterThanOrEqual(JSON.parse(before).step);
  expect(existsSync(path('long'))).toBe(false);
});

test.each([
  ['nobody left', {}, { minimumAge: 120 }, /For M10, the train split has nobody left/],
  ['one class', {}, { horizonDays: 30 }, /For M10, the train split has only one class: 0 onsets/],
  ['a loss that turns NaN', { learners: ['bigru'], bigru: { learningRate: 1e30 } }, {}, /NaN|not a number/],
  ['no labels', {}, { indexDates: [] }, /no labels in tasks\/gout, and the task has no indexDates/],
  ['a date in another spelling', {}, { indexDates: ['12/31/2020'] }, /indexDates.0: must be a date like/],
  ['a bare code', {}, { outcomes: { M10: { name: 'gout', codes: ['M10'] } } }, /codes.0: must be a token such as/],
  ['a mistyped code', {}, { outcomes: { M10: { name: 'gout', codes: ['ICD10CM/M1O'] } } }, /M1O is no ICD-10-CM code/],
  [
    'a drug product',
    {},
    { outcomes: { M10: { name: 'gout', codes: ['RxNorm/855332'] } } },
    /not among the ingredients/,
  ],
  [
    'an outcome by name',
    {},
    { outcomes: { gout: { name: 'gout', codes: ['ICD10CM/M10'] } } },
    /must be an ICD-10-CM category/,
  ],
  ['an unknown value set', {}, { outcomes: { M10: { name: 'gout', codes: ['@audit/gout'] } } }, /no set named gout/],
])('%s is named, and the installed model stays', (_, changes, onset, cause) => {
  const { version } = readBundle(path('model'));
  expectRefusal(`train site --recipe ${taskFile('bad.json', changes, onset)} --out model`, cause);
  expect(readBundle(path('model')).version).toBe(version);
});

test('a damaged network is named', () => {
  writeFileSync(path('network', 'bigru.onnx'), 'x');
  expectRefusal(`score site --model network --at ${INDEX} --out x.csv`, /damaged. bigru.onnx: its checksum/);
  expect(existsSync(path('x.csv'))).toBe(false);
});

test('precision and recall in the top share count ties in proportion', () => {
  const outcomes = { positives: [9, 5, 1], negatives: [5, 5, 5, 0, 0, 0, 0] };
  expect(topOf(outcomes, 10)).toEqual({ precision: 1, recall: 1 / 3 });
  expect(topOf(outcomes, 30)).toEqual({ precision: 0.5, recall: 0.5 });
});
