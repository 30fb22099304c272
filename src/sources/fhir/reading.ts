import type { FhirResource } from 'fhir/r4.js';
import type { Terminology } from '../../terminology/terminology.js';
import type { EventKind, Omission, Timeline, TimelineEvent } from '../../timeline/timeline.js';
import type { Chart } from './chart.js';
import type { Dates, Moment } from './dates.js';
import type { Encounters, Placement } from './encounters.js';

/** Where and when a resource's events stand. */
export type Stamp = Pick<TimelineEvent, 'kind' | 'time' | 'known' | 'undated' | 'date' | 'visit' | 'source'>;
type Details = Pick<
  TimelineEvent,
  | 'value'
  | 'answer'
  | 'comparator'
  | 'rank'
  | 'basis'
  | 'tags'
  | 'translated'
  | 'provisional'
  | 'resolved'
  | 'ongoing'
  | 'localForm'
  | 'atHome'
>;

/** What a resource says of when it happened and was recorded, and of its encounter. */
export interface Timing {
  readonly happened?: Moment;
  readonly recorded?: Moment;
  readonly place?: Placement;
}

/** What has no date of its own takes its encounter's close. */
export function momentIn({ happened, recorded, place }: Timing): Moment | undefined {
  return happened ?? recorded ?? place?.close;
}

/** The work of turning one chart into events: what the readers of each resource type share. */
export class Reading {
  readonly events: TimelineEvent[] = [];
  readonly refuted: TimelineEvent[] = [];
  readonly omissions: Omission[] = [];

  constructor(
    readonly chart: Chart,
    readonly encounters: Encounters,
    readonly terminology: Terminology,
    readonly dates: Dates,
    readonly person: Pick<Timeline, 'sex' | 'birth'>,
  ) {}

  /**
   * What has no recorded time was known when it happened. What has no date and no encounter is
   * only known to be there since its last update, or now.
   */
  stamp(kind: EventKind, resource: FhirResource, id: string, timing: Timing): Stamp {
    const { recorded, place } = timing;
    const moment = momentIn(timing);
    const time =
      moment?.time ?? Math.min(this.dates.first(resource.meta?.lastUpdated)?.time ?? Infinity, this.dates.now);
    return {
      kind,
      time,
      known: Math.max(time, recorded?.time ?? time),
      undated: moment === undefined,
      date: moment?.date,
      visit: place?.visit,
      source: `${resource.resourceType}/${id}`,
    };
  }

  /** Every event is given the same fields in the same order, which keeps the code that reads them monomorphic. */
  emit({ kind, time, known, undated, date, visit, source }: Stamp, code: string, details: Details = {}): void {
    const {
      value,
      answer,
      comparator,
      rank,
      basis,
      tags,
      translated,
      provisional,
      resolved,
      ongoing,
      localForm,
      atHome,
    } = details;
    // prettier-ignore
    this.events.push({
      kind, code, time, known, undated, date, visit, source, value, answer, comparator, rank, basis, tags, translated, provisional, resolved, ongoing, localForm, atHome,
    });
  }

  omit(
    stamp: Stamp,
    reason: Omission['reason'],
    what: Pick<Omission, 'label' | 'coding' | 'code' | 'basis' | 'tags'>,
  ): void {
    const { kind, time, undated, visit } = stamp;
    this.omissions.push({ kind, reason, ...what, time: undated ? undefined : time, visit });
  }
}
