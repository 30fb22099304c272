import { utcDay } from '../platform/time.js';
import type { Occasion } from '../tasks/task.js';
import type { EventKind, Timeline, TimelineEvent } from '../timeline/timeline.js';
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
}

const CATEGORY_TOKEN_LENGTH = 'ICD10CM/E11'.length;

/**
 * What was known at the occasion, apart from its own visit. Only whole days count, so repeating a record changes
 * nothing. An undated event is there whatever the lookback, and has no day.
 */
export function historyOf(timeline: Timeline, { at, visit }: Occasion, lookback: Lookback): History {
  const today = utcDay(at);
  const trails = new Map<string, Trail>();
  const diagnosisDaysAgo: number[] = [];
  for (const event of timeline.events) {
    const windowDays = lookback[event.kind];
    if (windowDays === undefined || event.known > at) continue;
    const daysAgo = today - utcDay(event.time);
    if (daysAgo >= windowDays && !event.undated) continue;
    if (visit && event.visit !== undefined && (event.visit === visit.id || visit.parts?.includes(event.visit)))
      continue;

    const isDiagnosis = event.kind === 'diagnosis';
    const token = isDiagnosis ? event.code.slice(0, CATEGORY_TOKEN_LENGTH) : event.code;
    let trail = trails.get(token);
    if (!trail) trails.set(token, (trail = { kind: event.kind, token, events: [], daysAgo: [] }));
    trail.events.push(event);
    if (event.undated) continue;
    addDay(trail.daysAgo, daysAgo);
    if (isDiagnosis) addDay(diagnosisDaysAgo, daysAgo);
  }
  return { trails: [...trails.values()], diagnosisDaysAgo };
}

function addDay(days: number[], day: number): void {
  if (days.length === 0 || days[days.length - 1] !== day) days.push(day);
}
