import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { jest } from '@jest/globals';
import { type BiGruSettings, planBiGru, type Sequences, trainBiGru } from '../../src/learners/bigru.js';
import { padRows } from '../../src/tensor/batches.js';
import { openSession } from '../../src/tensor/runtime.js';
import type { TrainingRun } from '../../src/tensor/train.js';
import { noise, runner } from '../tensor/graphs.js';
import { scratchFolder } from '../training/cohorts.js';
import { largestGap } from './problems.js';
import { orderedRows, SMALL_BIGRU } from './sequences.js';

const open = runner();
const scratch = scratchFolder();
const TRAIN = orderedRows(128, 1);
const TUNING = orderedRows(100, 2);
const STEPS = 12;

function fit(settings: Partial<BiGruSettings> = {}, run: Partial<TrainingRun> = {}, train = TRAIN, tuning = TUNING) {
  return trainBiGru(train, tuning, { ...SMALL_BIGRU, ...settings }, { device: 'cpu', threads: 1, ...run });
}

/** The mean log loss over the known labels of these outputs. */
async function lossOf(onnx: Uint8Array, { tokens, labels }: Sequences, outputs = [0, 1]): Promise<number> {
  const { margins } = await (await open(onnx))({ tokens: padRows(tokens) });
  const losses = [...labels].flatMap((label, i) =>
    label >= 0 && outputs.includes(i % 2) ? [Math.log1p(Math.exp(margins[i])) - label * margins[i]] : [],
  );
  return losses.reduce((sum, loss) => sum + loss) / losses.length;
}

const isSame = (a: Uint8Array, b: Uint8Array): boolean => Buffer.from(a).equals(b);

describe('what it learns', () => {
  test('the GRU learns the order of tokens, and pooled embeddings only their presence', async () => {
    const train = orderedRows(800, 3);
    const recurrent = await fit({ maxEpochs: 6 }, {}, train);
    const pooled = await fit({ maxEpochs: 6, hiddenSize: 0 }, {}, train);
    expect(await lossOf(recurrent.onnx, TUNING)).toBeLessThan(0.05);
    expect(await lossOf(pooled.onnx, TUNING, [0])).toBeLessThan(0.1);
    expect(await lossOf(pooled.onnx, TUNING, [1])).toBeGreaterThan(0.6);
  });

  test.each([8, 0])("with a state of %i, a row's margins depend on neither padding nor other rows", async (size) => {
    const { onnx } = await fit({ hiddenSize: size });
    const run = await open(onnx);
    const rows = [Int32Array.of(5), ...TUNING.tokens.slice(0, 5), new Int32Array(3000).map((_, i) => 1 + (i % 19))];
    const alone: number[] = [];
    for (const row of rows) alone.push(...(await run({ tokens: padRows([row]) })).margins);
    expect(largestGap((await run({ tokens: padRows(rows) })).margins, alone)).toBeLessThan(1e-5);

    const session = await openSession(onnx, { device: 'cpu', threads: 1 });
    expect(session.inputMetadata).toMatchObject([{ name: 'tokens', type: 'int32', shape: ['batch', 'length'] }]);
    expect(session.outputMetadata).toMatchObject([{ name: 'margins', type: 'float32', shape: ['batch', 2] }]);
    await session.release();
  });

  test('it stops when the tuning loss stops falling, and keeps the weights of its lowest', async () => {
    const contrary = { ...TUNING, labels: TUNING.labels.map((label) => (label < 0 ? label : 1 - label)) };
    const progress = jest.fn();
    const { onnx, tuningLosses } = await fit({ maxEpochs: 30, patience: 2 }, { progress }, TRAIN, contrary);
    const lowest = Math.min(...tuningLosses);
    expect(tuningLosses.length).toBe(tuningLosses.indexOf(lowest) + 3);
    expect(await lossOf(onnx, contrary)).toBeCloseTo(lowest, 5);
    const steps = Array.from({ length: 4 * tuningLosses.length }, (_, i) => i + 1);
    expect(progress.mock.calls).toEqual([...steps, 120].map((done) => [done, 120]));
  });

  test("each output's bias starts at the log-odds of its known labels", () => {
    const labels = Int8Array.from({ length: 256 }, (_, i) => (i % 2 ? [0, -1][(i % 4) >> 1] : Number(i < 8)));
    const { initial } = planBiGru({ ...TRAIN, labels }, TUNING, SMALL_BIGRU).network.parameters['output.bias'];
    expect(largestGap(initial, [Math.log(4.5 / 124.5), Math.log(0.5 / 64.5)])).toBeLessThan(1e-6);
  });

  test('given embeddings stay as they are only if they are frozen', async () => {
    const embeddings = noise([20, 12], 1).data;
    const original = Buffer.from(embeddings.slice().buffer);
    expect(Buffer.from((await fit({ embeddings, frozen: true })).onnx).includes(original)).toBe(true);
    expect(Buffer.from((await fit({ embeddings })).onnx).includes(original)).toBe(false);
    expect(original.equals(Buffer.from(embeddings.buffer))).toBe(true);
  });

  test.each([1, 2])('on %i threads, the seed decides the weights', async (threads) => {
    const { onnx } = await fit({}, { threads });
    expect(isSame((await fit({}, { threads })).onnx, onnx)).toBe(true);
    expect(isSame((await fit({ seed: 2 }, { threads })).onnx, onnx)).toBe(false);
  });
});

describe('checkpoints', () => {
  const reason = new Error('Interrupted.');
  let unbroken: Awaited<ReturnType<typeof fit>>;
  beforeAll(async () => {
    unbroken = await fit();
  });
  afterEach(() => jest.restoreAllMocks());

  /** The signal comes from the event loop, as Ctrl-C does. */
  async function interrupt(checkpoint: string, afterStep: number): Promise<void> {
    const controller = new AbortController();
    const progress = (done: number) => void (done === afterStep && setImmediate(() => controller.abort(reason)));
    await expect(fit({}, { checkpoint, progress, signal: controller.signal })).rejects.toBe(reason);
  }

  /** Returns the first step that it reported. */
  async function finish(checkpoint: string): Promise<number> {
    const reported: number[] = [];
    const { onnx, tuningLosses, resumed } = await fit({}, { checkpoint, progress: (done) => reported.push(done) });
    expect([isSame(onnx, unbroken.onnx), tuningLosses, resumed]).toEqual([true, unbroken.tuningLosses, true]);
    return reported[0];
  }

  test('a run interrupted within an epoch, and while evaluating one, ends as an unbroken run does', async () => {
    const checkpoint = join(scratch, 'new-folder', 'interrupted');
    expect(unbroken.resumed).toBe(false);
    for (const step of [2, 4, 9]) await interrupt(checkpoint, step);
    expect(await finish(checkpoint)).toBe(10);
    expect(await finish(checkpoint)).toBe(STEPS);
  });

  test('a crash loses only the last few seconds', async () => {
    const checkpoint = join(scratch, 'crashed');
    let now = 0;
    jest.spyOn(performance, 'now').mockImplementation(() => now);
    const progress = (done: number) => {
      now += 1000;
      if (done === 7) throw reason;
    };
    await expect(fit({}, { checkpoint, progress })).rejects.toBe(reason);
    writeFileSync(`${checkpoint}.partial`, 'half a checkpoint');
    expect(await finish(checkpoint)).toBe(6);
    expect(existsSync(`${checkpoint}.partial`)).toBe(false);
  });

  test('one that is slow to write is written less often', async () => {
    const checkpoint = join(scratch, 'slow');
    let now = 0;
    // By this clock the first save, after step 5, takes a minute.
    jest.spyOn(performance, 'now').mockImplementation(() => now + (existsSync(checkpoint) ? 60_000 : 0));
    const progress = (done: number) => {
      now += 1000;
      if (done === 11) throw reason;
    };
    await expect(fit({}, { checkpoint, progress })).rejects.toBe(reason);
    expect(await finish(checkpoint)).toBe(6);
  });

  test('one of other data or settings, or a damaged one, is not resumed', async () => {
    const checkpoint = join(scratch, 'other');
    await interrupt(checkpoint, 5);
    const saved = readFileSync(checkpoint);
    const resumes = async (content: Uint8Array, settings = {}, train = TRAIN, tuning = TUNING) => {
      writeFileSync(checkpoint, content);
      return (await fit(settings, { checkpoint }, train, tuning)).resumed;
    };
    for (const settings of [{ seed: 2 }, { dropout: 0.2 }, { frozen: true }, { embeddings: noise([20, 12], 1).data }]) {
      expect(await resumes(saved, settings)).toBe(false);
    }
    expect(await resumes(saved, {}, { ...TRAIN, tokens: TRAIN.tokens.toReversed() })).toBe(false);
    expect(await resumes(saved, {}, TRAIN, { ...TUNING, labels: TUNING.labels.toReversed() })).toBe(false);
    expect(await resumes(saved.subarray(0, 1000))).toBe(false);
    expect(await resumes(saved.map((byte, i) => (i === 1000 ? ~byte : byte)))).toBe(false);
    expect(await resumes(saved)).toBe(true);
  });
});

describe('refusals', () => {
  const filled = (value: number) => ({ embeddings: new Float32Array(240).fill(value) });
  const unlabelled = { ...TUNING, labels: TUNING.labels.map(() => -1) };

  test.each([
    [
      'a loss that diverges',
      () => fit({ learningRate: 1e30 }),
      /became (NaN|Infinity) at step \d+.*lower the learning rate/,
    ],
    ['embeddings that are not numbers', () => fit(filled(NaN)), /starting embeddings hold NaN/],
    ['embeddings that overflow', () => fit({ ...filled(3e38), hiddenSize: 0 }), /at step 1\. .*starting weights/],
    ['no rows', () => fit({}, {}, orderedRows(0, 1)), /no training row has a known label/],
    ['no known labels', () => fit({}, {}, TRAIN, unlabelled), /no tuning row has a known label/],
  ])('%s is named as the cause', async (_, train, message) => {
    await expect(train()).rejects.toMatchObject({ code: 'cannot-train', message: expect.stringMatching(message) });
  });

  test.each([[[]], [[0]], [[1, 20]]])('the row %j is a mistake by the caller', async (row) => {
    const train = { tokens: [Int32Array.from(row)], labels: Int8Array.of(0, 1) };
    await expect(fit({}, {}, train)).rejects.toThrow(/at least one token, and ids from 1 to 19/);
  });
});
