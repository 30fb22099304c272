import { compareText } from '../timeline/timeline.js';

/** A patient who may rank for one outcome, and where their rows lie in their shard's file. */
export interface Candidate {
  readonly label: number;
  readonly probability: number;
  readonly patientId: string;
  readonly shard: number;
  readonly start: number;
  readonly end: number;
}

const likeliestFirst = (a: Candidate, b: Candidate): number =>
  b.probability - a.probability || compareText(a.patientId, b.patientId);

/** The `top` likeliest patients for each outcome, whatever the order in which they come. */
export class Ranking {
  readonly #lists: Candidate[][];
  readonly #floors: Float64Array;

  constructor(
    labels: number,
    private readonly top: number,
  ) {
    this.#lists = Array.from({ length: labels }, () => []);
    this.#floors = new Float64Array(labels).fill(top > 0 ? 0 : Infinity);
  }

  /** False for NaN. */
  admits(label: number, probability: number): boolean {
    return probability >= this.#floors[label]!;
  }

  add(candidate: Candidate): void {
    const { label, probability } = candidate;
    if (this.admits(label, probability) && this.#lists[label]!.push(candidate) >= 2 * this.top) this.#trim(label);
  }

  /** By label, in order of rank. */
  lists(): readonly (readonly Candidate[])[] {
    for (const label of this.#lists.keys()) this.#trim(label);
    return this.#lists;
  }

  #trim(label: number): void {
    const list = this.#lists[label]!.sort(likeliestFirst);
    list.splice(this.top);
    this.#floors[label] = list[this.top - 1]?.probability ?? this.#floors[label]!;
  }
}
