// A made-up hospital's export, with no splits: four yearly visits a person.

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../../src/learners/random.js';
import { concept, ICD10 } from '../server/charts.js';

const RACE = 'http://hl7.org/fhir/us/core/StructureDefinition/us-core-race';
export const idOf = (person: number) => `person-${person}-x`;

/** Hypertension comes with age, far more often than a survey reports it. Most who get it have had albuterol first. */
export function writeExport(dir: string, people: number): string {
  const random = seededRandom(1);
  const resources = Array.from({ length: people }, (_, person) => {
    const id = idOf(person);
    const subject = { reference: `Patient/${id}` };
    const age = 25 + Math.floor(55 * random());
    const race = person < 4 ? 'Rare <b>name</b>' : person % 3 ? 'White' : 'Black <i>text</i>';
    const own: object[] = [
      {
        resourceType: 'Patient',
        id,
        gender: person % 2 ? 'female' : 'male',
        birthDate: `${2020 - age}-01-01`,
        extension: [{ url: RACE, extension: [{ url: 'text', valueString: race }] }],
        managingOrganization: { reference: `Organization/${person % 4 ? 'main' : 'north'}` },
      },
    ];
    let [isComing, has] = [false, false];
    for (let year = 2020; year < 2024; year++) {
      const [visit, time] = [`${id}-${year}`, `${year}-03-0${2025 - year}T10:00:00Z`];
      const where = { subject, encounter: { reference: `Encounter/${visit}` } };
      const period = { start: time, end: time };
      own.push({ resourceType: 'Encounter', id: visit, subject, status: 'finished', class: { code: 'AMB' }, period });
      has ||= isComing;
      const codes = [
        'M54.50',
        ...(has ? ['I10'] : []),
        ...(random() < 0.2 ? ['J06.9'] : []),
        ...(person % 2 ? ['J45.909'] : []),
      ];
      for (const code of codes)
        own.push({
          resourceType: 'Condition',
          id: `${visit}-${code}`,
          ...where,
          code: concept(ICD10, code),
          recordedDate: time,
        });
      isComing = !has && random() < age / 250;
      if (!isComing || random() < 0.4) continue;
      const order = {
        status: 'active',
        intent: 'order',
        medicationCodeableConcept: { text: 'albuterol' },
        authoredOn: time,
      };
      own.push({ resourceType: 'MedicationRequest', id: visit, ...where, ...order });
    }
    return own;
  });
  mkdirSync(dir, { recursive: true });
  writeFileSync(
    join(dir, 'all.ndjson'),
    resources
      .flat()
      .map((resource) => JSON.stringify(resource))
      .join('\n'),
  );
  return dir;
}
