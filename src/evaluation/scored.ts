// One pass over a sample: each chart is scored, leaves a row of numbers, and is let go.

import { seededRandom } from '../learners/random.js';
import { scoreEach } from '../scoring/batch.js';
import type { Model, Scores } from '../scoring/model.js';
import type { Example } from '../tasks/task.js';
import { ageInYears, type Timeline } from '../timeline/timeline.js';
import { addProfile, type Histograms, profileOf } from './drift.js';
import type { Chosen, Sample } from './sample.js';
import type { ScoreGrid } from './score-grid.js';
import { type Grouping, OF_PEOPLE, type Partition } from './subgroups.js';

/** A typed array that grows. */
export class Column<T extends Float32Array | Uint32Array | Uint16Array> {
  #values: T;
  #length = 0;

  constructor(private readonly type: new (length: number) => T) {
    this.#values = new type(1024);
  }

  push(value: number): void {
    if (this.#length === this.#values.length) {
      const larger = new this.type(Math.ceil(1.5 * this.#length));
      larger.set(this.#values);
      this.#values = larger;
    }
    this.#values[this.#length++] = value;
  }

  get values(): T {
    return this.#values.subarray(0, this.#length) as T;
  }
}

/** An even sample of people from a stream, with one of the things that were offered of each (Vitter's algorithm R). */
export class Reservoir<T extends { readonly timeline: Timeline }> {
  readonly items: T[] = [];
  /** How many were offered. */
  people = 0;
  readonly #random = seededRandom(1);
  #last: { timeline: Timeline; slot: number; offers: number } | undefined;

  constructor(private readonly size: number) {}

  /** A person's offers must come together. */
  offer(item: T): void {
    if (this.#last?.timeline !== item.timeline) {
      const slot = this.people++ < this.size ? this.people - 1 : Math.floor(this.#random() * this.people);
      this.#last = { timeline: item.timeline, slot, offers: 0 };
    }
    if (this.#last.slot < this.size && this.#random() * ++this.#last.offers < 1) this.items[this.#last.slot] = item;
  }
}

/** A grid, and what reports need to know of each row. A person's rows are together. */
export interface Scored extends ScoreGrid {
  readonly people: number;
  /** By row. People are numbered from 0, and an unknown age is NaN. */
  readonly person: Uint32Array;
  readonly age: Float32Array;
  /** Of rows. */
  readonly partitions: readonly Partition[];
  /** The first and last time that was predicted at. */
  readonly span: readonly [number, number];
  readonly outOfRange: number;
  /** What the charts were like, for a server to measure drift against. */
  readonly reference: Histograms;
}

export interface Recorder<E> {
  add(example: E, scores: Pick<Scores, 'probabilities' | 'outOfRange'>, cellOf: (label: number) => number): void;
  done(): Scored;
}

/** It keeps `labels` of the probabilities, from `first` on. */
export function recorder<E extends Example>(
  { labels, first = 0, lookbackDays = {} }: { labels: number; first?: number; lookbackDays?: Model['lookbackDays'] },
  more: readonly Grouping<E>[] = [],
): Recorder<E> {
  const [cells, scores] = [new Column(Uint16Array), new Column(Float32Array)];
  const [person, age] = [new Column(Uint32Array), new Column(Float32Array)];
  const groupings = [...more, ...OF_PEOPLE].map(({ by, names, nameOf }) => ({
    by,
    nameOf,
    fixed: names.length,
    indexes: new Map<string | undefined, number>(names.map((name, index) => [name, index])),
    column: new Column(Uint32Array),
  }));
  const reference: Histograms = {};
  let [people, outOfRange, from, to] = [0, 0, Infinity, -Infinity];
  let last: Timeline | undefined;
  return {
    add(example, scored, cellOf) {
      const { timeline, at } = example;
      if (timeline !== last) [last, people] = [timeline, people + 1];
      person.push(people - 1);
      age.push(ageInYears(timeline, at) ?? NaN);
      for (const { nameOf, indexes, column } of groupings) {
        const name = nameOf(example);
        if (!indexes.has(name)) indexes.set(name, indexes.size);
        column.push(indexes.get(name)!);
      }
      for (let label = 0; label < labels; label++) {
        scores.push(scored.probabilities[first + label]!);
        cells.push(cellOf(label));
      }
      outOfRange += Number(scored.outOfRange.length > 0);
      [from, to] = [Math.min(from, at), Math.max(to, at)];
      addProfile(reference, profileOf({ lookbackDays }, timeline, at, scored));
    },
    done: () => ({
      labels,
      cells: cells.values,
      scores: scores.values,
      people,
      person: person.values,
      age: age.values,
      partitions: groupings.map(({ by, fixed, indexes, column }) => {
        const { values } = column;
        return { by, fixed, names: [...indexes.keys()], indexOf: (row) => values[row]! };
      }),
      span: [from, to],
      outOfRange,
      reference,
    }),
  };
}

/** Calls `visit` with each of the sample's examples and what `score` made of it, in order. */
export async function scoreSample<E, Result>(
  sample: Pick<Sample, 'batches'>,
  examplesOf: (person: Chosen) => readonly E[],
  score: (example: E) => Promise<Result>,
  visit: (example: E, result: Result) => void,
): Promise<void> {
  for await (const batch of sample.batches()) {
    for await (const some of scoreEach(batch.flatMap(examplesOf), score)) {
      for (const [example, result] of some) visit(example, result);
    }
  }
}
