// The timeline's entries and visits as one numbered list of records, and those as rows.

import type { EntryKind, LabSeries, Pointer, Timeline, Visit } from '../../../views/app/api.js';
import { capitalized, day, number } from '../../ui/format.js';
import type { Domain } from '../../ui/plot.js';

export type Lane = EntryKind | 'visit';

export const LANES: Record<Lane, string> = {
  visit: 'Visits',
  diagnosis: 'Diagnoses',
  measurement: 'Labs and vital signs',
  drug: 'Drugs',
  procedure: 'Procedures',
  insurance: 'Coverage',
};

const SETTINGS: Record<Visit['setting'], string> = {
  inpatient: 'Hospital stay',
  emergency: 'Emergency visit',
  outpatient: 'Outpatient visit',
};

/** One concept, or one kind of visit. */
export interface Row {
  readonly lane: Lane;
  readonly code?: string;
  readonly title: string;
  /** Oldest first. */
  readonly records: number[];
}

/** What is highlighted. */
export interface Selection {
  readonly title: string;
  /** Oldest first. */
  readonly records: readonly number[];
  /** The one whose source is shown. */
  readonly shown: number;
  /** The driver, indicator or condition that it came from. */
  readonly pointer?: Pointer;
}

export interface Description {
  readonly title: string;
  readonly facts: string;
  /** Such as `Observation/123`. */
  readonly source: string;
  readonly visit?: Visit;
}

/** An entry keeps its index, and the visits follow the entries. */
export class Records {
  /** By lane, the latest first. */
  readonly rows: Row[];
  readonly #entryCount: number;

  constructor(
    readonly timeline: Timeline,
    readonly now: number,
  ) {
    const { concepts, entries, visits } = timeline;
    this.#entryCount = entries.time.length;
    const rows = concepts.map(({ kind, code, title }): Row => {
      const shown = kind === 'diagnosis' ? { code, title } : { title: capitalized(title) };
      return { lane: kind, ...shown, records: [] };
    });
    entries.concept.forEach((concept, entry) => rows[concept]!.records.push(entry));
    for (const [setting, title] of Object.entries(SETTINGS)) {
      const records = visits.flatMap((visit, index) => (visit.setting === setting ? this.#entryCount + index : []));
      rows.push({ lane: 'visit', title, records });
    }
    const latest = ({ records }: Row): number => this.startOf(records.at(-1)!);
    const lanes = Object.keys(LANES);
    this.rows = rows
      .filter(({ records }) => records.length > 0)
      .sort((a, b) => lanes.indexOf(a.lane) - lanes.indexOf(b.lane) || latest(b) - latest(a));
  }

  startOf(record: number): number {
    return this.timeline.entries.time[record] ?? this.#visit(record)!.start;
  }

  /** Only a visit lasts. */
  endOf(record: number): number {
    const visit = this.#visit(record);
    return visit?.end ?? (visit?.state === 'open' ? Math.max(visit.start, this.now) : this.startOf(record));
  }

  within(record: number, [from, to]: Domain): boolean {
    return this.endOf(record) >= from && this.startOf(record) <= to;
  }

  select(title: string, pointer: Pointer): Selection {
    const records = [...pointer.entries, ...pointer.visits.map((visit) => this.#entryCount + visit)];
    records.sort((a, b) => this.startOf(a) - this.startOf(b));
    return { title, records, shown: records.at(-1)!, pointer };
  }

  dayOf(record: number): string {
    const details = this.timeline.entries.details[record];
    return details?.undated ? 'undated' : (details?.date ?? day(this.startOf(record)));
  }

  /** A result with its unit. */
  valueOf(record: number): string | undefined {
    const { concepts, entries } = this.timeline;
    const [value, details] = [entries.value[record], entries.details[record]];
    if (value === null || value === undefined) return details?.answer;
    return [details?.comparator, number(value), concepts[entries.concept[record]!]!.unit].filter(Boolean).join(' ');
  }

  /** Where a numeric result surely lies outside the range. `<50` is not high, whatever the range. */
  flagOf(record: number, { low = -Infinity, high = Infinity }: LabSeries['range'] = {}): 'Low' | 'High' | undefined {
    const { entries } = this.timeline;
    const [value, comparator = ''] = [entries.value[record]!, entries.details[record]?.comparator];
    if (comparator === '<' ? value <= low : value < low && !comparator.startsWith('>')) return 'Low';
    if (comparator === '>' ? value >= high : value > high && !comparator.startsWith('<')) return 'High';
    return undefined;
  }

  describe(record: number): Description {
    const visit = this.#visit(record);
    if (visit) {
      const days = new Set([day(visit.start), day(visit.end ?? visit.start)]);
      const facts = [[...days].join(' to '), SETTINGS[visit.setting], visit.state].join(' · ');
      return { title: visit.title, facts, source: `Encounter/${visit.id}`, visit };
    }
    const { concepts, entries } = this.timeline;
    const { system, code, title } = concepts[entries.concept[record]!]!;
    const flags = (['billed', 'provisional', 'resolved', 'ongoing'] as const).filter(
      (flag) => entries.details[record]?.[flag],
    );
    return {
      title: [capitalized(title), this.valueOf(record)].filter(Boolean).join(': '),
      facts: [this.dayOf(record), `read as ${system} ${code}`, ...flags].join(' · '),
      source: entries.source[record]!,
    };
  }

  #visit(record: number): Visit | undefined {
    return record < this.#entryCount ? undefined : this.timeline.visits[record - this.#entryCount];
  }
}
