// The token sequences of "Predicting disease onset from electronic health records for population health management", 2.3.

import { DAY_MS, utcDay, YEAR_MS } from '../../platform/time.js';
import { compareText, type TimelineEvent } from '../../timeline/timeline.js';
import type { OnsetChart } from './chart.js';

export const MAX_TOKENS = 3000;
const BIN_COUNT = 10;
const TAIL = 0.01;

/** By test, the 1st and 99th percentiles of its training results. Ten equal bins lie between them. */
export type Bins = Readonly<Record<string, readonly [low: number, high: number]>>;

export interface Token {
  /** `ICD10CM/E11`, `LOINC/8480-6#7`, `LOINC/72166-2=former`, `Visit/ER`, `Age/54`, `Sex/female`. */
  readonly text: string;
  /** What an explanation credits it to. */
  readonly subject: string;
  readonly event?: TimelineEvent;
}

export function fitBins(charts: Iterable<OnsetChart>): Bins {
  const results = new Map<string, number[]>();
  for (const { trails } of charts) {
    for (const { token, events } of trails) {
      for (const { value } of events) {
        if (value === undefined) continue;
        if (!results.has(token)) results.set(token, []);
        results.get(token)!.push(value);
      }
    }
  }
  return Object.fromEntries(
    [...results].map(([token, values]) => {
      const sorted = new Float64Array(values).sort();
      const tail = Math.floor(TAIL * (sorted.length - 1));
      return [token, [sorted[tail]!, sorted.at(-1 - tail)!]];
    }),
  );
}

/** An event's token. A result beyond the percentiles falls in the first or last bin. */
export function tokenOf(subject: string, { value, answer }: TimelineEvent, bins: Bins): string {
  if (answer !== undefined) return `${subject}=${answer}`;
  const ends = bins[subject];
  if (value === undefined || !ends) return subject;
  const bin = Math.floor((BIN_COUNT * (value - ends[0])) / (ends[1] - ends[0] || 1));
  return `${subject}#${Math.max(0, Math.min(BIN_COUNT - 1, bin))}`;
}

/** The results that a token stands for. The outer bins are open at one end. */
export function rangeOf(token: string, bins: Bins): { from?: number; below?: number } | undefined {
  const [subject = '', number] = token.split('#');
  const ends = bins[subject];
  if (number === undefined || !ends) return undefined;
  const bin = Number(number);
  const edge = (index: number): number => ends[0] + (index * (ends[1] - ends[0])) / BIN_COUNT;
  return { from: bin > 0 ? edge(bin) : undefined, below: bin < BIN_COUNT - 1 ? edge(bin + 1) : undefined };
}

/**
 * The chart by day, with an age token for each year from its first entry on, and sex at the end; at most the last
 * 3,000. A day's codes come once each. They are sorted, so that a chart has one score, unless `shuffle` gives random
 * numbers: skip-gram would take neighbours in the alphabet for related.
 */
export function tokensOf(
  { at, age, sex, trails, admissions, withValues }: OnsetChart,
  bins: Bins,
  shuffle?: () => number,
): Token[] {
  const dated: (Token & { day: number })[] = admissions.map(({ code, start }) => ({
    text: code,
    subject: code,
    day: utcDay(start),
  }));
  for (const { token: subject, events } of trails) {
    for (const event of events) {
      const text = withValues ? tokenOf(subject, event, bins) : subject;
      dated.push({ text, subject, event, day: event.undated ? -Infinity : utcDay(event.time) });
    }
  }
  dated.sort((a, b) => (a.day === b.day ? compareText(a.text, b.text) : a.day - b.day));
  let distinct = dated.filter(({ day, text }, i) => day !== dated[i - 1]?.day || text !== dated[i - 1]?.text);
  if (shuffle)
    distinct = distinct.map((token) => ({ ...token, day: token.day + shuffle() })).sort((a, b) => a.day - b.day || 0);

  const tokens: Token[] = [];
  let lastAge: number | undefined;
  const growTo = (day: number): void => {
    if (age === undefined || day === -Infinity) return;
    const years = Math.max(0, Math.floor(age - ((utcDay(at) - day) * DAY_MS) / YEAR_MS));
    for (let next = lastAge === undefined ? years : lastAge + 1; next <= years; next++)
      tokens.push({ text: `Age/${next}`, subject: 'age' });
    lastAge = years;
  };
  for (const token of distinct) {
    growTo(Math.floor(token.day));
    tokens.push(token);
  }
  growTo(utcDay(at));
  if (sex) tokens.push({ text: `Sex/${sex}`, subject: 'sex' });
  return tokens.slice(1 - MAX_TOKENS);
}

/** Begins every sequence, so that none is empty. Id 0 is padding. */
const START_ID = 1;
export const FIRST_TOKEN_ID = 2;

/** Each token of a vocabulary by its id. */
export function tokenIds(vocabulary: readonly string[]): ReadonlyMap<string, number> {
  return new Map(vocabulary.map((text, index) => [text, FIRST_TOKEN_ID + index]));
}

/** A token that the vocabulary lacks is left out. */
export function encodeTokens(tokens: readonly Token[], ids: ReadonlyMap<string, number>): Int32Array {
  return Int32Array.from([START_ID, ...tokens.flatMap(({ text }) => ids.get(text) ?? [])]);
}
