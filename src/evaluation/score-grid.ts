// Next-visit scores beside what happened, as rows × labels in five bytes a cell.

import type { NextVisitExample } from '../tasks/next-visit.js';
import type { Cases } from './metrics.js';

export type Visited = Pick<NextVisitExample, 'positives' | 'earlier'>;

/** "New" is a category that the person never had on an earlier day. */
export type Occurrence = 'all' | 'new' | 'recurring';

export interface Truth {
  readonly examples: readonly Visited[];
  readonly labels: number;
  /** rows × labels: `OCCURRED` and `SEEN` bits. */
  readonly cells: Uint8Array;
}

export interface ScoreGrid extends Truth {
  /** rows × labels. */
  readonly scores: Float32Array;
}

const OCCURRED = 1;
const SEEN = 2;

export function truthOf(examples: readonly Visited[], labels: number): Truth {
  const cells = new Uint8Array(examples.length * labels);
  examples.forEach((example, row) => {
    for (const day of example.earlier()) for (const label of day) cells[row * labels + label] = SEEN;
    for (const label of example.positives) cells[row * labels + label]! |= OCCURRED;
  });
  return { examples, labels, cells };
}

/** One row's scores, and which of its labels are new. */
export function rowOf(
  { scores, cells, labels }: ScoreGrid,
  row: number,
): { scores: Float32Array; isNew: (label: number) => boolean } {
  const start = row * labels;
  return { scores: scores.subarray(start, start + labels), isNew: (label) => !(cells[start + label]! & SEEN) };
}

/** Each label's scores in these rows, in turn. They share one buffer, so each is good only until the next. */
export function* casesByLabel(
  { scores, cells, labels }: ScoreGrid,
  rows: readonly number[],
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
