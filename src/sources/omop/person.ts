import { parseSpan } from '../../platform/time.js';
import type { Home, Timeline } from '../../timeline/timeline.js';
import { CellError, parsePosition, parseSex } from '../cells.js';
import { ETHNICITIES, RACES, SEXES } from './concepts.js';
import { BrokenRow, type Row } from './rows.js';
import type { ConceptOf } from './terms.js';

export type Person = Pick<Timeline, 'birth' | 'sex' | 'race' | 'ethnicity' | 'homes' | 'primaryCare' | 'site'>;

const NOT_STATED =
  /^$|^n\/?a$|^unk|unknown|unable|declin|refus|not (?:specified|reported|recorded)|no (?:information|matching)/i;

const stated = (text: string): string | undefined => (NOT_STATED.test(text) ? undefined : text);

/** The first instant of the day, month or year that is given, as for FHIR's `birthDate`. */
function birthOf(row: Row): number | undefined {
  const [year, month, day] = [row.number('year'), row.number('month'), row.number('day')];
  const exact = month && day ? undefined : row.moment('date', 'datetime')?.iso.slice(0, 10);
  if (exact && (!year || exact.startsWith(String(year)))) return parseSpan(exact)?.first;
  if (!year) return undefined;
  const parts = month ? (day ? [year, month, day] : [year, month]) : [year];
  const birth = parseSpan(parts.map((part) => String(part).padStart(2, '0')).join('-'));
  if (birth) return birth.first;
  throw new BrokenRow('has a year, month and day of birth that are no date');
}

/** Nothing here reports a fault, since one bad coordinate should not cost the person. */
function homesOf([zip = '', latitude = '', longitude = '']: readonly string[] = []): Home[] | undefined {
  let position: Home['position'];
  try {
    position = parsePosition(latitude, longitude);
  } catch (error) {
    if (!(error instanceof CellError)) throw error;
  }
  const postalCode = stated(zip.replace(/\.0$/, ''));
  return position || postalCode ? [{ position, postalCode }] : undefined;
}

export function readPerson(row: Row, conceptOf: ConceptOf): Person {
  const race = conceptOf(row.concept('race'));
  const provider = row.reference('provider');
  return {
    birth: birthOf(row),
    sex: SEXES.get(row.concept('concept')) ?? parseSex(row.text('source')),
    race: RACES.get(row.concept('race')) ?? stated(race?.vocabulary === 'Race' ? race.name : row.text('raceSource')),
    ethnicity: ETHNICITIES.get(row.concept('ethnicity')) ?? stated(row.text('ethnicitySource')),
    site: row.reference('site'),
    homes: homesOf(row.place),
    primaryCare: provider === undefined ? undefined : [{ id: provider }],
  };
}
