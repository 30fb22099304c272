// Logistic regression over clinical signs. Outpatient visits, which are many, move the recipe's expected weights.
// Stays, which are few, start from the result and move it a little more.

import { CLINICAL_FEATURE_NAMES } from '../../features/stay/clinical.js';
import { STAY_PREFIX } from '../../features/stay/features.js';
import { viewStay } from '../../features/view.js';
import { createEncoder } from '../../features/vocabulary.js';
import { fitBoosted } from '../../learners/boosting.js';
import { fitLogistic } from '../../learners/logistic.js';
import { createPredictor } from '../../learners/predictor.js';
import { rowOf, type SparseMatrix, stackRows, submatrix } from '../../learners/sparse.js';
import { LEAF, packTree, type Tree } from '../../learners/tree.js';
import { ForechartError } from '../../platform/errors.js';
import { type AuditExample, hiding } from '../../tasks/code-audit.js';
import { learnColumns } from '../design.js';
import { hasBothClasses, isStay, type Learner, linearWeights, type SparseFit } from './learner.js';
import type { AuditLabel, AuditRecipe } from './recipe.js';

const SIGNS = CLINICAL_FEATURE_NAMES.length;
/** The columns are the signs, the stays' intercept, the signs in a stay, and then any tokens for the trees. */
const [STAY_INTERCEPT, STAY_SIGNS] = [SIGNS, SIGNS + 1];
const MIN_PEOPLE_PER_TOKEN = 30;
const MIN_LEAF_WEIGHT = 1;
const ALL_SIGNS_PENALTY = 8;
const NO_TREE = packTree([{ column: LEAF, threshold: 0, left: 0, right: 0, value: 0, cover: 1 }]);

/** An example as it is or with a part hidden, and its place in the matrix. */
interface Row {
  readonly index: number;
  readonly example: AuditExample;
  readonly weight: number;
}

/** By sign. One that is not there is not read. */
type SignWeights = ReadonlyMap<number, number>;
interface SignFit {
  readonly intercept: number;
  readonly weights: SignWeights;
}

export function clinicalLearner(examples: readonly AuditExample[], recipe: AuditRecipe): Learner {
  const labels = Object.entries(recipe.labels);
  for (const [code, label] of labels) checkNames(code, label);
  const view = (example: AuditExample): ReturnType<typeof viewStay> => viewStay(example.timeline, example, 'clinical');
  const isBoosted = recipe.learner === 'boosted';
  const tokens = learnColumns(isBoosted ? examples.filter((example) => !isStay(example)) : [], {
    view,
    isWanted: ({ name }) => !CLINICAL_FEATURE_NAMES.includes(name),
    minPeople: MIN_PEOPLE_PER_TOKEN,
  });
  // With no background, SHAP values are taken against zeros: a chart in which everything is usual or unmeasured.
  const names = [...CLINICAL_FEATURE_NAMES, ...['', ...CLINICAL_FEATURE_NAMES].map((name) => STAY_PREFIX + name)];
  const columns = [
    ...names.map((name) => ({ name })),
    ...tokens.map(({ name, aspect, standard }) => ({ name, aspect, standard })),
  ];

  const { history, drugs } = recipe.hidden;
  const copies = examples
    .flatMap((example) =>
      isStay(example)
        ? [
            { example, seen: example, weight: 1 - history - drugs },
            { example, seen: hiding(example, 'history'), weight: history },
            { example, seen: hiding(example, 'history', 'drugs'), weight: drugs },
          ]
        : { example, seen: example, weight: 1 },
    )
    .filter(({ weight }) => weight > 0);
  const encoder = createEncoder(columns);
  const x = stackRows(copies.length, columns.length, (row) => encoder.encode(view(copies[row]!.seen).features));
  const allRows = copies.map(({ example, weight }, index) => ({ index, example, weight }));

  /** `named` reads only the recipe's signs, and is where the stays start from. Boosting goes on to read everything. */
  function fitOutpatients(rows: readonly Row[]): { named?: SignFit; fit?: SignFit; trees: Tree[] }[] {
    return labels.map(([, spec], label) => {
      const own = labelled(rows, label);
      const named = fitSigns(x, own, label, 0, expectedWeights(spec), recipe.penalties.shared);
      if (!named || !isBoosted) return { named, fit: named, trees: [NO_TREE] };
      const fit = fitSigns(x, own, label, 0, signWeights((sign) => named.weights.get(sign) ?? 0), ALL_SIGNS_PENALTY)!;
      return { named, fit, trees: correction(x, own, label, fit, recipe) };
    });
  }

  // Folds often differ only in their stays.
  let last: { key: string; fits: ReturnType<typeof fitOutpatients> } | undefined;
  return (includes) => {
    const rows = allRows.filter(({ example }) => includes(example));
    const outpatients = rows.filter(({ example }) => !isStay(example));
    const stays = rows.filter(({ example }) => isStay(example));
    const key = outpatients.map(({ index }) => index).join();
    if (last?.key !== key) last = { key, fits: fitOutpatients(outpatients) };

    const fits = last.fits.map(({ named, fit: outpatient }, label) => {
      const spec = labels[label]![1];
      const start = inStays(spec, named?.weights ?? expectedWeights(spec));
      const stay = fitSigns(x, labelled(stays, label), label, STAY_SIGNS, start, recipe.penalties.stay);
      // A setting with no labels borrows the other's model.
      const either = outpatient ?? stay ?? { intercept: 0, weights: start };
      return joined(either, stay ?? either);
    });
    const forests = last.fits.map(({ trees }) => trees);
    return {
      columns,
      weights: linearWeights(fits, columns.length),
      ...(isBoosted && { boosted: { kind: 'trees', columns: columns.length, forests } }),
    };
  };
}

const labelled = (rows: readonly Row[], label: number): Row[] =>
  rows.filter(({ example }) => example.truth[label] !== undefined);
const truthOf = (rows: readonly Row[], label: number): Uint8Array =>
  Uint8Array.from(rows, ({ example }) => Number(example.truth[label]));

function checkNames(code: string, { features, stay }: AuditLabel): void {
  const unknown = Object.keys({ ...features, ...stay }).find(
    (start) => !CLINICAL_FEATURE_NAMES.some((name) => name.startsWith(start)),
  );
  if (unknown === undefined) return;
  throw new ForechartError(
    'invalid-config',
    `The recipe's ${code} reads "${unknown}", and no feature's name begins so`,
  );
}

function byName<T>(byStart: Readonly<Record<string, T>>, sign: number): T | undefined {
  return Object.entries(byStart).find(([start]) => CLINICAL_FEATURE_NAMES[sign]!.startsWith(start))?.[1];
}

function signWeights(weightOf: (sign: number) => number | null | undefined): SignWeights {
  return new Map(
    CLINICAL_FEATURE_NAMES.flatMap((_, sign) => {
      const weight = weightOf(sign);
      return typeof weight === 'number' ? [[sign, weight] as const] : [];
    }),
  );
}

/** A few hundred stays would find patterns in anything, so a label reads only the features that its recipe names. */
function expectedWeights({ features = { '': 0 } }: AuditLabel): SignWeights {
  return signWeights((sign) => byName(features, sign));
}

function inStays({ stay = {} }: AuditLabel, outpatient: SignWeights): SignWeights {
  return signWeights((sign) => {
    const own = byName(stay, sign);
    return own === undefined ? outpatient.get(sign) : own;
  });
}

/** `offset` is the column of the first sign. There is no fit without both classes. */
function fitSigns(
  x: SparseMatrix,
  rows: readonly Row[],
  label: number,
  offset: number,
  start: SignWeights,
  penalty: number,
): SignFit | undefined {
  const y = truthOf(rows, label);
  if (!hasBothClasses(y)) return undefined;
  const signs = [...start.keys()];
  const { intercept, weights } = fitLogistic(
    {
      x: submatrix(
        x,
        rows.map(({ index }) => index),
        signs.map((sign) => offset + sign),
      ),
      y,
      weights: Float64Array.from(rows, ({ weight }) => weight),
    },
    { penalties: signs.map(() => penalty), priorMeans: [...start.values()], coupledColumns: signs.length },
  );
  return { intercept, weights: new Map(signs.map((sign, i) => [sign, weights[i]!])) };
}

function joined(outpatient: SignFit, stay: SignFit): SparseFit {
  return {
    intercept: outpatient.intercept,
    indices: [
      ...outpatient.weights.keys(),
      STAY_INTERCEPT,
      ...[...stay.weights.keys()].map((sign) => STAY_SIGNS + sign),
    ],
    values: [...outpatient.weights.values(), stay.intercept - outpatient.intercept, ...stay.weights.values()],
  };
}

/** Trees for what the signs miss, over every sign, test and drug. */
function correction(all: SparseMatrix, rows: readonly Row[], label: number, fit: SignFit, recipe: AuditRecipe): Tree[] {
  const x = stackRows(rows.length, all.columns, (row) => rowOf(all, rows[row]!.index));
  const signs = createPredictor(linearWeights([joined(fit, fit)], x.columns), new Float64Array(x.columns));
  const offsets = Float64Array.from(rows, (_, row) => signs.margins(rowOf(x, row))[0]!);
  const settings = {
    ...recipe.boosted,
    minLeafWeight: MIN_LEAF_WEIGHT,
    patience: recipe.boosted.trees,
    seed: recipe.seed + label,
  };
  return fitBoosted({ x, y: truthOf(rows, label), offsets }, undefined, settings);
}
