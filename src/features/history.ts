import { utcDay } from '../platform/time.js';
import type { Occasion } from '../tasks/task.js';
import { type EventKind, isOnVisit, type Timeline, type TimelineEvent } from '../timeline/timeline.js';
import type { Lookback } from './feature.js';

/** All that a chart says about one diagnosis category, drug, test, procedure or insurer. */
export interface Trail {
  readonly kind: EventKind;
  readonly token: string;
  /** Oldest first. */
  readonly events: TimelineEvent[];
  /** The distinct UTC days of its dated events, as days before the prediction, oldest first. */
  readonly daysAgo: number[];
}

export interface History {
  readonly trails: readonly Trail[];
  /** The distinct days with any diagnosis, as in `Trail`. */
  readonly diagnosisDaysAgo: readonly number[];
  /** The diagnosis categories that the chart has only from before the lookback. */
  older(): Trail[];
}

const CATEGORY_TOKEN_LENGTH = 'ICD10CM/E11'.length;

/**
 * What was known at the occasion, apart from its own visit. Only whole days count, so repeating a record changes
 * nothing. An undated event is there whatever the lookback, and has no day.
 */
export function historyOf(timeline: Timeline, { at, visit, entered }: Occasion, lookback: Lookback): History {
  const today = utcDay(at);
  const trails = new Map<string, Trail>();
  const earlier: TimelineEvent[] = [];
  const diagnosisDaysAgo: number[] = [];
  for (const event of timeline.events) {
    const windowDays = lookback[event.kind];
    if (windowDays === undefined || event.known > at || entered?.includes(event)) continue;
    if (visit && isOnVisit(event, visit, visit.end ?? at)) continue;
    const daysAgo = today - utcDay(event.time);
    const isDiagnosis = event.kind === 'diagnosis';
    if (daysAgo < windowDays || event.undated) {
      extendTrail(trails, event, daysAgo);
      if (isDiagnosis && !event.undated) addDay(diagnosisDaysAgo, daysAgo);
    } else if (isDiagnosis) earlier.push(event);
  }
  const older = (): Trail[] => trailsOf(earlier, at).filter(({ token }) => !trails.has(token));
  return { trails: [...trails.values()], diagnosisDaysAgo, older };
}

/** The events must be oldest first. */
export function trailsOf(events: readonly TimelineEvent[], at: number): Trail[] {
  const trails = new Map<string, Trail>();
  for (const event of events) extendTrail(trails, event, utcDay(at) - utcDay(event.time));
  return [...trails.values()];
}

function extendTrail(trails: Map<string, Trail>, event: TimelineEvent, daysAgo: number): void {
  const token = event.kind === 'diagnosis' ? event.code.slice(0, CATEGORY_TOKEN_LENGTH) : event.code;
  let trail = trails.get(token);
  if (!trail) trails.set(token, (trail = { kind: event.kind, token, events: [], daysAgo: [] }));
  trail.events.push(event);
  if (!event.undated) addDay(trail.daysAgo, daysAgo);
}

function addDay(days: number[], day: number): void {
  if (days.length === 0 || days[days.length - 1] !== day) days.push(day);
}
