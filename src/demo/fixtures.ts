import { readdirSync, readFileSync } from 'node:fs';
import type { Bundle, Encounter, FhirResource, Patient } from 'fhir/r4.js';
import { ForechartError } from '../platform/errors.js';
import { shippedPath } from '../platform/paths.js';
import { DAY_MS, isoDate } from '../platform/time.js';
import { textOf } from '../sources/fhir/elements.js';

/** One synthetic patient of fhir-fixtures/. */
export interface Fixture {
  readonly patient: Patient;
  /** The latest encounter: an office visit that has just begun, or a stay that has just ended. */
  readonly encounter: Encounter;
  /** The whole chart, the two above included. */
  readonly resources: readonly FhirResource[];
}

const DATE_IN_JSON = /(?<=")\d{4}-\d\d-\d\d(?=["T])/g;
const NOT_HELD = ['planned', 'cancelled', 'entered-in-error'];

/**
 * The patients in the order of their file names, each moved forward or back until its Bundle's timestamp lies in the
 * 24 hours up to `now`. They move by whole days, so that intervals, ages and times of day stay as written.
 */
export function loadFixtures(now: number): Fixture[] {
  return readdirSync(shippedPath('fhir-fixtures'))
    .filter((file) => file.endsWith('.json'))
    .sort()
    .map((file) => loadFixture(shippedPath('fhir-fixtures', file), now));
}

function loadFixture(path: string, now: number): Fixture {
  const json = readFileSync(path, 'utf8');
  const anchor = Date.parse((JSON.parse(json) as Bundle).timestamp ?? '');
  if (Number.isNaN(anchor)) throw new ForechartError('invalid-input', `${path} needs a Bundle.timestamp.`);
  const shiftMs = Math.floor((now - anchor) / DAY_MS) * DAY_MS;
  const moved = json.replace(DATE_IN_JSON, (date) => isoDate(Date.parse(date) + shiftMs));
  const resources = (JSON.parse(moved) as Bundle<FhirResource>).entry?.flatMap(({ resource }) => resource ?? []) ?? [];
  const patient = resources.find((resource) => resource.resourceType === 'Patient');
  const encounter = latestEncounter(resources);
  if (!patient || !encounter) throw new ForechartError('invalid-input', `${path} needs a Patient and an Encounter.`);
  return { patient, encounter, resources };
}

/** Of those that took place. */
export function latestEncounter(resources: readonly FhirResource[]): Encounter | undefined {
  const startOf = ({ period }: Encounter): number => Date.parse(period?.start ?? '') || 0;
  return resources
    .filter((resource) => resource.resourceType === 'Encounter')
    .filter(({ status }) => !NOT_HELD.includes(status))
    .sort((a, b) => startOf(a) - startOf(b))
    .at(-1);
}

export const isStay = (encounter: Encounter | undefined): boolean => encounter?.class?.code === 'IMP';

/** The Patient's narrative, without its markup. */
export function narrativeOf({ text }: Patient): string | undefined {
  return textOf(text?.div)?.replace(/<[^<>]*>/g, '');
}
