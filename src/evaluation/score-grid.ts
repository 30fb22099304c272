// A model's scores beside what happened, as rows × labels in six bytes a cell. It is all that an evaluation keeps of a chart.

import type { NextVisitExample } from '../tasks/next-visit.js';
import type { Cases } from './metrics.js';

export type Visited = Pick<NextVisitExample, 'positives' | 'earlier'>;

/** "New" is a category that the person never had on an earlier day. */
export type Occurrence = 'all' | 'new' | 'recurring';

export interface ScoreGrid {
  readonly labels: number;
  /** The bits below, and above them a count that a baseline ranks by. */
  readonly cells: Uint16Array;
  readonly scores: Float32Array;
}

export const OCCURRED = 1;
/** The person had it before. */
export const SEEN = 2;
/** The stratum that it is calibrated in: it is within the lookback, or the visit is a stay. */
export const STRATUM = 4;
/** The row has no truth for this label. */
export const UNKNOWN = 8;
/** The visit has enough of what an audit's label reads; or an onset came within days. */
export const MARKED = 16;
const COUNT_SHIFT = 5;

export const withCount = (bits: number, count: number): number =>
  bits | (Math.min(count, 0xffff >> COUNT_SHIFT) << COUNT_SHIFT);
export const countIn = (cell: number): number => cell >> COUNT_SHIFT;
export const truthBits = (truth: boolean | undefined): number => (truth === undefined ? UNKNOWN : Number(truth));

export const rowCount = ({ cells, labels }: ScoreGrid): number => (labels > 0 ? cells.length / labels : 0);

/** A visit's cells. Each count is the baseline's: a point for each earlier day with the label, and two more for the last. */
export function visitCells({ positives, earlier }: Visited, labels: number): Uint16Array {
  const cells = new Uint16Array(labels);
  const add = (label: number, points: number): number =>
    (cells[label] = withCount(SEEN, countIn(cells[label]!) + points));
  const days = earlier();
  for (const day of days) for (const label of day) add(label, 1);
  for (const label of days.at(-1) ?? []) add(label, 2);
  for (const label of positives) cells[label]! |= OCCURRED;
  return cells;
}

/** One row's scores, the labels that came, and which labels are new. */
export function rowOf(
  { scores, cells, labels }: ScoreGrid,
  row: number,
): { scores: Float32Array; positives: number[]; isNew: (label: number) => boolean } {
  const start = row * labels;
  const positives: number[] = [];
  for (let label = 0; label < labels; label++) if (cells[start + label]! & OCCURRED) positives.push(label);
  return {
    scores: scores.subarray(start, start + labels),
    positives,
    isNew: (label) => !(cells[start + label]! & SEEN),
  };
}

/** Each label's scores in these rows, in turn. They share one buffer, so each is good only until the next. */
export function* casesByLabel(
  { scores, cells, labels }: ScoreGrid,
  rows: ArrayLike<number>,
  occurrence: Occurrence,
): Generator<Cases> {
  const unwanted = { all: -1, new: SEEN, recurring: 0 }[occurrence];
  const buffer = new Float32Array(rows.length);
  const casesOf = (label: number): Cases => {
    let front = 0;
    let back = rows.length;
    for (let i = 0; i < rows.length; i++) {
      const cell = rows[i]! * labels + label;
      if ((cells[cell]! & SEEN) !== unwanted) buffer[cells[cell]! & OCCURRED ? front++ : --back] = scores[cell]!;
    }
    return { positives: buffer.subarray(0, front), negatives: buffer.subarray(back) };
  };
  for (let label = 0; label < labels; label++) yield casesOf(label);
}

export const allRows = (grid: ScoreGrid): Uint32Array => new Uint32Array(rowCount(grid)).map((_, row) => row);

/** In order, the cells that have a truth and whose `mask` bits are `bits`: of one label, or of all. */
export function cellsWhere({ cells, labels }: ScoreGrid, label?: number, mask = 0, bits = 0): Uint32Array {
  const [first, step] = label === undefined ? [0, 1] : [label, labels];
  const found = new Uint32Array(Math.ceil(cells.length / step));
  let count = 0;
  for (let cell = first; cell < cells.length; cell += step)
    if ((cells[cell]! & (mask | UNKNOWN)) === bits) found[count++] = cell;
  return count < found.length / 2 ? found.slice(0, count) : found.subarray(0, count);
}

/** The scores of these cells, apart by their truth. */
export function outcomesAt(
  { cells, scores }: ScoreGrid,
  some: Iterable<number>,
  scoreOf: (cell: number) => number = (cell) => scores[cell]!,
): { positives: number[]; negatives: number[] } {
  const [positives, negatives]: [number[], number[]] = [[], []];
  for (const cell of some) (cells[cell]! & OCCURRED ? positives : negatives).push(scoreOf(cell));
  return { positives, negatives };
}
