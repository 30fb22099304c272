// A cohort as discovery takes it: its rows, their grids, and their values at the time of the prediction.

import { type Attribute, hasValues, type TemporalFeature, withFeatures } from '../../features/temporal/declared.js';
import { COLUMNS_PER_FEATURE, encodeValues, fitScale } from '../../features/temporal/scales.js';
import type { Surroundings } from '../../features/temporal/series.js';
import { featureReader } from '../../features/temporal/values.js';
import type { Instance } from '../../learners/mclstm/model.js';
import { sample, seededRandom } from '../../learners/random.js';
import { type SparseMatrix, rowOf, stackRows, withDense } from '../../learners/sparse.js';
import { ForechartError } from '../../platform/errors.js';
import type { Cohort } from '../../sources/population/cohort.js';
import type { WarningExample } from '../../tasks/warning/examples.js';
import type { Timeline } from '../../timeline/timeline.js';
import { splitPeople } from '../splits.js';
import type { WarningRecipe } from '../warning/recipe.js';
import { durationOf, encodeGrid, type Grid, isCommon, KINDS, readGrid } from './grid.js';

/** Of each class, in `train` and in `tuning`. */
const MIN_ROWS = 10;

export type Split = 'train' | 'tuning' | 'heldOut';

export interface Study {
  /** The training rows come first, so their indexes are the same here and in `splits.train`. */
  readonly examples: readonly WarningExample[];
  readonly splits: Readonly<Record<Split, readonly number[]>>;
  readonly attributes: Readonly<Record<string, Attribute>>;
  readonly surroundings: Surroundings;
  /** One for each of the network's streams. */
  readonly grids: readonly Grid[];
  readonly instances: readonly Instance[];
  /** The names of the attributes that too few training rows have. */
  readonly rare: readonly string[];
  /** The facts, then each attribute's last result in the window, or whether the event is in it. */
  readonly lastValues: SparseMatrix;
  readonly notes: readonly string[];
}

/** By feature, its value in each of these rows. */
export function measure(
  features: readonly TemporalFeature[],
  examples: readonly WarningExample[],
  { attributes, surroundings }: Pick<Study, 'attributes' | 'surroundings'>,
): Float32Array[] {
  const read = featureReader(withFeatures({ attributes, features }, features), surroundings);
  const columns = features.map(() => new Float32Array(examples.length));
  examples.forEach(({ timeline, at }, row) =>
    read(timeline, at).values.forEach((value, feature) => (columns[feature]![row] = value)),
  );
  return columns;
}

/** On the final model's scales. A column that no training row knows is left out. */
function scaled(all: readonly Float32Array[], rows: number, trainRows: number): SparseMatrix {
  const columns = all.flatMap((values) => {
    const known = values.subarray(0, trainRows).filter((value) => !Number.isNaN(value));
    return known.length > 0 ? { values, scale: fitScale(known) } : [];
  });
  const scales = columns.map(({ scale }) => scale);
  return stackRows(rows, COLUMNS_PER_FEATURE * columns.length, (row) =>
    encodeValues(
      columns.map(({ values }) => values[row]!),
      scales,
    ),
  );
}

export function prepareStudy(
  cohort: Cohort,
  all: readonly WarningExample[],
  { library: { attributes }, discovery, seed, minPeoplePerFeature }: WarningRecipe,
  surroundings: Surroundings,
): Study {
  const { people, notes } = splitPeople([cohort], seed);
  const examples: WarningExample[] = [];
  function take(name: string, timelines: readonly Timeline[] = []): number[] {
    const wanted = new Set(timelines);
    const own = all.filter(({ timeline }) => wanted.has(timeline));
    const rows = sample(own, discovery.maxRows, seededRandom(seed));
    if (rows.length < own.length) notes.push(`Of the ${own.length} rows of ${name}, ${rows.length} were drawn.`);
    const outcomes = rows.filter(({ occurred }) => occurred).length;
    if (name !== 'held_out' && Math.min(outcomes, rows.length - outcomes) < MIN_ROWS) {
      const counts = `${name} has ${outcomes} with it and ${rows.length - outcomes} without`;
      throw new ForechartError(
        'cannot-train',
        `Discovery needs ${MIN_ROWS} rows with the outcome and as many without: ${counts}`,
      );
    }
    return rows.map((row) => examples.push(row) - 1);
  }
  const splits = {
    train: take('train', people.train),
    tuning: take('tuning', people.tuning),
    heldOut: take('held_out', cohort.splits.get('held_out')),
  };
  const trainRows = splits.train.length;

  const rare: string[] = [];
  const grids = KINDS.flatMap((kind) => {
    const grid = readGrid(kind, discovery[kind], attributes, examples, surroundings);
    const tracks = grid.tracks.filter((track) => isCommon(track, grid, trainRows, minPeoplePerFeature));
    rare.push(...grid.tracks.filter((track) => !tracks.includes(track)).map(({ attribute }) => attribute.name));
    return tracks.length > 0 ? { ...grid, tracks } : [];
  });
  if (grids.length === 0) {
    throw new ForechartError(
      'cannot-train',
      `None of the task's longitudinal attributes is in the window of ${minPeoplePerFeature} training rows. ` +
        'Declare attributes that this cohort has, or set a longer discovery.patient.window',
    );
  }

  const columnsOf = (features: TemporalFeature[]): Float32Array[] =>
    measure(features, examples, { attributes, surroundings });
  const facts = columnsOf(
    Object.entries(attributes).flatMap(([of, { name, fact }]) => (fact ? { name, of, measure: 'last' } : [])),
  );
  const latest = columnsOf(
    grids.flatMap((grid) =>
      grid.tracks.map(({ key, attribute }) => ({
        name: attribute.name,
        of: key,
        measure: hasValues(attribute) ? 'last' : 'any',
        last: durationOf(grid, grid.steps),
      })),
    ),
  );
  const statics = scaled(facts, examples.length, trainRows);
  const encoded = grids.map((grid) => encodeGrid(grid, trainRows));
  const instances = examples.map(({ occurred }, row) => ({
    series: encoded.map((rows) => rows[row]!),
    statics: withDense(rowOf(statics, row), new Float32Array(statics.columns), (values) => values.slice()),
    occurred,
  }));
  const lastValues = scaled([...facts, ...latest], examples.length, trainRows);
  return { examples, splits, attributes, surroundings, grids, instances, rare, lastValues, notes };
}

export const rateOf = ({ examples }: Study, rows: readonly number[]): number =>
  rows.filter((row) => examples[row]!.occurred).length / rows.length;
