// Writes a seeded Bulk Data export of made-up patients. They are for timing, and say nothing of accuracy.

import { closeSync, mkdirSync, openSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../dist/learners/random.js';
import { shippedPath } from '../dist/platform/paths.js';
import { loadTerminology } from '../dist/terminology/terminology.js';

export const AT = '2026-06-30';

const HL7 = 'http://terminology.hl7.org/CodeSystem/';
const [LOINC, RXNORM] = ['http://loinc.org', 'http://www.nlm.nih.gov/research/umls/rxnorm'];
/** Code, name, unit, mean and spread. */
const TESTS = [
  ['4548-4', 'Hemoglobin A1c', '%', 6, 1],
  ['2345-7', 'Glucose', 'mg/dL', 110, 30],
  ['2160-0', 'Creatinine', 'mg/dL', 1, 0.4],
  ['2093-3', 'Cholesterol', 'mg/dL', 190, 50],
  ['2085-9', 'HDL cholesterol', 'mg/dL', 50, 15],
  ['8480-6', 'Systolic blood pressure', 'mm[Hg]', 128, 25],
  ['8462-4', 'Diastolic blood pressure', 'mm[Hg]', 78, 15],
  ['39156-5', 'Body mass index', 'kg/m2', 28, 8],
  ['718-7', 'Hemoglobin', 'g/dL', 13.5, 2],
  ['2951-2', 'Sodium', 'mmol/L', 139, 5],
];

/** The diagnoses and drugs that the starter next-visit model knows. */
function vocabulary(categories) {
  const { icd10cm, title } = loadTerminology();
  const { labels, network } = JSON.parse(readFileSync(shippedPath('models', 'next-visit', 'model.json'), 'utf8'));
  const diagnoses = (categories ?? labels.map(({ code }) => code)).map((code) =>
    [`${code}.9`, `${code}.0`, code].find((each) => icd10cm.has(each)),
  );
  const drugs = new Set(network.columns.map(({ name }) => name).filter((name) => name.startsWith('RxNorm/')));
  return {
    diagnoses: diagnoses.filter(Boolean).map((code) => [code, title(`ICD10CM/${code}`)]),
    drugs: [...drugs].map((token) => [token.slice(7), title(token)]),
  };
}

const hex = (value) => (Math.imul(value + 1, 0x9e3779b1) >>> 0).toString(16).padStart(8, '0');
const uuid = (a, b = 0) => `${hex(a)}-5f1c-4b7e-9a3d-${hex(b)}c0de`;
const concept = (system, code, display) =>
  `{"coding":[{"system":"${system}","code":"${code}","display":${JSON.stringify(display ?? code)}}]}`;

/**
 * A file for each type. Every patient has `visits` visits, each with an Encounter, 2 Conditions, a MedicationRequest
 * and `results` Observations. A patient's visits are far apart in the files. Few `categories` make each one common.
 */
export function writeExport(dir, { patients, visits, results = 6, seed = 1, categories }) {
  mkdirSync(dir, { recursive: true });
  const random = seededRandom(seed);
  const { diagnoses, drugs } = vocabulary(categories);
  const [files, totals] = [new Map(), { patients, lines: 0, bytes: 0 }];
  const flush = (file) => {
    totals.bytes += writeSync(file.fd, file.text);
    file.text = '';
  };
  const write = (type, id, time, fields) => {
    if (!files.has(type)) files.set(type, { fd: openSync(join(dir, `${type}.ndjson`), 'w'), text: '' });
    const file = files.get(type);
    file.text += `{"resourceType":"${type}","id":"${id}","meta":{"versionId":"1","lastUpdated":"${time}"},${fields}}\n`;
    if (file.text.length > 2 ** 16) flush(file);
    totals.lines++;
  };
  // Most of a patient's codes are among a few of their own.
  const pick = (list, patient) =>
    list[
      Math.floor(random() < 0.6 ? (patient * 31 + Math.floor(random() * 4) * 57) % list.length : random() * list.length)
    ];

  for (let patient = 0; patient < patients; patient++) {
    const birth = new Date(Date.UTC(1935, 0, 1 + Math.floor(random() * 27_000))).toISOString().slice(0, 10);
    const name = `"name":[{"use":"official","family":"Family${patient}","given":["Given"]}]`;
    write(
      'Patient',
      uuid(patient),
      '2026-01-01T00:00:00Z',
      `${name},"gender":"${random() < 0.5 ? 'female' : 'male'}","birthDate":"${birth}"`,
    );
  }
  for (let visit = 0; visit < visits; visit++) {
    for (let patient = 0; patient < patients; patient++) {
      const began = Date.parse(AT) - Math.floor(((visits - visit - random()) / visits) * 3 * 365 * 24 * 60) * 60_000;
      const [kind, hours] = random() < 0.9 ? ['AMB', 1] : random() < 0.6 ? ['EMER', 5] : ['IMP', 72];
      const [start, end] = [began, began + hours * 3_600_000].map((time) => new Date(time).toISOString());
      let serial = visit * 1000 + 1;
      const nextId = () => uuid(patient, serial++);
      const [id, subject] = [nextId(), `"subject":{"reference":"Patient/${uuid(patient)}"}`];
      const owner = `${subject},"encounter":{"reference":"Encounter/${id}"}`;
      write(
        'Encounter',
        id,
        end,
        `"status":"finished","class":{"system":"${HL7}v3-ActCode","code":"${kind}"},${subject},"period":{"start":"${start}","end":"${end}"}`,
      );
      for (let i = 0; i < 2; i++) {
        const status = `"clinicalStatus":${concept(`${HL7}condition-clinical`, 'active')},"verificationStatus":${concept(`${HL7}condition-ver-status`, 'confirmed')}`;
        const code = concept('http://hl7.org/fhir/sid/icd-10-cm', ...pick(diagnoses, patient));
        write(
          'Condition',
          nextId(),
          end,
          `${status},"category":[${concept(`${HL7}condition-category`, 'encounter-diagnosis')}],"code":${code},${owner},"recordedDate":"${start}"`,
        );
      }
      write(
        'MedicationRequest',
        nextId(),
        end,
        `"status":"active","intent":"order","medicationCodeableConcept":${concept(RXNORM, ...pick(drugs, patient))},${owner},"authoredOn":"${start}"`,
      );
      for (let i = 0, first = Math.floor(random() * TESTS.length); i < results; i++) {
        const [code, name, unit, mean, spread] = TESTS[(first + i) % TESTS.length];
        const value = `{"value":${(mean + spread * (random() + random() - 1)).toFixed(1)},"unit":"${unit}","system":"http://unitsofmeasure.org","code":"${unit}"}`;
        write(
          'Observation',
          nextId(),
          end,
          `"status":"final","category":[${concept(`${HL7}observation-category`, 'laboratory')}],"code":${concept(LOINC, code, name)},${owner},"effectiveDateTime":"${start}","issued":"${end}","valueQuantity":${value}`,
        );
      }
    }
  }
  for (const file of files.values()) {
    flush(file);
    closeSync(file.fd);
  }
  return totals;
}
