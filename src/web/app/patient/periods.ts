import { DAY_MS } from '../../ui/format.js';
import { type Domain, extent } from '../../ui/plot.js';
import type { Records } from './records.js';

export interface Period {
  readonly value: string;
  readonly title: string;
  readonly domain: Domain;
}

const RECENT_DAYS = { '3 years': 1096, '1 year': 366, '90 days': 90 };

/** With a little room on both sides, and wide enough to hold a date. */
function padded([from, to]: Domain): Domain {
  const margin = Math.max(0.02 * (to - from), DAY_MS / 2);
  return [from - margin, to + margin];
}

/** The spans that the timeline and the labs can show, from the widest down. */
export function periodsOf(records: Records, encounterId: string | undefined): Period[] {
  const { rows, now, timeline } = records;
  const ends = rows.flatMap((row) => [records.startOf(row.records[0]!), records.endOf(row.records.at(-1)!)]);
  const [first, last] = ends.length > 0 ? extent(ends) : [now, now];
  const periods = [{ value: 'all', title: 'All', domain: padded([first, last]) }];
  for (const [title, days] of Object.entries(RECENT_DAYS)) {
    const from = now - days * DAY_MS;
    if (first < from && last > from) periods.push({ value: title, title, domain: padded([from, now]) });
  }
  const stay = timeline.visits.find(({ id, setting }) => id === encounterId && setting === 'inpatient');
  if (stay) {
    const domain = padded([stay.start, stay.end ?? Math.max(stay.start, last)]);
    periods.push({ value: 'stay', title: 'This stay', domain });
  }
  return periods;
}
