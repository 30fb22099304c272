import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { encodeWeights } from '../../src/bundle/onnx.js';
import { readBundle } from '../../src/bundle/read.js';
import { auroc, averagePrecision } from '../../src/evaluation/metrics.js';
import { isotonicBlocks } from '../../src/learners/calibration.js';
import { fitForest } from '../../src/learners/forest.js';
import { fitLogistic } from '../../src/learners/logistic.js';
import { createPredictor, shapeOf, type Weights } from '../../src/learners/predictor.js';
import { seededRandom } from '../../src/learners/random.js';
import { shippedPath } from '../../src/platform/paths.js';
import { largestGap, outcomesOf, problem, sparse } from '../learners/problems.js';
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
  expect(averagePrecision(outcomes)).toBeCloseTo(expected.averagePrecision, 12);
});

test("the forest ranks unseen rows as well as scikit-learn's", () => {
  const unseen = problem(2, 4000, COLUMNS);
  const predictor = predictorOf(trees);
  const votes = unseen.dense.map((x) => predictor.margins(sparse(x))[0]);
  const question = { x: data.dense, y: data.y, unseen: unseen.dense, unseen_y: unseen.y, options: FOREST };
  expect(auroc(outcomesOf(votes, unseen.y))).toBeGreaterThan(reference('forest', question) - 0.01);
});

test("TreeSHAP is the shap package's", () => {
  const x = data.dense.slice(0, 10);
  const ours = x.flatMap((row) => [...predictorOf(trees).shap(sparse(row), 1)]);
  expect(largestGap(ours, reference('tree_shap', { trees: forests[1], x }).flat())).toBeLessThan(1e-7);
});

test.each(['next-visit', 'code-audit', 'a forest'])('ONNX Runtime gives our margins for %s', (name) => {
  const isForest = name === 'a forest';
  const path = isForest ? join(scratch, 'forest.onnx') : shippedPath('models', name, 'weights.onnx');
  const weights = isForest ? trees : readBundle(shippedPath('models', name)).weights;
  if (isForest) writeFileSync(path, encodeWeights(weights));
  // The forest's own training rows lie exactly on its thresholds.
  const x = (isForest ? data : problem(3, 20, shapeOf(weights).columns)).dense.slice(0, 200);
  const predictor = predictorOf(weights);
  const ours = x.flatMap((row) => [...predictor.margins(sparse(row))]);
  expect(largestGap(ours, reference('onnx_margins', { path, x }).flat())).toBeLessThan(1e-4);
});
