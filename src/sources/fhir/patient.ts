// Where a patient lives and who looks after them. Nothing here reports a fault, since that would quote an address.

import type { Address, Extension, Patient } from 'fhir/r4.js';
import { parseSpan } from '../../platform/time.js';
import type { Home, Position, Provider, Timeline } from '../../timeline/timeline.js';
import { listOf, targetOf, textOf } from './elements.js';

const GEOLOCATION = 'http://hl7.org/fhir/StructureDefinition/geolocation';
const US_CORE = 'http://hl7.org/fhir/us/core/StructureDefinition/us-core-';
const NULL_FLAVORS = new Set<unknown>(['UNK', 'ASKU', 'NI', 'asked-declined']);

function extensionsOf(holder: { extension?: Extension[] } | undefined, url: string): Extension[] {
  return listOf(holder?.extension).filter((extension) => extension?.url === url);
}

function positionOf(address: Address): Position | undefined {
  const [geolocation] = extensionsOf(address, GEOLOCATION);
  const degrees = (name: string): number => {
    const value: unknown = extensionsOf(geolocation, name)[0]?.valueDecimal;
    return typeof value === 'number' ? value : Number(textOf(value));
  };
  const [latitude, longitude] = [degrees('latitude'), degrees('longitude')];
  // A geocoder that fails often answers 0, 0.
  const valid = Math.abs(latitude) <= 90 && Math.abs(longitude) <= 180 && (latitude !== 0 || longitude !== 0);
  return valid ? { latitude, longitude } : undefined;
}

function homeOf(address: Address): Home | undefined {
  const [start, end] = [parseSpan(address.period?.start)?.first, parseSpan(address.period?.end)?.last];
  const use = address.use ?? 'home';
  // Without its end, an old address would pass for the present one.
  if (use !== 'home' && !(use === 'old' && end !== undefined)) return undefined;
  const code: unknown = address.postalCode;
  const postalCode = typeof code === 'number' ? String(code) : textOf(textOf(code)?.trim());
  const position = positionOf(address);
  // A move to a place that we cannot locate still ends the stay at the one before.
  return position || postalCode || start !== undefined ? { start, end, position, postalCode } : undefined;
}

/** `homeAt` takes the last that fits. So of those that start together, the surest goes last, or the first listed. */
function homesOf(patient: Patient): Home[] {
  const homes = listOf(patient.address).flatMap((address) => {
    const home = address && homeOf(address);
    if (!home) return [];
    return { home, sureness: (address.type === 'postal' ? 0 : 2) + (address.use === 'home' ? 1 : 0) };
  });
  const compare = (a: number, b: number): number => (a < b ? -1 : a > b ? 1 : 0);
  return homes
    .reverse()
    .sort(
      (a, b) =>
        compare(a.home.start ?? -Infinity, b.home.start ?? -Infinity) ||
        compare(b.home.end ?? Infinity, a.home.end ?? Infinity) ||
        a.sureness - b.sureness,
    )
    .map(({ home }) => home);
}

function primaryCareOf(patient: Patient): Provider[] | undefined {
  const targets = listOf(patient.generalPractitioner).flatMap((reference) => {
    const target = targetOf(reference);
    return target ? { id: target.id, type: target.type ?? reference.type } : [];
  });
  const chosen =
    targets.find(({ type }) => type === 'Practitioner') ??
    targets.find(({ type }) => type !== 'Organization') ??
    targets[0];
  return chosen && [{ id: chosen.id }];
}

/** The OMB category, whose few values make better subgroups than the free text. */
function categoryOf(patient: Patient, name: 'race' | 'ethnicity'): string | undefined {
  const [extension] = extensionsOf(patient, US_CORE + name);
  const codings = extensionsOf(extension, 'ombCategory').map(({ valueCoding }) => valueCoding ?? {});
  const known = codings.filter(({ code }) => !NULL_FLAVORS.has(code));
  if (new Set(known.map(({ code }) => code)).size > 1) return 'more than one';
  if (codings.length > 0 && known.length === 0) return undefined;
  return textOf(known[0]?.display) ?? textOf(extensionsOf(extension, 'text')[0]?.valueString) ?? textOf(known[0]?.code);
}

export function circumstancesOf(
  patient: Patient | undefined,
): Pick<Timeline, 'race' | 'ethnicity' | 'homes' | 'primaryCare'> {
  if (!patient) return {};
  const homes = homesOf(patient);
  return {
    race: categoryOf(patient, 'race'),
    ethnicity: categoryOf(patient, 'ethnicity'),
    homes: homes.length > 0 ? homes : undefined,
    primaryCare: primaryCareOf(patient),
  };
}
