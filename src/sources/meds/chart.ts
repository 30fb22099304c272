import type { Terminology } from '../../terminology/terminology.js';
import {
  compareEvents,
  compareText,
  type EventKind,
  type Omission,
  type Sex,
  type Timeline,
  type TimelineEvent,
  type Visit,
} from '../../timeline/timeline.js';
import { parseSex } from '../cells.js';
import { type PlaceRow, placesOf } from './places.js';

/** A row of MEDS data. A row with no time states something that always held. */
export interface MedsRow {
  readonly time?: number;
  readonly code: string;
  readonly value?: number;
  readonly text?: string;
  readonly unit?: string;
  readonly visit?: string;
  readonly end?: number;
  readonly rank?: number;
}

interface Coding {
  readonly system: string;
  readonly code: string;
}

/** What a MEDS code says, apart from its row. */
type Meaning =
  | { readonly is: 'birth' | 'death' | 'ignored' }
  | { readonly is: 'sex'; readonly sex?: Sex }
  | { readonly is: 'race' | 'ethnicity' | 'site'; readonly name: string }
  | { readonly is: 'place'; readonly part: PlaceRow['part']; readonly text?: string }
  | { readonly is: 'visit'; readonly code: Visit['code'] }
  | { readonly is: 'events'; readonly kind: EventKind; readonly codes: readonly string[]; readonly translated?: true }
  | { readonly is: 'unmapped'; readonly kind: Omission['kind']; readonly coding: Coding };

const SEVERAL = 'more than one';
const VISIT_CODES: Partial<Record<string, Visit['code']>> = {
  IP: 'Visit/IP',
  ERIP: 'Visit/IP',
  ER: 'Visit/ER',
  OP: 'Visit/OP',
};
/** How to count a code that nothing maps, by its vocabulary. The rest are taken for measurements. */
const KINDS_BY_VOCABULARY: readonly (readonly [RegExp, EventKind])[] = [
  [/PCS|PROC|CPT/i, 'procedure'],
  [/ICD|SNOMED|DIAG/i, 'diagnosis'],
  [/RXNORM|NDC|ATC|DRUG|MEDICATION/i, 'drug'],
];

/** Returns a function that makes one person's rows a Timeline. It looks each distinct code up once. */
export function chartReader(terminology: Terminology): (patientId: string, rows: readonly MedsRow[]) => Timeline {
  const meanings = new Map<string, Meaning>();
  return (patientId, rows) => {
    const person: { birth?: number; death?: number; sex?: Sex; race?: string; ethnicity?: string; site?: string } = {};
    const events: TimelineEvent[] = [];
    const visits: Visit[] = [];
    const omissions: Omission[] = [];
    const places: PlaceRow[] = [];
    const firstTime = rows.reduce((first, { time }) => Math.min(first, time ?? Infinity), Infinity);

    for (const row of rows) {
      let meaning = meanings.get(row.code);
      if (!meaning) meanings.set(row.code, (meaning = meaningOf(row.code, terminology)));
      const { visit } = row;
      const time = row.time ?? (firstTime === Infinity ? 0 : firstTime);
      const add = (kind: EventKind, code: string, details?: Partial<TimelineEvent>): number =>
        events.push({ kind, code, time, known: time, visit, undated: row.time === undefined || undefined, ...details });
      const omit = (kind: Omission['kind'], reason: Omission['reason'], label = row.code): number =>
        omissions.push({ kind, reason, label, time: row.time, visit });

      if (meaning.is === 'birth' || meaning.is === 'death') person[meaning.is] = row.time;
      else if (meaning.is === 'sex') person.sex = meaning.sex;
      else if (meaning.is === 'site') person.site ??= meaning.name;
      else if (meaning.is === 'race' || meaning.is === 'ethnicity') {
        person[meaning.is] = [undefined, meaning.name].includes(person[meaning.is]) ? meaning.name : SEVERAL;
      } else if (meaning.is === 'place') {
        places.push({ part: meaning.part, start: row.time, text: meaning.text, value: row.value });
      } else if (meaning.is === 'visit') {
        const id = visit ?? `${row.code}@${time}`;
        if (row.time === undefined) omit('visit', 'unreadable', 'a visit with no time');
        else visits.push({ id, code: meaning.code, start: time, end: row.end, state: 'finished' });
      } else if (meaning.is === 'events') {
        const ranked = meaning.kind === 'diagnosis' && row.rank !== undefined && { rank: row.rank };
        const details = { ...(meaning.translated && { translated: true }), ...ranked };
        for (const code of meaning.codes) add(meaning.kind, code, details);
      } else if (meaning.is === 'unmapped') {
        const answered = row.value === undefined && row.text && terminology.answer([meaning.coding], [row.text]);
        if (answered) add('measurement', answered.code, { answer: answered.answer });
        else if (row.value === undefined) omit(meaning.kind, meaning.coding.system === 'LOINC' ? 'value' : 'code');
        else {
          const result = terminology.measurement([meaning.coding], { value: row.value, unit: row.unit });
          if ('unmapped' in result) omit(meaning.kind, result.unmapped);
          else add('measurement', result.code, { value: result.value });
        }
      }
    }
    events.sort(compareEvents);
    visits.sort((a, b) => a.start - b.start || compareText(a.id, b.id));
    return { patientId, ...person, ...placesOf(places), events, visits, omissions, gaps: [] };
  };
}

/** MEDS's own tools write VOCABULARY//CODE, and OMOP's write VOCABULARY/CODE. */
export function splitCode(medsCode: string): Coding | undefined {
  const [, system, code] = /^([^/]+)\/{1,2}(.+)$/.exec(medsCode) ?? [];
  return system && code ? { system, code } : undefined;
}

/** A measurement comes out as `unmapped`, since its token depends on each row's unit too. */
function meaningOf(medsCode: string, terminology: Terminology): Meaning {
  if (medsCode === 'MEDS_BIRTH') return { is: 'birth' };
  if (medsCode === 'MEDS_DEATH') return { is: 'death' };
  const coding = splitCode(medsCode) ?? { system: '', code: medsCode };
  const { system, code } = coding;
  if (/^(gender|sex)$/i.test(system)) return { is: 'sex', sex: parseSex(code) };
  if (/^race$/i.test(system)) return { is: 'race', name: code };
  if (/^ethnicity$/i.test(system)) return { is: 'ethnicity', name: code };
  if (/^(care_?)?site$/i.test(system)) return { is: 'site', name: code };
  if (/^marital$/i.test(system)) return { is: 'ignored' };
  if (/^(postal_?code|zip(_?code)?)$/i.test(system)) return { is: 'place', part: 'postalCode', text: code };
  if (/^provider$/i.test(system)) return { is: 'place', part: 'provider', text: code };
  if (/^(home|address)$/i.test(system)) {
    const part = code.toLowerCase();
    // The rest may be parts of an address, which must not be listed among the unmapped codes.
    return part === 'latitude' || part === 'longitude' ? { is: 'place', part } : { is: 'ignored' };
  }
  if (/^insurance$/i.test(system)) return { is: 'events', kind: 'insurance', codes: [`Insurance/${code}`] };
  if (/^visit$/i.test(system)) {
    const visitCode = VISIT_CODES[code.toUpperCase()];
    return visitCode ? { is: 'visit', code: visitCode } : { is: 'unmapped', kind: 'visit', coding };
  }

  const diagnosis = terminology.diagnosis([coding]);
  if (diagnosis) {
    return { is: 'events', kind: 'diagnosis', codes: diagnosis.codes, translated: diagnosis.translated || undefined };
  }
  const drugs = terminology.drug([coding]);
  if (drugs.length > 0) return { is: 'events', kind: 'drug', codes: drugs };
  const procedure = terminology.procedure([coding]);
  if (procedure) return { is: 'events', kind: 'procedure', codes: [procedure] };
  const kind = KINDS_BY_VOCABULARY.find(([pattern]) => pattern.test(system))?.[1] ?? 'measurement';
  return { is: 'unmapped', kind, coding };
}
