import { auroc } from '../../src/evaluation/metrics.js';
import { fitForest } from '../../src/learners/forest.js';
import { seededRandom } from '../../src/learners/random.js';
import { stackRows } from '../../src/learners/sparse.js';
import { LEAF, leafValue, type Tree } from '../../src/learners/tree.js';
import { outcomesOf, problem, sparse } from './problems.js';

const OPTIONS = { trees: 20, maxDepth: 8, minLeafRows: 5, columnShare: 0.5 };
const vote = (trees: Tree[], x: number[]) =>
  trees.reduce((sum, tree) => sum + leafValue(tree, Float32Array.from(x)), 0);

test('it ranks unseen rows, and the same seed grows the same trees', () => {
  const [train, unseen] = [problem(1, 1500, 8), problem(2, 1500, 8)];
  const trees = fitForest(train, OPTIONS, seededRandom(1));
  const votes = unseen.dense.map((x) => vote(trees, x));
  expect(auroc(outcomesOf(votes, unseen.y))).toBeGreaterThan(0.8);
  expect(fitForest(train, OPTIONS, seededRandom(1))).toEqual(trees);
});

test('it tells zero from the values on both sides, though the matrix leaves zeros out', () => {
  const values = Array.from({ length: 300 }, (_, r) => [-0.01 * (r + 1), 0, 0.01 * r][r % 3]);
  const x = stackRows(300, 1, (r) => sparse([values[r]]));
  const data = {
    x,
    y: Uint8Array.from(values, (value) => Number(value === 0)),
    weights: new Float64Array(300).fill(1),
  };
  const trees = fitForest(data, { ...OPTIONS, columnShare: 1 }, seededRandom(1));
  expect([-0.02, 0, 0.02].map((value) => Number(vote(trees, [value]).toFixed(4)))).toEqual([0, 1, 0]);
});

test("a branch's cover is its children's, and no tree passes the greatest depth", () => {
  for (const tree of fitForest(problem(3, 400, 5), { ...OPTIONS, maxDepth: 3 }, seededRandom(1))) {
    expect(tree.column.length).toBeLessThanOrEqual(15);
    tree.column.forEach((column, n) => {
      if (column !== LEAF) expect(tree.cover[n]).toBe(tree.cover[tree.left[n]] + tree.cover[tree.right[n]]);
    });
  }
});
