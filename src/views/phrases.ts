// The words that cards share. They are plain text, to be escaped by whoever puts them in Markdown, unless they say otherwise.

import { ENTERED, SEASON } from '../features/next-visit.js';
import type { Indicator } from '../findings/audit/indicator.js';
import type { Limits, Person } from '../findings/finding.js';
import { isoDate, utcDay } from '../platform/time.js';
import type { Driver, Model } from '../scoring/model.js';
import type { Terminology } from '../terminology/terminology.js';
import { bareCode, type Omission, type TimelineEvent } from '../timeline/timeline.js';
import { escapeMarkdown } from './markdown.js';

const MAX_UNMAPPED_NAMED = 3;

const NOUNS: Readonly<Record<Omission['kind'], readonly [string, string]>> = {
  diagnosis: ['diagnosis', 'diagnoses'],
  measurement: ['result', 'results'],
  drug: ['drug record', 'drug records'],
  procedure: ['procedure', 'procedures'],
  insurance: ['coverage', 'coverages'],
  visit: ['visit', 'visits'],
};

export const VISITS: Partial<Record<string, string>> = {
  'Visit/ER': 'an emergency visit',
  'Visit/IP': 'a hospital stay',
  'Visit/OP': 'an outpatient visit',
};

export function percent(probability: number): string {
  if (probability < 0.005) return 'under 1%';
  return probability >= 0.995 ? 'over 99%' : `${Math.round(probability * 100)}%`;
}

export function dateOf({ undated, date, time }: TimelineEvent): string {
  return undated ? 'undated' : (date ?? isoDate(time));
}

export function nameOf({ kind, code, provisional }: TimelineEvent, terminology: Terminology): string {
  return kind === 'diagnosis'
    ? `${provisional ? 'unconfirmed ' : ''}${bareCode(code)}`
    : (terminology.title(code) ?? code);
}

/** `2.1 mg/dL`, or nothing for an event that has no value. */
function valueOf({ code, value, answer = '', comparator }: TimelineEvent, terminology: Terminology): string {
  return value === undefined ? answer : withUnit(`${comparator ?? ''}${figure(value)}`, code, terminology);
}

export const figure = (value: number): number => Number(value.toPrecision(Math.abs(value) < 1000 ? 3 : 5));

function withUnit(figures: string, code: string, terminology: Terminology): string {
  const unit = terminology.unit(code) ?? '';
  return `${figures}${unit === '%' ? unit : ` ${unit}`}`.trimEnd();
}

/** `31 to 39 mg/dL`, `under 31 mg/dL`. */
export function describeRange(
  code: string,
  { from, below }: { from?: number; below?: number },
  terminology: Terminology,
): string {
  if (from === undefined) return withUnit(`under ${figure(below!)}`, code, terminology);
  if (below === undefined) return `${withUnit(`${figure(from)}`, code, terminology)} or more`;
  return withUnit(`${figure(from)} to ${figure(below)}`, code, terminology);
}

/** `Creatinine 2.1 mg/dL (2026-03-01)`, `metformin (2026-03-01)`, `E11.9 (2026-03-01)`. */
export function describeEvent(event: TimelineEvent, terminology: Terminology): string {
  return `${`${nameOf(event, terminology)} ${valueOf(event, terminology)}`.trimEnd()} (${dateOf(event)})`;
}

/** A driver by its last chart entry, with the number of days that have one. `about` is a category that needs no title. */
export function describeDriver(
  { subject, events }: Driver,
  about: string | undefined,
  { age, sex }: Person,
  terminology: Terminology,
): string {
  const last = events.findLast(({ undated }) => !undated) ?? events.at(-1);
  if (subject === 'age' && age !== undefined) return `age ${Math.floor(age)}`;
  if (subject === 'sex' && sex !== undefined) return sex;
  if (subject === SEASON) return 'the time of year';
  if (!last) return VISITS[subject] ?? terminology.title(subject) ?? subject;
  if (last.kind === 'measurement') return describeEvent(last, terminology);
  const isAbout = about !== undefined && last.code.startsWith(`ICD10CM/${about}`);
  const title = last.kind === 'diagnosis' && !isAbout ? shortTitle(last.code, terminology) : '';
  const days = new Set(events.map(({ time }) => utcDay(time))).size;
  // The count is of the category, which may have had other codes.
  const category =
    last.kind === 'diagnosis' && events.some(({ code }) => code !== last.code) ? `${bareCode(subject)} ` : '';
  const dated = days > 1 ? `${category}${days} times, last ${dateOf(last)}` : dateOf(last);
  const when = subject.startsWith(ENTERED) ? 'this encounter' : dated;
  return `${`${nameOf(last, terminology)} ${title}`.trimEnd()} (${when})`;
}

/** `Creatinine 0.9 to 2.1 mg/dL`, for a driver that rests on differing results. */
export function describeSpread({ subject, events }: Driver, terminology: Terminology): string | undefined {
  const values = events.flatMap(({ value }) => value ?? []);
  const [from, below] = [Math.min(...values), Math.max(...values)];
  return from < below
    ? `${terminology.title(subject)} ${describeRange(subject, { from, below }, terminology)}`
    : undefined;
}

const MAX_TITLE_LENGTH = 42;

/** An ICD-10-CM title, without its asides and cut at a word. */
export function shortTitle(token: string, terminology: Terminology): string {
  const title = (terminology.title(token) ?? '').replace(
    / [([][^)\]]*[)\]]|, (?:unspecified|not elsewhere classified)$/g,
    '',
  );
  if (title.length <= MAX_TITLE_LENGTH) return title;
  const qualifier = title.search(/,? (?:with|without|due to) /);
  const end = qualifier > 0 && qualifier < MAX_TITLE_LENGTH ? qualifier : title.lastIndexOf(' ', MAX_TITLE_LENGTH);
  return `${title.slice(0, end).replace(/(?:,| (?:of|and|or|with|without|in|the|for|due|to|other))+$/, '')}…`;
}

/** `2 diagnoses (A, B), 1 drug record (C)`, the most frequent names first. */
export function describeOmissions(
  omissions: readonly Pick<Omission, 'kind' | 'label'>[],
  named = MAX_UNMAPPED_NAMED,
): string {
  return Object.entries(NOUNS)
    .flatMap(([kind, nouns]) => {
      const counts = new Map<string, number>();
      let total = 0;
      for (const omission of omissions) {
        if (omission.kind !== kind) continue;
        counts.set(omission.label, (counts.get(omission.label) ?? 0) + 1);
        total++;
      }
      if (total === 0) return [];
      const labels = [...counts.keys()].sort().sort((a, b) => counts.get(b)! - counts.get(a)!);
      const names = [...labels.slice(0, named), ...(labels.length > named ? ['…'] : [])];
      return `${total} ${nouns[total === 1 ? 0 : 1]} (${names.join('; ')})`;
    })
    .join(', ');
}

function describeExcursion({ measure, value, low, high }: Limits['outOfRange'][number]): string {
  return value === undefined ? `${measure} unknown` : `${measure} ${Math.round(value)}, against ${low} to ${high}`;
}

/** One sentence for each limit that applies. */
export function describeLimits({ unread, unmapped, outOfRange }: Limits, model: Pick<Model, 'starter'>): string[] {
  return [
    unread.length > 0 && `Incomplete chart. Could not read: ${unread.join('; ')}.`,
    outOfRange.length > 0 &&
      `This chart is outside the range that the model was trained on (${outOfRange.map(describeExcursion).join('; ')}).`,
    unmapped.length > 0 && `Not mapped, so not used: ${describeOmissions(unmapped)}.`,
    model.starter && "Starter model, trained on public cohorts and not validated on this site's patients.",
  ].filter((sentence) => sentence !== false);
}

const MAX_EVENTS_CITED = 3;

/** A list item, in Markdown. */
export function citeIndicator({ statement, events }: Indicator, terminology: Terminology): string {
  const cited = events.slice(-MAX_EVENTS_CITED).map((event) => describeEvent(event, terminology));
  const rest = events.length > MAX_EVENTS_CITED ? `, and ${events.length - MAX_EVENTS_CITED} earlier` : '';
  return `- ${escapeMarkdown(`${statement.charAt(0).toUpperCase()}${statement.slice(1)}: ${cited.join(', ')}${rest}`)}`;
}

/** A paragraph, in Markdown; empty if all was assessed. */
export function describeNotAssessed(names: readonly string[]): string {
  return names.length > 0 ? `**Not assessed**, so not ruled out: ${escapeMarkdown(names.join(', '))}.` : '';
}
