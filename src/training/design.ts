import type { Extent, Feature } from '../features/feature.js';
import type { ChartView } from '../features/view.js';
import { type Column, createEncoder } from '../features/vocabulary.js';
import { type SparseMatrix, stackRows } from '../learners/sparse.js';
import type { Example } from '../tasks/task.js';
import { compareText, type EventKind, type Timeline } from '../timeline/timeline.js';

export interface DesignColumn extends Column {
  /** The kind of event that it is made from, if any. */
  readonly kind?: EventKind;
}

/** Training examples as a matrix, with the vocabulary that was learnt from them. */
export interface Design {
  readonly columns: readonly DesignColumn[];
  readonly x: SparseMatrix;
  readonly extents: readonly Extent[];
}

export interface DesignOptions {
  view(example: Example): Pick<ChartView, 'features' | 'extent'>;
  isWanted(column: DesignColumn): boolean;
  /** A feature that fewer people have is left out: it teaches little, and could point to a person. */
  readonly minPeople: number;
}

interface Tally {
  readonly column: DesignColumn;
  people: number;
  lastPerson?: Timeline;
  count: number;
  sum: number;
  squares: number;
}

/** A person's examples must come together. */
export function buildDesign(examples: readonly Example[], options: DesignOptions): Design {
  const columns = learnColumns(examples, options);
  const encoder = createEncoder(columns);
  const extents: Extent[] = [];
  const x = stackRows(examples.length, columns.length, (row) => {
    const { features, extent } = options.view(examples[row]!);
    extents.push(extent);
    return encoder.encode(features);
  });
  return { columns, x, extents };
}

function learnColumns(examples: readonly Example[], options: DesignOptions): DesignColumn[] {
  const tallies = new Map<string, Map<string | undefined, Tally>>();
  for (const example of examples) {
    let name, aspects;
    for (const feature of options.view(example).features) {
      if (feature.name !== name) aspects = tallies.get((name = feature.name));
      if (!aspects) tallies.set(feature.name, (aspects = new Map<string | undefined, Tally>()));
      let tally = aspects.get(feature.aspect);
      if (!tally) aspects.set(feature.aspect, (tally = emptyTally(feature)));
      if (tally.lastPerson !== example.timeline) tally.people++;
      tally.lastPerson = example.timeline;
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

function emptyTally({ name, aspect, events }: Feature): Tally {
  return { column: { name, aspect, kind: events[0]?.kind }, people: 0, count: 0, sum: 0, squares: 0 };
}

/** To the digits that single precision keeps, so that a bundle's JSON is no longer than it need be. */
export function rounded(value: number): number {
  return Number(value.toPrecision(7));
}
