import type { Patient } from 'fhir/r4.js';
import { parseSpan } from '../../platform/time.js';
import type { Terminology } from '../../terminology/terminology.js';
import {
  compareEvents,
  type EventKind,
  type Gap,
  type Omission,
  type Sex,
  type Timeline,
  type Visit,
} from '../../timeline/timeline.js';
import type { Chart, ResourceOf, ResourceType } from './chart.js';
import { readCoverage } from './coverage.js';
import { Dates } from './dates.js';
import { conditionReader, readClaim } from './diagnoses.js';
import { listOf } from './elements.js';
import { readEncounters } from './encounters.js';
import { DRUG_RECORD_TYPES, drugReader } from './medications.js';
import { readObservation } from './observations.js';
import { circumstancesOf } from './patient.js';
import { readProcedure } from './procedures.js';
import { Reading } from './reading.js';

/** The kind of event that each resource type gives, and the statuses that say it never happened. */
export const EVENT_SOURCES = {
  Condition: { kind: 'diagnosis', voided: [] },
  Claim: { kind: 'diagnosis', voided: ['cancelled'] },
  Observation: { kind: 'measurement', voided: ['cancelled', 'registered'] },
  MedicationRequest: { kind: 'drug', voided: ['cancelled', 'draft'] },
  MedicationStatement: { kind: 'drug', voided: ['not-taken', 'intended'] },
  MedicationAdministration: { kind: 'drug', voided: ['not-done'] },
  MedicationDispense: { kind: 'drug', voided: ['cancelled', 'declined'] },
  Procedure: { kind: 'procedure', voided: ['not-done', 'preparation'] },
  Coverage: { kind: 'insurance', voided: ['cancelled', 'draft'] },
} satisfies Partial<Record<ResourceType, { kind: EventKind; voided: string[] }>>;

export type EventSource = keyof typeof EVENT_SOURCES;

const UNREAD_BIRTH: Gap = { description: 'the birth date (it is not ISO 8601)' };

const BIRTH_SEX = 'http://hl7.org/fhir/us/core/StructureDefinition/us-core-birthsex';
const SEXES = new Map<unknown, Sex>([
  ['F', 'female'],
  ['female', 'female'],
  ['M', 'male'],
  ['male', 'male'],
]);

/** Sex at birth decides which diagnoses are possible and how eGFR is computed, so it comes before `gender`. */
function sexOf(patient: Patient | undefined): Sex | undefined {
  const birthSex = listOf(patient?.extension).find(({ url }) => url === BIRTH_SEX)?.valueCode;
  return SEXES.get(birthSex) ?? SEXES.get(patient?.gender);
}

/** The organisation that keeps the record, or else that of the first visit to name one. */
function siteOf(chart: Chart, patient: Patient | undefined, visits: readonly Visit[]): string | undefined {
  let site = chart.idIn(patient?.managingOrganization, 'Organization');
  for (let i = 0; site === undefined && i < visits.length; i++)
    site = chart.idIn(chart.all('Encounter').get(visits[i]!.id)?.serviceProvider, 'Organization');
  return site;
}

export interface TimelineOptions {
  readonly patientId: string;
  readonly terminology: Terminology;
  /** When the chart was read. What it holds with no date was known by then. */
  readonly now: number;
  readonly gaps?: readonly Gap[];
}

/** Turns one patient's resources into a timeline. A resource that cannot be read becomes an omission. */
export function toTimeline(chart: Chart, { patientId, terminology, now, gaps = [] }: TimelineOptions): Timeline {
  const dates = new Dates(now);
  const encounters = readEncounters(chart, dates);
  const [patient] = chart.all('Patient').values();
  const [birth, sex] = [parseSpan(patient?.birthDate)?.first, sexOf(patient)];
  const reading = new Reading(chart, encounters, terminology, dates, { sex, birth });
  const noteBadDates = (kind: Omission['kind'], type: ResourceType): void => {
    if (dates.malformed > 0)
      reading.omissions.push({ kind, reason: 'unreadable', label: `${type} dates that are not ISO 8601` });
    dates.malformed = 0;
  };
  if (encounters.hasUndatedAdmission && dates.malformed === 0) {
    reading.omissions.push({ kind: 'visit', reason: 'unreadable', label: 'an emergency visit or stay with no date' });
  }
  noteBadDates('visit', 'Encounter');

  const readAll = <T extends EventSource>(type: T, read: (resource: ResourceOf<T>, id: string) => void): void => {
    const { kind, voided }: { kind: EventKind; voided: unknown[] } = EVENT_SOURCES[type];
    for (const [id, resource] of chart.all(type)) {
      const { status } = resource as { status?: unknown };
      if (status === 'entered-in-error' || voided.includes(status)) continue;
      try {
        read(resource, id);
      } catch {
        reading.omissions.push({ kind, reason: 'unreadable', label: `a malformed ${type}` });
      }
    }
    noteBadDates(kind, type);
  };

  readAll('Condition', conditionReader(reading));
  readAll('Claim', (claim, id) => readClaim(reading, claim, id));
  readAll('Observation', (observation, id) => readObservation(reading, observation, id));
  const readDrug = drugReader(reading);
  for (const type of DRUG_RECORD_TYPES) readAll(type, readDrug);
  readAll('Procedure', (procedure, id) => readProcedure(reading, procedure, id));
  readAll('Coverage', (coverage, id) => readCoverage(reading, coverage, id));

  return {
    patientId,
    birth,
    death: dates.first(patient?.deceasedDateTime)?.time ?? (patient?.deceasedBoolean === true ? now : undefined),
    sex,
    ...circumstancesOf(patient),
    site: siteOf(chart, patient, encounters.visits),
    events: reading.events.sort(compareEvents),
    refuted: reading.refuted.sort(compareEvents),
    visits: encounters.visits,
    omissions: reading.omissions,
    gaps: patient?.birthDate && birth === undefined ? [...gaps, UNREAD_BIRTH] : gaps,
  };
}
