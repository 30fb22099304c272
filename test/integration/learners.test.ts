import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encodeWeights } from '../../src/bundle/onnx.js';
import { readBundle } from '../../src/bundle/read.js';
import { areasOf, auroc } from '../../src/evaluation/metrics.js';
import { rankingScores } from '../../src/evaluation/ranking.js';
import { fitBoosted } from '../../src/learners/boosting.js';
import { isotonicBlocks } from '../../src/learners/calibration.js';
import { fitForest } from '../../src/learners/forest.js';
import { fitLogistic } from '../../src/learners/logistic.js';
import { createPredictor, shapeOf, type Weights } from '../../src/learners/predictor.js';
import { seededRandom } from '../../src/learners/random.js';
import { shapleyValues } from '../../src/learners/shapley.js';
import { stackRows } from '../../src/learners/sparse.js';
import { shippedPath } from '../../src/platform/paths.js';
import { poolingGame, worthOf } from '../learners/games.js';
import { BOOSTING, largestGap, marginsOf, outcomesOf, problem, sparse } from '../learners/problems.js';
import { scratchFolder } from '../training/cohorts.js';

function reference(name: string, question: object): any {
  const input = JSON.stringify(question, (_, value) => (ArrayBuffer.isView(value) ? Array.from(value as any) : value));
  const args = [shippedPath('test/integration/references.py'), name];
  const env = { ...process.env, ORT_DISABLE_TELEMETRY: '1' };
  return JSON.parse(execFileSync(process.env.PYTHON ?? 'python3', args, { input, env, encoding: 'utf8' }));
}

const scratch = scratchFolder();
const COLUMNS = 12;
const FOREST = { trees: 50, maxDepth: 10, minLeafRows: 5, columnShare: 0.5 };
const data = problem(1, 2000, COLUMNS);
const unweighted = { ...data, weights: data.weights.map(() => 1) };
const forests = [unweighted, data].map((rows) => fitForest(rows, FOREST, seededRandom(1)));
const trees: Weights = { kind: 'trees', columns: COLUMNS, forests };
const predictorOf = (weights: Weights) => createPredictor(weights, new Float64Array());

test("weighted logistic regression has scikit-learn's coefficients", () => {
  const { intercept, weights } = fitLogistic(data, { penalties: Array(COLUMNS).fill(5), coupledColumns: 3 });
  const expected = reference('logistic', { x: data.dense, y: data.y, weights: data.weights, penalty: 5 });
  expect(largestGap([intercept, ...weights], expected)).toBeLessThan(1e-4);
});

test("isotonic regression, AUROC and average precision are scikit-learn's, with many ties", () => {
  const scores = data.dense.map(([a, b]) => Math.round(10 * (a - b)));
  const outcomes = outcomesOf(scores, data.y);
  const expected = reference('ranking', { scores, y: data.y });
  const fitted = isotonicBlocks(outcomes).flatMap(({ cases, positives }) => Array(cases).fill(positives / cases));
  expect(largestGap(fitted, expected.isotonic)).toBeLessThan(1e-12);
  expect(auroc(outcomes)).toBeCloseTo(expected.auroc, 12);
  expect(areasOf(outcomes).auprc).toBeCloseTo(expected.averagePrecision, 12);
});

test("the next-visit report's coverage error, AUROC and AUPRC are scikit-learn's, with many ties", () => {
  const random = seededRandom(1);
  const labels = [...Array(COLUMNS).keys()];
  const some = (share: number) => labels.filter((label) => random() < share / (1 + label) ** 2);
  const examples = Array.from({ length: 400 }, (_, row) => {
    const earlier = [some(0.7), [row % COLUMNS]];
    return { positives: [...new Set([row % 3, ...some(0.9)])], earlier: () => earlier };
  });
  const y = examples.map(({ positives }) => labels.map((label) => positives.includes(label)));
  const seen = examples.map(({ earlier }) => labels.map((label) => earlier().flat().includes(label)));
  const scores = y.map((row) => row.map((occurred) => Math.round(6 * random() + 2 * Number(occurred))));
  const ours: any = rankingScores(Float32Array.from(scores.flat()), examples);
  const expected = Object.entries<number>(reference('multi_label', { scores, y, seen }));
  expect(expected).toHaveLength(6);
  for (const [figure, value] of expected) expect(ours[figure]).toBeCloseTo(value, 12);
});

test("the forest ranks unseen rows as well as scikit-learn's", () => {
  const unseen = problem(2, 4000, COLUMNS);
  const predictor = predictorOf(trees);
  const votes = unseen.dense.map((x) => predictor.margins(sparse(x))[0]);
  const question = { x: data.dense, y: data.y, unseen: unseen.dense, unseen_y: unseen.y, options: FOREST };
  expect(auroc(outcomesOf(votes, unseen.y))).toBeGreaterThan(reference('forest', question) - 0.01);
});

test("boosted trees are LightGBM's where both give each value a bin, and rank as well where they do not", () => {
  const fine = [1, 2, 3].map((seed) => problem(seed, 3000, COLUMNS));
  const coarse = fine.map(({ dense: rows, y }) => {
    const dense = rows.map((row) => row.map((value) => Math.round(4 * value) / 4));
    return { dense, y, x: stackRows(y.length, COLUMNS, (r) => sparse(dense[r])) };
  });
  const offset = coarse.map((part) => ({ ...part, offsets: Float64Array.from(part.dense, ([first]) => first - 1) }));
  // LightGBM only estimates a leaf's rows, from its weight, so here the weight alone is limited.
  const unsampled = { ...BOOSTING, trees: 300, minLeafRows: 0, minLeafWeight: 5 };
  const sampled = { ...BOOSTING, trees: 300, columnShare: 0.5, rowShare: 0.7 };
  const jobs = [
    { train: coarse[0], tuning: coarse[1], unseen: coarse[0].dense, settings: unsampled },
    { train: offset[0], tuning: offset[1], unseen: coarse[0].dense, settings: unsampled },
    { train: fine[0], tuning: fine[1], unseen: fine[2].dense, settings: sampled },
  ];
  const expected = reference('boosted', { jobs });
  jobs.forEach(({ train, tuning, unseen, settings }, job) => {
    const trees = fitBoosted(train, tuning, settings);
    const margins = marginsOf(trees, unseen);
    if (settings === sampled) {
      const [ours, theirs] = [margins, expected[job].margins].map((scores) => auroc(outcomesOf(scores, fine[2].y))!);
      expect(ours).toBeGreaterThan(theirs - 0.005);
    } else {
      expect(trees).toHaveLength(expected[job].trees);
      expect(largestGap(margins, expected[job].margins)).toBeLessThan(1e-5);
    }
  });
});

test("exact Shapley values are the shap package's", async () => {
  const players = 9;
  const worth = worthOf(poolingGame(1, players));
  const coalitions = Array.from({ length: 2 ** players }, (_, c) =>
    new Uint8Array(players).map((_, p) => (c >> p) & 1),
  );
  const { values } = await shapleyValues(players, worth, { outputs: 1, budget: 2 ** players, seed: 1 });
  const expected = reference('exact_shapley', { players, worths: await worth(coalitions) });
  expect(largestGap(values[0], expected)).toBeLessThan(1e-9);
});

test("TreeSHAP is the shap package's", () => {
  const x = data.dense.slice(0, 10);
  const ours = x.flatMap((row) => [...predictorOf(trees).shap(sparse(row), 1)]);
  expect(largestGap(ours, reference('tree_shap', { trees: forests[1], x }).flat())).toBeLessThan(1e-7);
});

test.each(['test/bundle/format-1', 'models/code-audit', 'a forest'])(
  'ONNX Runtime gives our margins for %s',
  (name) => {
    const isForest = name === 'a forest';
    const path = isForest ? join(scratch, 'forest.onnx') : shippedPath(name, 'weights.onnx');
    const weights = isForest ? trees : readBundle(shippedPath(name)).weights;
    if (isForest) writeFileSync(path, encodeWeights(weights));
    // The forest's own training rows lie exactly on its thresholds.
    const x = (isForest ? data : problem(3, 20, shapeOf(weights).columns)).dense.slice(0, 200);
    const predictor = predictorOf(weights);
    const ours = x.flatMap((row) => [...predictor.margins(sparse(row))]);
    expect(largestGap(ours, reference('onnx_margins', { path, x }).flat())).toBeLessThan(1e-4);
  },
);
