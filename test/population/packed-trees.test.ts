import fc from 'fast-check';
import { servingPredictor } from '../../src/learners/packed-trees.js';
import { createPredictor } from '../../src/learners/predictor.js';
import { LEAF, packTree } from '../../src/learners/tree.js';

const COLUMNS = 4;
const number = fc.constantFrom(-2, -0.3, -0, 0, 0.1, 0.3, 1, 2);

/** Each split turns one of the leaves so far into a decision. */
const tree = fc.array(fc.tuple(fc.nat(), fc.nat(COLUMNS - 1), number), { maxLength: 12, size: 'max' }).map((splits) => {
  const leaf = (value: number) => ({ column: LEAF, threshold: 0, left: 0, right: 0, value, cover: 1 });
  const nodes = [leaf(0.7)];
  for (const [choice, column, threshold] of splits) {
    const leaves = nodes.filter((node) => node.column === LEAF);
    Object.assign(leaves[choice % leaves.length], { column, threshold, left: nodes.length, right: nodes.length + 1 });
    nodes.push(leaf(Math.sqrt(nodes.length)), leaf(-Math.log(nodes.length + 1)));
  }
  return packTree(nodes);
});

test('tabled trees give exactly what walking them gives', () => {
  const forests = fc.array(fc.array(tree, { maxLength: 4 }), { maxLength: 3 });
  const property = fc.property(
    forests,
    fc.array(fc.nat(COLUMNS - 1), { maxLength: 4 }),
    fc.array(number, { minLength: 4 }),
    (forests, indices, all) => {
      const [weights, row] = [
        { kind: 'trees', columns: COLUMNS, forests } as const,
        { indices, values: all.slice(0, indices.length) },
      ];
      const means = new Float64Array(COLUMNS);
      expect(servingPredictor(weights, means).margins(row)).toEqual(createPredictor(weights, means).margins(row));
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});
