import type { StoredColumn } from '../bundle/format.js';
import type { Feature } from '../features/feature.js';
import { type Column, createEncoder } from '../features/vocabulary.js';
import { columnMeans, type SparseMatrix, stackRows } from '../learners/sparse.js';
import type { Example } from '../tasks/task.js';
import { compareText, type EventKind } from '../timeline/timeline.js';

export interface DesignColumn extends Column {
  /** The kind of event that it is made from, if any. */
  readonly kind?: EventKind;
}

/** Training examples as a matrix, with the vocabulary that was learnt from them. */
export interface Design {
  readonly columns: readonly DesignColumn[];
  readonly x: SparseMatrix;
}

export interface DesignOptions<T> {
  view(example: T): { readonly features: readonly Feature[] };
  isWanted(column: DesignColumn): boolean;
  /** A feature that fewer people have is left out: it teaches little, and could point to a person. */
  readonly minPeople: number;
}

interface Tally {
  readonly column: DesignColumn;
  people: number;
  lastPerson?: string;
  count: number;
  sum: number;
  squares: number;
}

/** A person's examples must come together. */
export function buildDesign<T extends Example>(examples: readonly T[], options: DesignOptions<T>): Design {
  const columns = learnColumns(examples, options);
  const encoder = createEncoder(columns);
  const x = stackRows(examples.length, columns.length, (row) => encoder.encode(options.view(examples[row]!).features));
  return { columns, x };
}

export function learnColumns<T extends Example>(examples: readonly T[], options: DesignOptions<T>): DesignColumn[] {
  const tallies = new Map<string, Map<string | undefined, Tally>>();
  for (const example of examples) {
    let name, aspects;
    for (const feature of options.view(example).features) {
      if (feature.name !== name) aspects = tallies.get((name = feature.name));
      if (!aspects) tallies.set(feature.name, (aspects = new Map<string | undefined, Tally>()));
      let tally = aspects.get(feature.aspect);
      if (!tally) aspects.set(feature.aspect, (tally = emptyTally(feature)));
      if (tally.lastPerson !== example.timeline.patientId) tally.people++;
      tally.lastPerson = example.timeline.patientId;
      tally.count++;
      tally.sum += feature.value;
      tally.squares += feature.value ** 2;
    }
  }
  return [...tallies]
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([, aspects]) => [...aspects.values()])
    .filter(({ column, people }) => people >= options.minPeople && options.isWanted(column))
    .map(({ column, count, sum, squares }) => {
      if (column.aspect !== 'value') return column;
      const deviation = Math.sqrt(Math.max(0, squares / count - (sum / count) ** 2));
      return { ...column, standard: [rounded(sum / count), rounded(deviation) || 1] };
    });
}

/** The columns as a bundle keeps them, with the means of `x` as the background of explanations. */
export function storedColumns(columns: readonly Column[], x: SparseMatrix): StoredColumn[] {
  const means = columnMeans(x);
  return columns.map(({ name, aspect, standard }, j) => ({
    name,
    aspect,
    standard,
    background: Number(means[j]!.toPrecision(4)),
  }));
}

/** How many people have each key. A person's rows come together. */
export function countPeople(
  examples: readonly Example[],
  keysOf: (row: number) => Iterable<string>,
): Map<string, number> {
  const counts = new Map<string, number>();
  const lastPerson = new Map<string, string>();
  examples.forEach(({ timeline: { patientId } }, row) => {
    for (const key of keysOf(row)) {
      if (lastPerson.get(key) !== patientId) counts.set(key, (counts.get(key) ?? 0) + 1);
      lastPerson.set(key, patientId);
    }
  });
  return counts;
}

function emptyTally({ name, aspect, events }: Feature): Tally {
  return { column: { name, aspect, kind: events[0]?.kind }, people: 0, count: 0, sum: 0, squares: 0 };
}

/** To the digits that single precision keeps, so that a bundle's JSON is no longer than it need be. */
export function rounded(value: number): number {
  return Number(value.toPrecision(7));
}
