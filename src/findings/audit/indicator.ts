import type { ValueSet } from '../../terminology/value-sets.js';
import type { TimelineEvent } from '../../timeline/timeline.js';

/** A clinical fact that a query to the provider can cite. */
export interface Indicator {
  /** It meets a published criterion. Otherwise it only points the same way. */
  readonly criterion: boolean;
  /** It is so far past the criterion that it is raised whatever the model says. */
  readonly decisive?: boolean;
  readonly statement: string;
  /** Oldest first. */
  readonly events: readonly TimelineEvent[];
}

export function criterion(statement: string, events: readonly TimelineEvent[], decisive = false): Indicator[] {
  return events.length > 0 ? [{ criterion: true, decisive, statement, events }] : [];
}

export function support(statement: string, events: readonly TimelineEvent[]): Indicator[] {
  return events.length > 0 ? [{ criterion: false, statement, events }] : [];
}

/** The last event of each code in the set. */
export function lastOfEach(valueSet: ValueSet, events: readonly TimelineEvent[]): TimelineEvent[] {
  const last = new Map(events.filter(({ code }) => valueSet(code)).map((event) => [event.code, event]));
  return [...last.values()].sort((a, b) => a.time - b.time);
}
