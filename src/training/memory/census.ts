// The first reading of the inputs. It holds everyone for as long as they fit, and counts what a draw would need to know.

import { setFlagsFromString } from 'node:v8';
import { type Coverage, coverageTally } from '../../evaluation/coverage.js';
import { memberOf, type People } from '../../evaluation/sample.js';
import { utcDay } from '../../platform/time.js';
import { cutOff } from '../../tasks/cut-off.js';
import { lastRecordAmong, type Source } from '../../tasks/labels.js';
import { partOf, type SplitRule, untilOf } from '../../tasks/splits.js';
import type { Timeline } from '../../timeline/timeline.js';
import type { Demand } from './demand.js';
import type { Sizes } from './rates.js';
import { chartBytes, rowsBytes, slim } from './size.js';

/** For each score of a training row. Only the tuning and held-out rows have any, but several times over. */
const BYTES_A_LABEL = 12;
const BYTES_A_PRETRAINING_DAY = 1500;

/** The garbage that reading leaves between two of V8's own collections. */
const HEADROOM = 2 ** 29;

export interface Input {
  readonly people: People;
  readonly rule: SplitRule;
  /** Only its train split is read, and only to pretrain on. */
  readonly isPretraining?: boolean;
}

export interface Counted extends Input {
  readonly coverage: readonly Coverage[];
  readonly sites: ReadonlySet<string>;
  /** By part. */
  readonly parts: ReadonlyMap<string, { people: number; rows: number }>;
  /** About how many rows come after a split by time. */
  readonly laterRows: number;
  readonly endOfData: number;
}

export function sourceOf({ people: { name, dir }, rule }: Input): Source {
  return { name, dir, until: untilOf(rule) };
}

/** Each person with their part, and their chart as training may see it. */
export async function* eachPerson({
  people,
  rule,
  isPretraining,
}: Input): AsyncGenerator<{ whole: Timeline; known: Timeline; part: string }[]> {
  const until = untilOf(rule);
  for await (const batch of people.batches(isPretraining && people.splits ? 'train' : undefined)) {
    yield batch.map((whole) => ({
      whole,
      known: until === undefined ? whole : cutOff(whole, until),
      part: partOf(rule, memberOf(whole, people), -Infinity),
    }));
  }
}

class Load {
  bytes = 0;
  rows = 0;

  add(bytes: number, rows: number): void {
    this.bytes += bytes;
    this.rows += rows;
  }
}

export class Census {
  readonly inputs: Counted[] = [];
  /** By input, until they no longer fit. */
  everyone: Timeline[][] | undefined = [];
  readonly #all = new Load();
  readonly #active = new Load();
  readonly #idle = new Load();
  readonly #cases: Load[];

  constructor(
    readonly demand: Demand,
    /** For charts and rows. */
    readonly bytes: number,
  ) {
    this.#cases = demand.outcomes.map(() => new Load());
  }

  /** What holding everyone would take. */
  get needed(): number {
    return this.#sizeOf(this.#all);
  }

  get sizes(): Sizes {
    const cases = this.#cases.map((load) => this.#sizeOf(load));
    return { active: this.#sizeOf(this.#active), idle: this.#sizeOf(this.#idle), cases };
  }

  #sizeOf({ bytes, rows }: Load): number {
    return bytes + rows * BYTES_A_LABEL * this.demand.labels();
  }

  async count(input: Input): Promise<Counted> {
    const { demand } = this;
    const source = sourceOf(input);
    const { until = Infinity } = source;
    // Where the data ends is not known yet. A few rows too many only make the estimate safer.
    const reader = await demand.open(source, until);
    const [tally, sites] = [coverageTally(), new Set<string>()];
    const parts = new Map<string, { people: number; rows: number }>();
    let [endOfData, laterRows] = [-Infinity, 0];
    this.everyone?.push([]);

    for await (const batch of eachPerson(input)) {
      for (const { whole, known, part } of batch) {
        tally.add(whole);
        if (whole.site !== undefined) sites.add(whole.site);
        endOfData = lastRecordAmong([whole], endOfData);
        const rows = input.isPretraining ? [] : reader.examplesOf(known);
        const later = whole === known ? 0 : daysFrom(whole, until);
        laterRows += later;
        const { people = 0, rows: earlier = 0 } = parts.get(part) ?? {};
        parts.set(part, { people: people + 1, rows: earlier + rows.length });

        const chart = chartBytes(known);
        const ofIdle = input.isPretraining ? BYTES_A_PRETRAINING_DAY * daysFrom(known, -Infinity) : 0;
        const ofRows = rows.length > 0 ? rowsBytes(known, rows, demand.bytes) : (demand.idleBytes?.(known) ?? ofIdle);
        this.#all.add(chartBytes(whole) + ofRows, rows.length + later);
        this.everyone?.at(-1)!.push(slim(whole));
        if (input.isPretraining ? part !== 'train' : !demand.parts.includes(part)) continue;
        (rows.length > 0 ? this.#active : this.#idle).add(chart + ofRows, rows.length);
        if (input.isPretraining || !demand.casesFrom.includes(part)) continue;
        this.#cases.forEach((load, outcome) => {
          const own = rows.filter(({ truth }) => truth[outcome]);
          if (own.length > 0) load.add(chart + rowsBytes(known, own, demand.bytes), own.length);
        });
      }
      if (this.needed + HEADROOM > this.bytes / 2) collectOften();
      if (this.needed > this.bytes) this.everyone = undefined;
    }
    const counted = { ...input, coverage: tally.done(), sites, parts, laterRows, endOfData };
    this.inputs.push(counted);
    return counted;
  }
}

function daysFrom({ events }: Timeline, from: number): number {
  return new Set(events.flatMap(({ time }) => (time >= from ? utcDay(time) : []))).size;
}

/** Left alone, V8 lets its heap grow to four times what is alive. */
function collectOften(): void {
  setFlagsFromString('--heap-growing-percent=20');
}
