import type { Result, Stay } from '../../features/stay/stay.js';
import { DAY_MS } from '../../platform/time.js';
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
  /** The first that is abnormal, where the first of `events` is a baseline. */
  readonly firstAbnormal?: TimelineEvent;
}

export function criterion(statement: string, events: readonly TimelineEvent[], decisive = false): Indicator[] {
  return events.length > 0 ? [{ criterion: true, decisive, statement, events }] : [];
}

export function support(statement: string, events: readonly TimelineEvent[]): Indicator[] {
  return events.length > 0 ? [{ criterion: false, statement, events }] : [];
}

export const isBelow = ({ value, comparator }: Result, limit: number): boolean =>
  comparator === '<' ? value <= limit : value < limit && !comparator?.startsWith('>');
export const isAbove = ({ value, comparator }: Result, limit: number): boolean =>
  comparator === '>' ? value >= limit : value > limit && !comparator?.startsWith('<');

/** The last event of each code in the set. */
export function lastOfEach(valueSet: ValueSet, events: readonly TimelineEvent[]): TimelineEvent[] {
  const last = new Map(events.filter(({ code }) => valueSet(code)).map((event) => [event.code, event]));
  return [...last.values()].sort((a, b) => a.time - b.time);
}

export function earlierDiagnosis(has: ValueSet, stay: Stay): Indicator[] {
  return support('Diagnosed before this visit', lastOfEach(has, stay.earlierDiagnoses).slice(-1));
}

/**
 * True if it was there by the end of the stay's first day, and false if a result of that day was not yet abnormal.
 * A test that was first done later says neither, nor does a drug or a diagnosis.
 */
export function presentOnAdmission({ events, firstAbnormal = events[0]! }: Indicator, stay: Stay): boolean | undefined {
  if (!stay.inpatient || firstAbnormal.undated || firstAbnormal.kind !== 'measurement') return undefined;
  const isEarly = ({ time }: TimelineEvent): boolean => time < stay.start + DAY_MS;
  const { during } = stay.results(firstAbnormal.code);
  // A rise within the first day began from a result that was taken here.
  if (firstAbnormal !== events[0] && events[0]!.time >= stay.start && events[0]!.time < firstAbnormal.time)
    return false;
  if (isEarly(firstAbnormal)) return true;
  return during.some(isEarly) ? false : undefined;
}
