// The paper's three learners, and the filter, imputation and normalisation that they share.

import type { StoredColumn } from '../../bundle/format.js';
import { median } from '../../evaluation/metrics.js';
import type { Feature } from '../../features/feature.js';
import { MEASURED_ASPECTS } from '../../features/stay/summaries.js';
import { viewStay } from '../../features/view.js';
import { createEncoder } from '../../features/vocabulary.js';
import { fitForest } from '../../learners/forest.js';
import { fitLogistic } from '../../learners/logistic.js';
import type { Perceptron } from '../../learners/perceptron/network.js';
import { trainPerceptron } from '../../learners/perceptron/train.js';
import { seededRandom } from '../../learners/random.js';
import { type Dataset, type SparseMatrix, stackRows, submatrix } from '../../learners/sparse.js';
import { LEAF } from '../../learners/tree.js';
import { ForechartError } from '../../platform/errors.js';
import type { AuditExample } from '../../tasks/code-audit.js';
import { compareText } from '../../timeline/timeline.js';
import { rounded } from '../design.js';
import { type NetworkRun, scheduleFor, stageRun } from '../networks.js';
import { foldsByPerson } from './folds.js';
import { hasBothClasses, type Learner, linearWeights } from './learner.js';
import type { AuditRecipe } from './recipe.js';

/** A feature that fewer people have could point to a person. */
const MIN_PEOPLE = 3;
/** One part in so many of the training people says when a network stops. */
const STOPPING_PARTS = 8;
const VOTE_SCALE = 8;

const featuresOf = (example: AuditExample): readonly Feature[] => viewStay(example.timeline, example, 'paper').features;

interface Tally {
  readonly name: string;
  readonly aspect?: string;
  readonly values: number[];
  /** By label, how many of its cases have the feature. */
  readonly cases: number[];
  people: number;
  lastPerson?: object;
}

/** The columns, and by label those that pass its filter. A person's examples must come together. */
export function learnSummaries(
  examples: readonly AuditExample[],
  labels: number,
  minShareOfCases: number,
): { columns: StoredColumn[]; kept: number[][] } {
  const tallies = new Map<string, Tally>();
  const cases = Array<number>(labels).fill(0);
  for (const example of examples) {
    const own = [...cases.keys()].filter((label) => example.truth[label]);
    for (const label of own) cases[label]!++;
    for (const { name, aspect, value } of featuresOf(example)) {
      const key = `${name} ${aspect}`;
      let tally = tallies.get(key);
      if (!tally) tallies.set(key, (tally = { name, aspect, values: [], cases: cases.map(() => 0), people: 0 }));
      tally.values.push(value);
      for (const label of own) tally.cases[label]!++;
      if (tally.lastPerson !== example.timeline) tally.people++;
      tally.lastPerson = example.timeline;
    }
  }
  const passes = (tally: Tally, label: number): boolean =>
    tally.people >= MIN_PEOPLE && tally.cases[label]! >= minShareOfCases * cases[label]!;
  const used = [...tallies]
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([, tally]) => (cases.some((_, label) => passes(tally, label)) ? tally : []));
  return {
    columns: used.map((tally) => standardised(tally, examples.length)),
    kept: cases.map((_, label) => [...used.keys()].filter((column) => passes(used[column]!, label))),
  };
}

/** Centring on what is imputed, the median or a count of none, keeps rows sparse. Intercepts absorb the difference. */
function standardised({ name, aspect, values }: Tally, rows: number): StoredColumn {
  const centre = MEASURED_ASPECTS.includes(aspect) ? median(values)! : 0;
  let [sum, squares] = [0, 0];
  for (const value of values) [sum, squares] = [sum + value - centre, squares + (value - centre) ** 2];
  const deviation = Math.sqrt(Math.max(0, squares / rows - (sum / rows) ** 2));
  return { name, aspect, standard: [rounded(centre), deviation > 1e-6 ? rounded(deviation) : 1] };
}

/** Each class has half of the weight. */
function balanced(
  x: SparseMatrix,
  examples: readonly AuditExample[],
  label: number,
  columns: readonly number[],
  includes: (example: AuditExample) => boolean = () => true,
): Dataset {
  const rows = [...examples.keys()].filter(
    (row) => examples[row]!.truth[label] !== undefined && includes(examples[row]!),
  );
  const y = Uint8Array.from(rows, (row) => Number(examples[row]!.truth[label]));
  const positives = y.reduce((sum, value) => sum + value, 0);
  const weights = Float64Array.from(y, (value) => y.length / 2 / (value ? positives : y.length - positives));
  return { x: submatrix(x, rows, columns), y, weights };
}

export function paperLearner(all: readonly AuditExample[], recipe: AuditRecipe, run: NetworkRun): Learner {
  const codes = Object.keys(recipe.labels);
  return async (includes, stage) => {
    const examples = all.filter(includes);
    const { columns, kept } = learnSummaries(examples, codes.length, recipe.minShareOfCases);
    const encoder = createEncoder(columns);
    const x = stackRows(examples.length, columns.length, (row) => encoder.encode(featuresOf(examples[row]!)));

    if (recipe.learner === 'logistic') {
      const fits = kept.map((indices, label) => {
        const penalties = indices.map(() => recipe.penalties.paper);
        const { intercept, weights } = fitLogistic(balanced(x, examples, label, indices), {
          penalties,
          tolerance: 1e-3,
        });
        return { intercept, indices, values: weights };
      });
      return { columns, weights: linearWeights(fits, columns.length) };
    }
    if (recipe.learner === 'forest') {
      const forests = kept.map((indices, label) =>
        fitForest(balanced(x, examples, label, indices), recipe.forest, seededRandom(recipe.seed + label)).map(
          (tree) => ({
            ...tree,
            column: tree.column.map((column) => (column === LEAF ? LEAF : indices[column]!)),
            // Votes from 0 to 1 become margins from 0 to this, on about the scale of log-odds.
            value: tree.value.map((vote) => VOTE_SCALE * vote),
          }),
        ),
      );
      return { columns, weights: { kind: 'trees', columns: columns.length, forests } };
    }

    const parts = foldsByPerson(examples, STOPPING_PARTS, recipe.seed);
    const perceptrons: Perceptron[] = [];
    for (const [label, indices] of kept.entries()) {
      const train = balanced(x, examples, label, indices, ({ timeline }) => parts.get(timeline) !== 0);
      const stopping = balanced(x, examples, label, indices, ({ timeline }) => parts.get(timeline) === 0);
      if (!hasBothClasses(train.y) || stopping.y.length === 0) {
        throw new ForechartError(
          'cannot-train',
          `${codes[label]} has too few cases for a network. Try --learner logistic`,
        );
      }
      const settings = { ...recipe.network, ...scheduleFor(train.y.length, recipe.network, recipe.seed + label) };
      const layers = await trainPerceptron(train, stopping, settings, stageRun(run, `${stage} ${codes[label]}`, 1));
      perceptrons.push(overAllColumns(layers, indices, columns.length));
    }
    return { columns, perceptrons };
  };
}

/** A column that the label's filter left out gets weights of zero. */
function overAllColumns([first, ...rest]: Perceptron, indices: readonly number[], columns: number): Perceptron {
  const width = first!.bias.length;
  const weights = new Float32Array(columns * width);
  indices.forEach((column, i) => weights.set(first!.weights.subarray(i * width, (i + 1) * width), column * width));
  return [{ weights, bias: first!.bias }, ...rest];
}
