// What a chart and its rows take in memory. It is estimated and not measured, so that the same input gives the same draw.

import type { Timeline } from '../../timeline/timeline.js';

/** On Node 20, with the room that the garbage collector needs. `bench/train-memory.js` checks them. */
const CHART_BYTES = { person: 1200, event: 240, visit: 300, omission: 320 };

/** What a task's learners keep for a row: in any case, and for each event and each distinct code before its time. */
export interface RowBytes {
  readonly row: number;
  readonly event: number;
  readonly code: number;
}

export function chartBytes({ events, visits, omissions }: Timeline): number {
  const { person, event, visit, omission } = CHART_BYTES;
  return person + event * events.length + visit * visits.length + omission * omissions.length;
}

export function rowsBytes({ events }: Timeline, rows: readonly { readonly at: number }[], each: RowBytes): number {
  const codes = new Set<string>();
  let [bytes, seen] = [0, 0];
  for (const at of Float64Array.from(rows, (row) => row.at).sort()) {
    while (seen < events.length && events[seen]!.time <= at) codes.add(events[seen++]!.code);
    bytes += each.row + each.event * seen + each.code * codes.size;
  }
  return bytes;
}

/** The chart less the text that only a card shows, which is about half of one that was read from FHIR. */
export function slim(timeline: Timeline): Timeline {
  const ids = new Map<string | undefined, string>(timeline.visits.map(({ id }) => [id, id]));
  const events = timeline.events.map((event) =>
    event.source === undefined && event.date === undefined
      ? event
      : { ...event, source: undefined, date: undefined, visit: ids.get(event.visit) ?? event.visit },
  );
  return { ...timeline, events };
}
