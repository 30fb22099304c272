import fc from 'fast-check';
import { fitForest } from '../../src/learners/forest.js';
import { createPredictor } from '../../src/learners/predictor.js';
import { seededRandom } from '../../src/learners/random.js';
import { columnMeans, stackRows } from '../../src/learners/sparse.js';
import { LEAF, type Tree } from '../../src/learners/tree.js';
import { largestGap, problem, sparse } from './problems.js';

const COLUMNS = 5;
const factorial = (n: number): number => (n < 2 ? 1 : n * factorial(n - 1));
const sum = (values: Iterable<number>) => [...values].reduce((a, b) => a + b, 0);

/** The model's expected output when only the columns in the bit set `known` are. */
type Game = (known: number) => number;

/** Shapley values from their definition, over every subset. */
function shapley(game: Game): number[] {
  return Array.from({ length: COLUMNS }, (_, j) => {
    let value = 0;
    for (let known = 0; known < 2 ** COLUMNS; known++) {
      if (known & (1 << j)) continue;
      const size = known.toString(2).replaceAll('0', '').length;
      const weight = (factorial(size) * factorial(COLUMNS - size - 1)) / factorial(COLUMNS);
      value += weight * (game(known | (1 << j)) - game(known));
    }
    return value;
  });
}

function expectation(tree: Tree, x: number[], known: number, node = 0): number {
  const column = tree.column[node];
  if (column === LEAF) return tree.value[node];
  const children = [tree.left[node], tree.right[node]];
  if (known & (1 << column)) return expectation(tree, x, known, children[Number(x[column] > tree.threshold[node])]);
  return sum(children.map((child) => (expectation(tree, x, known, child) * tree.cover[child]) / tree.cover[node]));
}

test('TreeSHAP equals brute force and adds up, in trees that split on a column more than once', () => {
  fc.assert(
    fc.property(fc.integer(), fc.nat(119), (seed, row) => {
      const data = problem(seed, 120, COLUMNS);
      const trees = fitForest(data, { trees: 3, maxDepth: 8, minLeafRows: 2, columnShare: 0.7 }, seededRandom(seed));
      const predictor = createPredictor({ kind: 'trees', columns: COLUMNS, forests: [[], trees] }, new Float64Array());
      const x = data.dense[row];
      const game: Game = (known) => sum(trees.map((tree) => expectation(tree, x, known)));
      const phi = predictor.shap(sparse(x), 1);
      expect(largestGap(phi, shapley(game))).toBeLessThan(1e-10);
      expect(game(0) + sum(phi)).toBeCloseTo(predictor.margins(sparse(x))[1], 10);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('linear SHAP equals brute force over the training rows, and adds up', () => {
  fc.assert(
    fc.property(fc.integer(), fc.nat(19), (seed, row) => {
      const data = problem(seed, 20, COLUMNS);
      const coefficients = stackRows(2, COLUMNS, (r) => sparse(problem(seed + 1, 2, COLUMNS).dense[r]));
      const weights = { kind: 'linear' as const, coefficients, intercepts: Float32Array.of(0.5, -2) };
      const predictor = createPredictor(weights, columnMeans(data.x));
      const x = data.dense[row];
      const margin = (values: number[]) => predictor.margins(sparse(values))[1];
      const game: Game = (known) =>
        sum(data.dense.map((other) => margin(other.map((value, j) => (known & (1 << j) ? x[j] : value))))) / 20;
      const phi = predictor.shap(sparse(x), 1);
      expect(largestGap(phi, shapley(game))).toBeLessThan(1e-10);
      expect(game(0) + sum(phi)).toBeCloseTo(margin(x), 10);
    }),
    { seed: 1, numRuns: 15 },
  );
});
