import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { seededRandom } from '../../src/learners/random.js';
import {
  type Example,
  FIRST_CODE_ID,
  generatorModel,
  packVisits,
  PRESETS,
} from '../../src/learners/transformer/index.js';
import { planTransformer, trainTransformer, type TransformerSettings } from '../../src/learners/transformer/train.js';
import { tokenLogits } from '../../src/learners/transformer/layers.js';
import { decodeAtOnce, encodePacked } from '../../src/learners/transformer/network.js';
import { END, MASK, START, SUMMARY } from '../../src/learners/transformer/visits.js';
import { padRows } from '../../src/tensor/batches.js';
import { startEngine } from '../../src/tensor/engine.js';
import { input } from '../../src/tensor/graph.js';
import { asRows } from '../../src/tensor/layout.js';
import { constantsOf, readParameters, scopeOf } from '../../src/tensor/network.js';
import { paddedLayout } from '../../src/tensor/sequences.js';
import type { TrainedNetwork } from '../../src/tensor/train.js';
import { noise, runner } from '../tensor/graphs.js';
import { largestGap } from './problems.js';
import { CODES, LONG_GAP, OLD, plantedExamples, shareRight, TINY } from './visits.js';

const open = runner();
const CPU = { device: 'cpu', threads: 1 } as const;
const [TRAIN, TUNING] = [plantedExamples(800, 1), plantedExamples(100, 2)];
const ENCODER = { ...PRESETS.tiny, decoderLayers: 0 };
const ALL_OUTPUTS = [...TINY.outputTokens.keys()];

const fit = (changes: Partial<TransformerSettings>, train = TRAIN, tuning = TUNING) =>
  trainTransformer(train, tuning, { ...TINY, ...changes }, CPU);
const rowsOf = (examples: readonly Example[]) => examples.map(({ history }) => packVisits(history, PRESETS.tiny));
const outputOf = async (onnx: Uint8Array, examples: readonly Example[]) =>
  Object.values(await (await open(onnx))({ tokens: padRows(rowsOf(examples)) }))[0];

let pretrained: TrainedNetwork;
beforeAll(async () => void (pretrained = await fit({ maxEpochs: 12 })));

describe('packVisits', () => {
  const visits = [
    { codes: [10, 11, 12], daysAgo: 400 },
    { codes: [], daysAgo: 90 },
    { codes: [13], daysAgo: 30.2 },
  ];

  test('counts visits and days back from the last visit', () => {
    const row = packVisits({ context: [7], visits }, { maxTokens: 9 });
    expect([...row]).toEqual([SUMMARY, 1, 1, 7, 1, 1, 10, 3, 371, 11, 3, 371, 12, 3, 371, 13, 2, 1]);
  });

  test.each([
    [4, [SUMMARY, 7, 10, 13]],
    [3, [SUMMARY, 7, 13]],
    [1, [SUMMARY]],
  ])('keeps the context, the newest visits and the first codes within %i tokens', (maxTokens, ids) => {
    expect([...packVisits({ context: [7], visits }, { maxTokens })].filter((_, i) => i % 3 === 0)).toEqual(ids);
  });

  test('refuses visits out of order', () => {
    expect(() => packVisits({ context: [], visits: visits.toReversed() }, PRESETS.tiny)).toThrow(/oldest first/);
  });
});

describe('the margins', () => {
  const examples = [{ history: { context: [], visits: [] } }, ...TUNING.slice(0, 8)];

  test.each([0, 1])('depend on neither padding nor other rows, with %i decoder layers', async (decoderLayers) => {
    const { onnx } = await fit({ architecture: { ...PRESETS.tiny, decoderLayers }, maxEpochs: 1 });
    const together = await outputOf(onnx, examples);
    const alone = await Promise.all(examples.map((example) => outputOf(onnx, [example])));
    expect(together.every(Number.isFinite)).toBe(true);
    expect(
      largestGap(
        together,
        alone.flatMap((row) => [...row]),
      ),
    ).toBeLessThan(1e-4);
  });

  test('give the tuning loss, which leaves out unknown labels', async () => {
    const tuning = TUNING.map((example, i) => ({ ...example, unknown: [i % 13, LONG_GAP] }));
    const { onnx, tuningLosses } = await fit({ objective: 'labels', maxEpochs: 1 }, TRAIN, tuning);
    const losses = [...(await outputOf(onnx, tuning))].map((margin, i) => {
      const [{ positives, unknown }, j] = [tuning[Math.floor(i / 13)], i % 13];
      return unknown.includes(j) ? 0 : Math.log1p(Math.exp(positives!.includes(j) ? -margin : margin));
    });
    expect(losses.reduce((a, b) => a + b) / tuning.length).toBeCloseTo(tuningLosses[0], 4);
  });

  test('repeat a code that training never saw, in every output that stands for it', async () => {
    const unseen = OLD + 1;
    const outputTokens = [...TINY.outputTokens, unseen, unseen, 0];
    const { onnx } = await fit({ vocabularySize: unseen + 1, outputTokens, maxEpochs: 4 });
    const visits = [CODES[0], unseen].map((code, i) => ({ codes: [code], daysAgo: 7 - 7 * i }));
    const [first, second, tokenless] = (await outputOf(onnx, [{ history: { context: [OLD], visits } }])).slice(-3);
    expect(Math.min(first, second)).toBeGreaterThan(tokenless + 4);
  });
});

describe('learning', () => {
  test('visit masking predicts and generates the planted visit, through the engine', async () => {
    const engine = startEngine(CPU);
    const run = async (onnx: Uint8Array) => (await engine.load(onnx)).run(rowsOf(TUNING));
    const margins = await run(pretrained.onnx);
    const codes = await run(generatorModel(PRESETS.tiny, readParameters(pretrained.onnx), CODES));
    await engine.close();
    expect(shareRight(margins, TUNING, ALL_OUTPUTS)).toBeGreaterThan(0.95);
    const expected = ({ next }: Example) => [...next!, 0, 0, 0, 0, 0].slice(0, 6).join();
    expect(
      TUNING.filter((example, i) => codes.slice(6 * i, 6 * i + 6).join() === expected(example)).length,
    ).toBeGreaterThan(95);
  });

  test.each([true, false])('labels that only time can tell are learned if time is %s', async (time) => {
    const { onnx } = await fit({ objective: 'labels', architecture: { ...ENCODER, time }, maxEpochs: 8 });
    const margins = await outputOf(onnx, TUNING);
    expect(shareRight(margins, TUNING, ALL_OUTPUTS.slice(0, -1))).toBeGreaterThan(0.9);
    expect(shareRight(margins, TUNING, [LONG_GAP]) > 0.8).toBe(time);
  });

  test.each([0, 1])('code masking recovers a code from its partner, with %i decoder layers', async (decoderLayers) => {
    const lastVisits = (examples: Example[]) =>
      examples.map(({ history }) => ({ history: { context: [], visits: history.visits.slice(-1) } }));
    const changes = { objective: 'codes', architecture: { ...PRESETS.tiny, decoderLayers }, maxEpochs: 8 } as const;
    const { tuningLosses } = await fit(changes, lastVisits(TRAIN), lastVisits(TUNING));
    // Half of the histories have a mask, and a guess that ignores the partner costs log 12.
    expect(Math.min(...tuningLosses)).toBeLessThan(0.05 * Math.log(12));
  });

  test('a step masks a quarter of the codes, or drops its share of the visits, and tuning drops none', () => {
    const rows = [...TRAIN.keys()];
    const idsOf = (changes: Partial<TransformerSettings>, random?: () => number) =>
      [...planTransformer(TRAIN, TUNING, { ...TINY, ...changes }).train.feeds(rows, random).history.data].filter(
        (_, i) => i % 3 === 0,
      );
    const codesIn = (ids: unknown[]) => ids.filter((id) => CODES.includes(id as number)).length;
    const all = TRAIN.flatMap(({ history }) => history.visits).length * 2;
    const masked = idsOf({ objective: 'codes' }, seededRandom(1));
    expect(masked.filter((id) => id === MASK)).toHaveLength(all - codesIn(masked));
    expect(codesIn(masked) / all).toBeCloseTo(0.75, 1.7);
    expect(codesIn(idsOf({ visitDrop: 0.15 }, seededRandom(1))) / all).toBeCloseTo(0.85, 1.5);
    expect(codesIn(idsOf({ visitDrop: 0.15 }))).toBe(all);
  });

  test('a run that is stopped and resumed ends as an unbroken one does', async () => {
    const folder = await mkdtemp(join(tmpdir(), 'transformer-'));
    // The embeddings are large enough that the optimiser's state is in several groups.
    const [settings, run] = [
      { ...TINY, visitDrop: 0.15, vocabularySize: 4200 },
      { ...CPU, checkpoint: join(folder, 'checkpoint') },
    ];
    const stop = new AbortController();
    const progress = (done: number) => done === 30 && stop.abort(new Error('stopped'));
    await expect(trainTransformer(TRAIN, TUNING, settings, { ...run, signal: stop.signal, progress })).rejects.toThrow(
      'stopped',
    );
    const resumed = await trainTransformer(TRAIN, TUNING, settings, run);
    await rm(folder, { recursive: true });
    expect(resumed.resumed).toBe(true);
    expect(Buffer.compare(resumed.onnx, (await fit(settings)).onnx)).toBe(0);
  });

  test.each<[string, Partial<TransformerSettings>, Example[], RegExp]>([
    ['a special token', {}, [{ history: { context: [MASK], visits: [] } }], /id from 5 to 18/],
    ['a label with no output', {}, [{ ...TRAIN[0], positives: [13] }], /output from 0 to 12/],
    ['an output token outside the vocabulary', { outputTokens: [19] }, TRAIN, /from 5 to 18/],
    ['heads that do not divide the width', { architecture: { ...PRESETS.tiny, heads: 3 } }, TRAIN, /multiple/],
    ['no rows', {}, [], /no training rows/],
  ])('refuses %s', (_, changes, train, message) => expect(fit(changes, train)).rejects.toThrow(message));
});

describe('starting from another model', () => {
  // The codes come in reverse, after one new token, and the outputs likewise.
  const tokens = [0, 1, 2, 3, 4, -1, ...[...Array(OLD + 1).keys()].slice(FIRST_CODE_ID).reverse()];
  const outputs = [-1, ...ALL_OUTPUTS.toReversed()];
  const renamed = (ids: readonly number[]) => ids.map((id) => tokens.indexOf(id));
  const moved = TUNING.map(({ history: { context, visits } }) => ({
    history: { context: renamed(context), visits: visits.map((visit) => ({ ...visit, codes: renamed(visit.codes) })) },
  }));
  const settings = (): Partial<TransformerSettings> => ({
    objective: 'labels',
    vocabularySize: tokens.length,
    outputTokens: [FIRST_CODE_ID, ...renamed(TINY.outputTokens).reverse()],
    start: { parameters: readParameters(pretrained.onnx), tokens, outputs },
  });

  test('the ONNX file holds every weight', () => {
    const plain = (weights: TrainedNetwork['weights']) =>
      Object.entries(weights).map(([name, { data, shape }]) => [name, shape, [...data]]);
    expect(plain(readParameters(pretrained.onnx))).toEqual(plain(pretrained.weights));
  });

  test('mapped tokens and outputs keep their margins, and a fresh output starts at its base rate', async () => {
    const { onnx, weights } = await fit({ ...settings(), learningRate: 0, maxEpochs: 1 }, moved, moved);
    const [before, after] = [await outputOf(pretrained.onnx, TUNING), await outputOf(onnx, moved)];
    const inOldOrder = moved.flatMap((_, row) => [...after.slice(14 * row + 1, 14 * row + 14).reverse()]);
    expect(largestGap(before, inOldOrder)).toBeLessThan(1e-4);
    expect(weights['output.bias'].data[0]).toBeCloseTo(Math.log(0.5 / 100.5), 5);
  });

  test('another architecture, or a map that does not fit, is refused', async () => {
    await expect(fit({ ...settings(), architecture: ENCODER }, moved, moved)).rejects.toMatchObject({
      code: 'cannot-train',
    });
    const start = { ...settings().start!, outputs: outputs.with(0, 13) };
    await expect(fit({ ...settings(), start }, moved, moved)).rejects.toThrow(/an old row, or -1/);
  });
});

describe('generation', () => {
  const architecture = { ...PRESETS.tiny, decoderLayers: 2 };
  const { parameters } = planTransformer(TRAIN, TUNING, { ...TINY, architecture }).network;
  // Large random weights make each choice depend on the history and on every earlier choice.
  const weights = Object.fromEntries(
    Object.entries(parameters).map(([name, { shape }], i) => [name, noise(shape, i + 1, 0.6)]),
  );

  test.each([[CODES.slice(2)], [CODES.slice(0, 3)]])(
    'from %j is that of decoding afresh at each step',
    async (allowed) => {
      const model = { architecture, ...scopeOf('test', constantsOf(weights)), drop: (x: any) => x };
      const [ids, positions] = ['ids', 'positions'].map((name) => input(name, 'int32', ['batch', 'steps', 1]));
      const layout = paddedLayout(ids.shape[0], ids.shape[1], architecture.heads);
      const states = decodeAtOnce(model, encodePacked(model), asRows(ids), asRows(positions), layout);
      const uncached = await open({ logits: tokenLogits(model, states) });

      const expected: number[][] = [];
      for (const row of rowsOf(TUNING.slice(0, 30))) {
        const codes: number[] = [];
        while (codes.length < architecture.maxCodes) {
          const column = (values: Iterable<number>) => ({
            data: Int32Array.from(values),
            shape: [1, codes.length + 1, 1],
          });
          const read = [START, ...codes];
          const { logits } = await uncached({
            tokens: padRows([row]),
            ids: column(read),
            positions: column(read.keys()),
          });
          const last = logits.slice(-TINY.vocabularySize);
          const best = allowed.filter((id) => !codes.includes(id)).reduce((a, b) => (last[b] > last[a] ? b : a), END);
          if (best === END) break;
          codes.push(best);
        }
        expected.push(codes);
      }
      expect(new Set(expected.map(({ length }) => length)).size).toBeGreaterThan(1);
      const generated = await outputOf(generatorModel(architecture, weights, allowed), TUNING.slice(0, 30));
      expect([...generated]).toEqual(expected.flatMap((codes) => [...codes, ...Array(6 - codes.length).fill(0)]));
    },
  );

  test('needs a decoder, and tokens that exist', () => {
    expect(() => generatorModel(ENCODER, weights, CODES)).toThrow(/no decoder/);
    expect(() => generatorModel(architecture, weights, [END])).toThrow(/id from 5 to 18/);
  });
});
