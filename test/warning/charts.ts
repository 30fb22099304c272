// Timelines for tests of cohorts and features. Times are days before AT.

import { NO_ENVIRONMENT } from '../../src/sources/environment/load.js';
import { compareEvents, type Timeline } from '../../src/timeline/timeline.js';

export const AT = Date.parse('2025-12-31T23:59:59.999Z');
export const DAY = 86_400_000;
export const NOWHERE = { environment: NO_ENVIRONMENT, panels: [] };

const KINDS: Record<string, string> = { ICD10CM: 'diagnosis', LOINC: 'measurement', RxNorm: 'drug' };

export const event = (code: string, daysAgo: number, more = {}): any => ({
  kind: KINDS[code.split('/')[0]],
  code,
  time: AT - daysAgo * DAY,
  known: AT - daysAgo * DAY,
  ...more,
});

let serial = 0;

/** A visit and its diagnoses. `J44.1#2` is ranked second. */
export function visit(kind: 'OP' | 'ER' | 'IP', daysAgo: number, ...diagnoses: string[]): any[] {
  const id = `v${++serial}`;
  const coded = diagnoses.map((text) => {
    const [code, rank] = text.split('#');
    return event(`ICD10CM/${code}`, daysAgo, { visit: id, rank: rank && Number(rank) });
  });
  return [{ id, code: `Visit/${kind}`, start: AT - daysAgo * DAY, state: 'finished' }, ...coded];
}

export function chart(entries: any[], { age = 60, ...more }: any = {}): Timeline {
  const all = entries.flat();
  return {
    patientId: `p${++serial}`,
    birth: AT - age * 365.25 * DAY - DAY,
    sex: 'female',
    events: all.filter(({ kind }) => kind).sort(compareEvents),
    visits: all.filter(({ state }) => state).sort((a, b) => a.start - b.start),
    omissions: [],
    gaps: [],
    ...more,
  };
}
