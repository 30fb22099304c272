import { YEAR_MS } from '../platform/time.js';

export const EVENT_KINDS = ['diagnosis', 'measurement', 'drug', 'procedure', 'insurance'] as const;
export type EventKind = (typeof EVENT_KINDS)[number];

export type Sex = 'female' | 'male';

/** One fact of a chart. */
export interface TimelineEvent {
  readonly kind: EventKind;
  /** An OMOP-style token: `ICD10CM/E11.9`, `LOINC/4548-4`, `RxNorm/6809`, `Insurance/Public`. */
  readonly code: string;
  /** When it happened: the diagnosis was made, the sample taken, the drug ordered or given. */
  readonly time: number;
  /** When it entered the chart. Never before `time`. */
  readonly known: number;
  /** The source gives no date. `time` and `known` are then the earliest instant at which it was surely there. */
  readonly undated?: boolean;
  /** The date as the source wrote it, in its own zone and perhaps partial. For display only. */
  readonly date?: string;
  /** The id of its visit, which may be missing from `visits`. */
  readonly visit?: string;
  /** A measurement's result, in the canonical unit of its code. */
  readonly value?: number;
  /** A result that is no number: `positive`, `negative`, or for a habit `current`, `former`, `never`, `none`. */
  readonly answer?: string;
  readonly comparator?: '<' | '<=' | '>=' | '>';
  /** A diagnosis's rank in its visit; 1 is the principal one. */
  readonly rank?: number;
  readonly basis?: 'documented' | 'billed';
  /**
   * What a diagnosis's record is filed as, each as `system|code`: a Condition's categories, or a Claim's type. A Claim that
   * is a draft also has `|draft`.
   */
  readonly tags?: readonly string[];
  /** The diagnosis came through a map, so `code` is not one that anybody assigned. */
  readonly translated?: boolean;
  /** The diagnosis is suspected, not confirmed. */
  readonly provisional?: boolean;
  /** The chart now says that it is over. No model reads this, since nothing says when that became known. */
  readonly resolved?: boolean;
  /** The chart now says that the drug is still being taken. Like `resolved`, it is for rules and not for models. */
  readonly ongoing?: boolean;
  /** The drug is in a form for the nose, skin, eye, ear or gut, so it is neither inhaled nor systemic. */
  readonly localForm?: boolean;
  /** The drug is for use at home, whatever visit it is filed under: a discharge prescription, or a list of home drugs. */
  readonly atHome?: boolean;
  /** The record that it came from, such as `Condition/123`. */
  readonly source?: string;
}

export interface Visit {
  readonly id: string;
  readonly code: 'Visit/IP' | 'Visit/ER' | 'Visit/OP';
  readonly start: number;
  /** Missing while the visit goes on, or where the source does not say. */
  readonly end?: number;
  readonly state: 'planned' | 'open' | 'finished';
  /** The ids of the encounters that are part of it, such as its emergency and intensive-care legs. */
  readonly parts?: readonly string[];
}

/** A record that was there and did not become an event. */
export interface Omission {
  readonly kind: EventKind | 'visit';
  /**
   * `code`: no map has it. `unit`: it cannot be converted. `value`: the result is no number.
   * `unreadable`: the record is malformed, or a part of it is missing.
   */
  readonly reason: 'code' | 'unit' | 'value' | 'unreadable';
  /** The code or name, for a person to look up. This is chart text. */
  readonly label: string;
  /** Its first coding, as `system|code`. This is chart text too. */
  readonly coding?: string;
  /** The test's token, where there was a result and it could not be used. */
  readonly code?: string;
  readonly time?: number;
  readonly visit?: string;
  /** For a diagnosis, as on an event. */
  readonly basis?: TimelineEvent['basis'];
  readonly tags?: readonly string[];
}

/** A part of the chart that could not be read, or not to its end. Nothing may be concluded from its absence. */
export interface Gap {
  /** Missing when it could be of any kind. */
  readonly kind?: EventKind | 'visit';
  /** It is a part that the service cannot do without. */
  readonly essential?: boolean;
  /** What is missing and why, in our own words: "lab results (the FHIR server answered 500)". */
  readonly description: string;
}

export interface Position {
  readonly latitude: number;
  readonly longitude: number;
}

/** Where a patient lives, or lived. */
export interface Home {
  /** From when and until when, where the source says. */
  readonly start?: number;
  readonly end?: number;
  readonly position?: Position;
  readonly postalCode?: string;
}

/** A patient's primary care provider, by bare id. */
export interface Provider {
  readonly id: string;
  /** Missing where the source names only the present one. */
  readonly start?: number;
}

/** One patient's chart, the same from every source. */
export interface Timeline {
  readonly patientId: string;
  readonly birth?: number;
  readonly death?: number;
  readonly sex?: Sex;
  /** In the source's own words. These serve reports by subgroup: a model reads race only where its task file asks. */
  readonly race?: string;
  readonly ethnicity?: string;
  /** The organisation that looks after them, by bare id, for validation by site. No model reads it. */
  readonly site?: string;
  /** The split that the input lists them in, such as `held_out`. */
  readonly split?: string;
  /** Both by start. */
  readonly homes?: readonly Home[];
  readonly primaryCare?: readonly Provider[];
  /** In the order of `compareEvents`. */
  readonly events: readonly TimelineEvent[];
  /** The diagnoses that the chart now says were ruled out, in the same order. They are no events, and no model reads them. */
  readonly refuted?: readonly TimelineEvent[];
  /** By start. */
  readonly visits: readonly Visit[];
  readonly omissions: readonly Omission[];
  readonly gaps: readonly Gap[];
}

/** A total order, so that neither scores nor cards depend on the order in which records arrived. */
export function compareEvents(a: TimelineEvent, b: TimelineEvent): number {
  return (
    a.time - b.time ||
    compareText(a.code, b.code) ||
    (a.value ?? 0) - (b.value ?? 0) ||
    compareText(a.answer ?? '', b.answer ?? '') ||
    compareText(a.source ?? '', b.source ?? '')
  );
}

export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** The events that were known at `at`, inclusive. */
export function knownAt(timeline: Timeline, at: number): TimelineEvent[] {
  return timeline.events.filter((event) => event.known <= at);
}

/** When the chart began, by what was known at `at`. */
export function firstRecordOf({ events, visits }: Timeline, at = Infinity): number {
  const visit = visits.find(({ start, state }) => start <= at && state !== 'planned');
  return Math.min(events.find(({ known }) => known <= at)?.time ?? Infinity, visit?.start ?? Infinity);
}

export function lastRecordOf({ events, visits }: Timeline): number {
  return Math.max(events.at(-1)?.time ?? -Infinity, visits.at(-1)?.start ?? -Infinity);
}

export function ageInYears(timeline: Timeline, at: number): number | undefined {
  return timeline.birth === undefined || timeline.birth > at ? undefined : (at - timeline.birth) / YEAR_MS;
}

/** The visit with this id, or the one that it is a part of. */
export function findVisit(timeline: Pick<Timeline, 'visits'>, id: string): Visit | undefined {
  return timeline.visits.find((visit) => visit.id === id || visit.parts?.includes(id));
}

/** A token without its vocabulary: `ICD10CM/E11.9` gives `E11.9`. */
export function bareCode(token: string): string {
  return token.slice(token.indexOf('/') + 1);
}

/** The three-character category of a diagnosis token: `ICD10CM/E11.9` gives `E11`. */
export function categoryOf(token: string): string {
  return token.slice(8, 11);
}

/** The visit under way at `at`, a stay before any other; or else the last one to have begun. */
export function latestVisit(timeline: Pick<Timeline, 'visits'>, at: number): Visit | undefined {
  const begun = timeline.visits.filter(({ start, state }) => start <= at && state !== 'planned');
  return begun.findLast(({ code, end }) => code === 'Visit/IP' && end !== undefined && end >= at) ?? begun.at(-1);
}

/** The present, for a visit: one that has begun or ended is proof that its time has come, whatever our clock says. */
export function presentFor(visit: Visit | undefined, now: number): number {
  return visit && visit.state !== 'planned' ? Math.max(now, visit.end ?? visit.start) : now;
}

export function countOmissions({ omissions }: Timeline): Partial<Record<Omission['kind'], number>> {
  const counts: Partial<Record<Omission['kind'], number>> = {};
  for (const { kind } of omissions) counts[kind] = (counts[kind] ?? 0) + 1;
  return counts;
}

/** Whether the result is surely `limit` or more. `<200` is not. */
export function isAtLeast({ value, comparator }: TimelineEvent, limit: number): boolean {
  return value !== undefined && value >= limit && !comparator?.startsWith('<');
}

/** Whether the event is on the visit: it names the visit, or names none and happened during it or just after. */
export function isOnVisit(event: TimelineEvent, visit: Visit, until: number): boolean {
  if (event.visit !== undefined) return event.visit === visit.id || visit.parts?.includes(event.visit) === true;
  return !event.undated && event.time >= visit.start && event.time <= until;
}
