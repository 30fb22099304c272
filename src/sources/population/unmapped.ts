// A data set's most frequent unmapped codes.

import { compareText, type Omission, type Timeline } from '../../timeline/timeline.js';
import { splitCode } from '../meds/chart.js';

export interface UnmappedCode {
  /** With `code`, what a site's map must name. Both are empty for a record that has only text. */
  readonly system: string;
  readonly code: string;
  readonly label: string;
  /** `code`: nothing maps it. `unit`: the test is known, and the unit in the label is not. */
  readonly reason: 'code' | 'unit';
  records: number;
  patients: number;
}

export interface UnmappedKind {
  readonly kind: Omission['kind'];
  /** Events that were read, and records that were not. */
  mapped: number;
  unmapped: number;
  readonly codes: UnmappedCode[];
}

/** Free text can be different in every record. Past this many codes of a kind, the rarer half are forgotten. */
const MAX_CODES = 200_000;

const mostFirst = (a: UnmappedCode, b: UnmappedCode): number =>
  b.records - a.records || compareText(`${a.system}|${a.code}|${a.label}`, `${b.system}|${b.code}|${b.label}`);

/** MEDS gives only a label, which is its `VOCABULARY/CODE`. */
function codingOf({ coding, label }: Omission, format: string): Pick<UnmappedCode, 'system' | 'code'> {
  if (coding === undefined && format === 'MEDS') return splitCode(label) ?? { system: '', code: '' };
  const [, system = '', code = ''] = /^([^|]*)\|(.*)$/s.exec(coding ?? '') ?? [];
  return { system, code };
}

export async function findUnmapped(
  batches: AsyncIterable<readonly Timeline[]>,
  format: string,
  top: number,
): Promise<UnmappedKind[]> {
  const kinds = new Map<Omission['kind'], { mapped: number; unmapped: number; codes: Map<string, UnmappedCode> }>();
  const tallyOf = (kind: Omission['kind']): NonNullable<ReturnType<typeof kinds.get>> =>
    kinds.get(kind) ?? kinds.set(kind, { mapped: 0, unmapped: 0, codes: new Map() }).get(kind)!;

  for await (const batch of batches) {
    for (const { events, omissions } of batch) {
      for (const { kind } of events) tallyOf(kind).mapped++;
      const seen = new Set<UnmappedCode>();
      for (const omission of omissions) {
        const { kind, reason, label, coding } = omission;
        if (reason !== 'code' && reason !== 'unit') continue;
        const tally = tallyOf(kind);
        const key = `${reason} ${coding} ${reason === 'code' && coding ? '' : label}`;
        let entry = tally.codes.get(key);
        if (!entry)
          tally.codes.set(key, (entry = { ...codingOf(omission, format), label, reason, records: 0, patients: 0 }));
        tally.unmapped++;
        entry.records++;
        if (!seen.has(entry)) entry.patients++;
        seen.add(entry);
      }
    }
    for (const tally of kinds.values()) {
      if (tally.codes.size <= MAX_CODES) continue;
      tally.codes = new Map([...tally.codes].sort(([, a], [, b]) => mostFirst(a, b)).slice(0, MAX_CODES / 2));
    }
  }
  return [...kinds]
    .map(([kind, tally]) => ({ kind, ...tally, codes: [...tally.codes.values()].sort(mostFirst).slice(0, top) }))
    .sort((a, b) => compareText(a.kind, b.kind));
}
