import { DAY_MS } from '../../platform/time.js';
import { ageInYears, type Sex, type Timeline, type TimelineEvent, type Visit } from '../../timeline/timeline.js';

/** How far before a visit the audit reads results, drugs and procedures. Earlier diagnoses have no limit. */
export const STAY_LOOKBACK_DAYS = 365;

export interface Result extends TimelineEvent {
  readonly value: number;
}

/** Events of one kind, oldest first. */
export interface BeforeAndDuring<T> {
  readonly before: readonly T[];
  readonly during: readonly T[];
}

/** A chart as the audit of one visit may see it. The visit's own diagnoses are not in it. */
export interface Stay {
  readonly inpatient: boolean;
  readonly start: number;
  readonly age?: number;
  readonly sex?: Sex;
  readonly earlierDiagnoses: readonly TimelineEvent[];
  readonly drugs: BeforeAndDuring<TimelineEvent>;
  readonly procedures: BeforeAndDuring<TimelineEvent>;
  /** The tests that have a result, before or during. */
  readonly tests: readonly string[];
  results(code: string): BeforeAndDuring<Result>;
}

/** The instants between which an event with no visit of its own belongs to `visit`. */
export function visitWindow(visit: Visit | undefined, at: number): { from: number; to: number } {
  if (!visit) return { from: at - DAY_MS, to: at };
  const from = visit.start - DAY_MS;
  if (visit.code === 'Visit/IP' || visit.state === 'open') return { from, to: visit.end ?? at };
  // An office visit is often stored as an instant, and its blood is drawn afterwards.
  return { from, to: Math.max(visit.end ?? 0, visit.start + DAY_MS) };
}

/**
 * Whether a result, drug or procedure belongs to the visit. One with no visit does if it falls in the window. So, for
 * a stay, does one that is filed under a visit beside it, such as the emergency room's or the laboratory's.
 */
export function belongsTo(
  timeline: Timeline,
  at: number,
  visit: Visit | undefined,
): (event: { visit?: string; time?: number }) => boolean {
  const { from, to } = visitWindow(visit, at);
  const isStay = visit?.code === 'Visit/IP';
  const earlierStays = new Set(
    timeline.visits
      .filter(({ code, end = Infinity }) => isStay && code === 'Visit/IP' && end <= visit.start)
      .map(({ id }) => id),
  );
  return ({ visit: id, time = to }) => {
    if (id !== undefined && id === visit?.id) return true;
    return time >= from && time <= to && (id === undefined || (isStay && !earlierStays.has(id)));
  };
}

/** Sorts what was known at `at` into before and during `visit`, or the last day when there is no visit. */
export function stayOf(timeline: Timeline, at: number, visit: Visit | undefined): Stay {
  const { from, to } = visitWindow(visit, at);
  const start = visit?.start ?? from;
  const earliest = start - STAY_LOOKBACK_DAYS * DAY_MS;
  const isDuring = belongsTo(timeline, at, visit);
  const visitStarts = new Map(timeline.visits.map(({ id, start }) => [id, start]));

  const empty = <T>(): { before: T[]; during: T[] } => ({ before: [], during: [] });
  const earlierDiagnoses: TimelineEvent[] = [];
  const drugs = empty<TimelineEvent>();
  const procedures = empty<TimelineEvent>();
  const results = new Map<string, { before: Result[]; during: Result[] }>();

  for (const event of timeline.events) {
    if (event.known > at) continue;
    const own = visit !== undefined && event.visit === visit.id;
    if (event.kind === 'diagnosis') {
      // An earlier visit is often coded after this one has begun, so its start decides.
      const began = event.visit === undefined ? undefined : visitStarts.get(event.visit);
      if (!own && (began ?? event.time) < start) earlierDiagnoses.push(event);
      continue;
    }
    let part: 'before' | 'during';
    if (own) part = 'during';
    else if (event.undated || event.time < earliest || event.time > to) continue;
    else if (isDuring(event)) part = 'during';
    else if (event.time <= start) part = 'before';
    else continue;

    if (event.kind === 'drug') drugs[part].push(event);
    else if (event.kind === 'procedure') procedures[part].push(event);
    else if (event.value !== undefined) {
      if (!results.has(event.code)) results.set(event.code, empty());
      results.get(event.code)?.[part].push(event as Result);
    }
  }
  return {
    start,
    inpatient: visit?.code === 'Visit/IP',
    age: ageInYears(timeline, Math.min(at, to)),
    sex: timeline.sex,
    earlierDiagnoses,
    drugs,
    procedures,
    tests: [...results.keys()],
    results: (code) => results.get(code) ?? empty(),
  };
}

/** The visit's results, or else the last one before it. */
export function currentResults(stay: Stay, code: string): readonly Result[] {
  const { before, during } = stay.results(code);
  return during.length > 0 ? during : before.slice(-1);
}

export function lowest(results: readonly Result[]): Result | undefined {
  return results.reduce<Result | undefined>((low, next) => (low && low.value <= next.value ? low : next), undefined);
}

export function highest(results: readonly Result[]): Result | undefined {
  return results.reduce<Result | undefined>((top, next) => (top && top.value >= next.value ? top : next), undefined);
}

/** The lower median, so that it is a result that the chart has. */
export function median(results: readonly Result[]): Result | undefined {
  return results.toSorted((a, b) => a.value - b.value)[(results.length - 1) >> 1];
}
