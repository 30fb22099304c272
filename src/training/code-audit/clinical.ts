// Logistic regression over clinical signs. Outpatient visits, which are many, move the recipe's expected weights.
// Stays, which are few, start from the result and move it a little more.

import { CLINICAL_FEATURE_NAMES } from '../../features/stay/clinical.js';
import { STAY_PREFIX } from '../../features/stay/features.js';
import { viewStay } from '../../features/view.js';
import { createEncoder } from '../../features/vocabulary.js';
import { fitBoosted } from '../../learners/boosting.js';
import { fitLogistic } from '../../learners/logistic.js';
import { rowOf, type SparseMatrix, stackRows, submatrix } from '../../learners/sparse.js';
import { LEAF, packTree, type Tree } from '../../learners/tree.js';
import { ForechartError } from '../../platform/errors.js';
import { type AuditExample, hiding } from '../../tasks/code-audit.js';
import { type Design, learnColumns } from '../design.js';
import { hasBothClasses, isStay, type Learner, linearWeights, type SparseFit } from './learner.js';
import type { AuditLabel, AuditRecipe } from './recipe.js';

const SIGNS = CLINICAL_FEATURE_NAMES.length;
/** The columns are the signs, the stays' intercept, the signs in a stay, and then any tests and drugs for the blend. */
const [STAY_INTERCEPT, STAY_SIGNS, TOKENS] = [SIGNS, SIGNS + 1, 2 * SIGNS + 1];
const MIN_PEOPLE_PER_TOKEN = 15;
const MIN_LEAF_WEIGHT = 1;
const BLEND_PENALTIES = { sign: 4, test: 200, drug: 10 };
const NO_TREE = packTree([{ column: LEAF, threshold: 0, left: 0, right: 0, value: 0, cover: 1 }]);

/** An example as it is or with a part hidden, and its place in the matrix. */
interface Row {
  readonly index: number;
  readonly example: AuditExample;
  readonly weight: number;
}

/** By sign, or by column. One that is not there is not read. */
type WeightMap = ReadonlyMap<number, number>;
interface Fit {
  readonly intercept: number;
  readonly weights: WeightMap;
}
interface Blend extends Fit {
  readonly trees: readonly Tree[];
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

  function fitOutpatients(rows: readonly Row[]): { named?: Fit; blend?: Blend }[] {
    return labels.map(([, spec], label) => {
      const own = labelled(rows, label);
      const named = fitWeights(x, own, label, 0, expectedWeights(spec), () => recipe.penalties.shared);
      return { named, blend: named && isBoosted ? fitBlend({ x, columns }, own, label, named, recipe) : undefined };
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

    const fits = last.fits.map(({ named, blend }, label) => {
      const spec = labels[label]![1];
      const start = inStays(spec, named?.weights ?? expectedWeights(spec));
      const stay = fitWeights(x, labelled(stays, label), label, STAY_SIGNS, start, () => recipe.penalties.stay);
      // A setting with no labels borrows the other's model.
      const either = named ?? stay ?? { intercept: 0, weights: start };
      return joined(blend ?? either, stay ?? either);
    });
    const forests = last.fits.map(({ blend }) => blend?.trees ?? [NO_TREE]);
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

function signWeights(weightOf: (sign: number) => number | null | undefined): WeightMap {
  return new Map(
    CLINICAL_FEATURE_NAMES.flatMap((_, sign) => {
      const weight = weightOf(sign);
      return typeof weight === 'number' ? [[sign, weight] as const] : [];
    }),
  );
}

/** A few hundred stays would find patterns in anything, so a label reads only the features that its recipe names. */
function expectedWeights({ features = { '': 0 } }: AuditLabel): WeightMap {
  return signWeights((sign) => byName(features, sign));
}

function inStays({ stay = {} }: AuditLabel, outpatient: WeightMap): WeightMap {
  return signWeights((sign) => {
    const own = byName(stay, sign);
    return own === undefined ? outpatient.get(sign) : own;
  });
}

/** `offset` is added to each of `start`'s keys to give its column. There is no fit without both classes. */
function fitWeights(
  x: SparseMatrix,
  rows: readonly Row[],
  label: number,
  offset: number,
  start: WeightMap,
  penaltyOf: (key: number) => number,
): Fit | undefined {
  const y = truthOf(rows, label);
  if (!hasBothClasses(y)) return undefined;
  const keys = [...start.keys()];
  const { intercept, weights } = fitLogistic(
    {
      x: submatrix(
        x,
        rows.map(({ index }) => index),
        keys.map((key) => offset + key),
      ),
      y,
      weights: Float64Array.from(rows, ({ weight }) => weight),
    },
    { penalties: keys.map(penaltyOf), priorMeans: [...start.values()], coupledColumns: Math.min(keys.length, SIGNS) },
  );
  return { intercept, weights: new Map(keys.map((key, i) => [key, weights[i]!])) };
}

function joined(outpatient: Fit, stay: Fit): SparseFit {
  const entries = [
    ...outpatient.weights,
    [STAY_INTERCEPT, stay.intercept - outpatient.intercept] as const,
    ...[...stay.weights].map(([sign, weight]) => [STAY_SIGNS + sign, weight] as const),
  ].sort(([a], [b]) => a - b);
  return {
    intercept: outpatient.intercept,
    indices: entries.map(([column]) => column),
    values: entries.map(([, weight]) => weight),
  };
}

/** The mean of a logistic regression and of boosted trees, each over every sign, test and drug. Both come halved. */
function fitBlend(
  { x: all, columns }: Design,
  rows: readonly Row[],
  label: number,
  named: Fit,
  recipe: AuditRecipe,
): Blend {
  const wanted = [...columns.keys()].filter((column) => column < SIGNS || column >= TOKENS);
  const start = new Map(wanted.map((column) => [column, named.weights.get(column) ?? 0]));
  const { intercept, weights } = fitWeights(all, rows, label, 0, start, (column) =>
    column < SIGNS ? BLEND_PENALTIES.sign : columns[column]!.aspect ? BLEND_PENALTIES.test : BLEND_PENALTIES.drug,
  )!;
  const x = stackRows(rows.length, all.columns, (row) => rowOf(all, rows[row]!.index));
  const settings = { ...recipe.boosted, minLeafWeight: MIN_LEAF_WEIGHT, patience: recipe.boosted.trees };
  const trees = fitBoosted({ x, y: truthOf(rows, label) }, undefined, { ...settings, seed: recipe.seed + label });
  // The trees know nothing of a sign that no visit had, so it keeps its whole expected weight.
  const seen = new Set(x.indices);
  return {
    intercept: intercept / 2,
    weights: new Map([...weights].map(([column, weight]) => [column, seen.has(column) ? weight / 2 : weight])),
    trees: trees.map((tree) => ({ ...tree, value: tree.value.map((value) => value / 2) })),
  };
}
