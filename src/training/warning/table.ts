// A cohort's rows as a table, with a pair of columns for each feature that varies.

import type { Extent } from '../../features/feature.js';
import { type Attribute, type Declared, type TemporalFeature, withFeatures } from '../../features/temporal/declared.js';
import { type Library, PLACEHOLDER } from '../../features/temporal/library.js';
import { COLUMNS_PER_FEATURE, encodeValues, fitScale, type Scale } from '../../features/temporal/scales.js';
import type { Surroundings } from '../../features/temporal/series.js';
import { featureReader } from '../../features/temporal/values.js';
import { rowOf, type SparseMatrix, stackRows, submatrix, transpose, withDense } from '../../learners/sparse.js';
import { ForechartError } from '../../platform/errors.js';
import { extentReader } from '../../scoring/warning/scorer.js';
import type { Row } from '../../tasks/labels.js';
import type { Example } from '../../tasks/task.js';
import { loadTerminology } from '../../terminology/terminology.js';
import { bareCode, categoryOf, compareText, knownAt } from '../../timeline/timeline.js';
import { countPeople } from '../design.js';

export type Labelled = Example & Row;

export interface Problem {
  readonly x: SparseMatrix;
  readonly y: Uint8Array;
}

export interface Table extends Problem {
  readonly declared: Declared;
  readonly scales: readonly Scale[];
  /** The rows of people outside the cohort, if the recipe borrows them. */
  readonly outsiders?: Problem;
  /** After the first `evenRows` come cases that were drawn for being so, and that raise the odds by this factor. */
  readonly enriched?: { readonly evenRows: number; readonly odds: number };
  /** A feature's value in each row, before scaling. */
  valuesOf(this: void, feature: TemporalFeature): Float32Array;
}

export const indexesTo = (length: number): number[] => Array.from({ length }, (_, index) => index);

/** The library's features, and one for each code of its `everyCode` that enough people have. */
export function expandLibrary(library: Library, examples: readonly Labelled[], minPeople: number): Declared {
  const terminology = loadTerminology();
  const attributes: Record<string, Attribute> = { ...library.attributes };
  const features = new Map(library.features.map((feature) => [feature.name, feature]));
  for (const { kind, name, group, ...window } of library.everyCode) {
    const people = countPeople(examples, (row) =>
      knownAt(examples[row]!.timeline, examples[row]!.at)
        .filter((event) => event.kind === kind)
        .map(({ code }) => (kind === 'diagnosis' ? `ICD10CM/${categoryOf(code)}` : code)),
    );
    for (const token of [...people.keys()].filter((code) => people.get(code)! >= minPeople).sort(compareText)) {
      const title = terminology.title(token) ?? token;
      const own = kind === 'drug' ? title : `${title.slice(0, 200)} (${bareCode(token)})`;
      attributes[token] ??= { name: own, group, codes: [token], ...(kind === 'drug' && { homeDrugs: true }) };
      const feature = { name: name.replace(PLACEHOLDER, () => own), of: token, measure: 'any', ...window } as const;
      if (!features.has(feature.name)) features.set(feature.name, feature);
    }
  }
  return { attributes, features: [...features.values()] };
}

const labelsOf = (examples: readonly Labelled[]): Uint8Array =>
  Uint8Array.from(examples, ({ occurred }) => Number(occurred));

/** `extents` are the rows' measures for the range check. */
export function buildTable(
  all: Declared,
  { examples, outsiders }: { examples: readonly Labelled[]; outsiders: readonly Labelled[] },
  surroundings: Surroundings,
  minRows: number,
): { table: Table; extents: Extent[] } {
  const [read, extentOf] = [featureReader(all, surroundings), extentReader(all)];
  const extents: Extent[] = [];
  const raw = stackRows(examples.length, all.features.length, (row) => {
    const { timeline, at } = examples[row]!;
    const { values } = read(timeline, at);
    extents.push(extentOf(timeline, at, values));
    const indices = indexesTo(values.length).filter((feature) => values[feature] !== 0);
    return { indices, values: indices.map((feature) => values[feature]!) };
  });
  const byFeature = transpose(raw);
  const columnOf = (feature: number): Float32Array =>
    withDense(rowOf(byFeature, feature), new Float32Array(raw.rows), (values) => values.slice());

  const kept = all.features.flatMap((feature, index) => {
    const known = columnOf(index).filter((value) => !Number.isNaN(value));
    const scale = known.length >= minRows ? fitScale(known) : undefined;
    return scale && (scale.knots.length > 1 || raw.rows - known.length >= minRows) ? { feature, index, scale } : [];
  });
  if (kept.length === 0) throw new ForechartError('cannot-train', "None of the task's features varies in this cohort");

  const declared = withFeatures(
    all,
    kept.map(({ feature }) => feature),
  );
  const scales = kept.map(({ scale }) => scale);
  const indexes = new Map(kept.map(({ feature, index }) => [feature, index]));
  const columns = COLUMNS_PER_FEATURE * kept.length;
  const scratch = new Float32Array(raw.columns);
  const readKept = featureReader(declared, surroundings);
  const table = {
    declared,
    scales,
    x: stackRows(raw.rows, columns, (row) =>
      withDense(rowOf(raw, row), scratch, (values) =>
        encodeValues(
          kept.map(({ index }) => values[index]!),
          scales,
        ),
      ),
    ),
    y: labelsOf(examples),
    valuesOf: (feature: TemporalFeature) => columnOf(indexes.get(feature)!),
    ...(outsiders.length > 0 && {
      outsiders: {
        x: stackRows(outsiders.length, columns, (row) =>
          encodeValues(readKept(outsiders[row]!.timeline, outsiders[row]!.at).values, scales),
        ),
        y: labelsOf(outsiders),
      },
    }),
  };
  return { table, extents };
}

export function rowsOf({ x, y }: Problem, rows: readonly number[], columns = indexesTo(x.columns)): Problem {
  return { x: submatrix(x, rows, columns), y: Uint8Array.from(rows, (row) => y[row]!) };
}

export const columnsOf = (features: readonly number[]): number[] =>
  features.flatMap((feature) => indexesTo(COLUMNS_PER_FEATURE).map((part) => COLUMNS_PER_FEATURE * feature + part));

/** The table of just these features. */
export function narrowed(table: Table, wanted: readonly TemporalFeature[]): Table {
  const isWanted = new Set(wanted);
  const { features } = table.declared;
  const kept = indexesTo(features.length).filter((index) => isWanted.has(features[index]!));
  const narrow = (problem: Problem): Problem => rowsOf(problem, indexesTo(problem.y.length), columnsOf(kept));
  return {
    ...table,
    ...narrow(table),
    declared: withFeatures(
      table.declared,
      kept.map((index) => features[index]!),
    ),
    scales: kept.map((index) => table.scales[index]!),
    outsiders: table.outsiders && narrow(table.outsiders),
  };
}
