import type { HumanName, Patient } from 'fhir/r4.js';
import { hasCode, listOf, textOf } from '../../sources/fhir/elements.js';
import { ageInYears, presentFor, type Timeline } from '../../timeline/timeline.js';
import type { Banner } from './api.js';

const RECORD_NUMBER = new Set(['MR']);

export function personName(names: readonly HumanName[] | undefined): string | undefined {
  const all = listOf(names);
  const name = all.find(({ use }) => use === 'official') ?? all.find(({ use }) => use !== 'old') ?? all[0];
  const parts = [...listOf(name?.given), name?.family].flatMap((part) => textOf(part) ?? []);
  return textOf(parts.join(' ')) ?? textOf(name?.text);
}

/** `patient` is missing when it could not be read. */
export function bannerOf(patient: Patient | undefined, timeline: Timeline, now: number): Banner {
  // A de-identified chart may lie wholly in the future.
  const present = (timeline.birth ?? now) > now ? presentFor(timeline.visits.at(-1), now) : now;
  const age = ageInYears(timeline, Math.min(present, timeline.death ?? present));
  return {
    id: timeline.patientId,
    name: personName(patient?.name),
    birthDate: textOf(patient?.birthDate),
    age: age === undefined ? undefined : Math.floor(age),
    sex: timeline.sex,
    gender: textOf(patient?.gender),
    mrn: textOf(listOf(patient?.identifier).find(({ type }) => hasCode(type, RECORD_NUMBER))?.value),
    deceased: timeline.death !== undefined,
  };
}
