import { formatCount } from '../../platform/counts.js';
import { ForechartError } from '../../platform/errors.js';
import { compareText } from '../../timeline/timeline.js';

/** A line, row or file that was set aside. */
export interface Broken {
  /** Relative to the input. */
  readonly file: string;
  /** From 1. Missing where the whole file is one record. */
  readonly number?: number;
  /** By default, `line`. */
  readonly unit?: 'line' | 'row';
  /** In our own words, never quoting the data: "is not JSON", "has no person_id". */
  readonly reason: string;
}

export interface Totals {
  /** Lines and rows, the broken ones among them. */
  readonly read: number;
  readonly setAside: number;
  /** The first of those that were set aside, by file and number. */
  readonly broken: readonly Broken[];
}

export const MAX_LISTED = 100;
const MAX_SET_ASIDE_PERCENT = 1;
/** In a small input one line is more than that share. It may lose this many, if they are under a quarter of it. */
const FEW = 10;

function describeBroken({ file, number, unit = 'line', reason }: Broken): string {
  return `${file}${number === undefined ? '' : ` ${unit} ${number}`} ${reason}`;
}

/** Counts what is read and what is set aside, in bounded memory. */
export class Tally {
  #read = 0;
  #setAside = 0;
  #broken: Broken[] = [];

  read(records = 1): void {
    this.#read += records;
  }

  setAside(broken: Broken): void {
    this.add({ read: 0, setAside: 1, broken: [broken] });
  }

  /** For counts made elsewhere, such as in SQL or another thread. `broken` need hold only the first `MAX_LISTED`. */
  add({ read, setAside, broken }: Totals): this {
    this.#read += read;
    this.#setAside += setAside;
    for (const each of broken) if (this.#broken.push(each) > 2 * MAX_LISTED) this.#trim();
    return this;
  }

  get totals(): Totals {
    this.#trim();
    return { read: this.#read, setAside: this.#setAside, broken: [...this.#broken] };
  }

  #trim(): void {
    this.#broken.sort((a, b) => compareText(a.file, b.file) || (a.number ?? 0) - (b.number ?? 0)).splice(MAX_LISTED);
  }
}

/** Throws if more than the allowed share was set aside. */
export function checkTotals({ read, setAside, broken }: Totals, maxPercent?: number): void {
  const percent = maxPercent ?? MAX_SET_ASIDE_PERCENT;
  if (setAside <= (read * percent) / 100 || (maxPercent === undefined && setAside <= Math.min(FEW, read / 4))) return;
  throw new ForechartError(
    'invalid-input',
    `${formatCount(setAside)} of ${formatCount(read)} lines or rows are broken, which is more than ${percent}%: ` +
      `${broken.slice(0, 5).map(describeBroken).join('; ')}${setAside > 5 ? '; and more' : ''}.`,
  );
}

/** A line for each record that was set aside, then the totals. */
export function formatTotals({ read, setAside, broken }: Totals): string {
  const lines = broken.map((each) => `Set aside: ${describeBroken(each)}.`);
  if (setAside > broken.length) lines.push(`Set aside: ${formatCount(setAside - broken.length)} more.`);
  return [...lines, `Read ${formatCount(read)} lines or rows, and set aside ${formatCount(setAside)}.`].join('\n');
}
