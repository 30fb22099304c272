// The MIMIC-IV demo's two editions, and the importers on the publishers' files. docs/omop.md has these figures.
import { copyFileSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { shippedPath } from '../../src/platform/paths.js';
import { withPopulation } from '../../src/sources/population/open.js';
import { dotted } from '../../src/terminology/icd10cm.js';
import { importTerminology } from '../../src/terminology/import/import.js';
import { openImported } from '../../src/terminology/imported.js';
import { loadTerminology, useImported } from '../../src/terminology/terminology.js';
import type { Timeline } from '../../src/timeline/timeline.js';
import { mimicStays } from './records.js';

const scratch = mkdtempSync(join(tmpdir(), 'forechart-test-'));
afterAll(() => rmSync(scratch, { recursive: true }));

const shared = (path: string) => shippedPath('../shared', path);
const textOf = (path: string) =>
  gunzipSync(readFileSync(shared(path)))
    .toString()
    .trim();
const omopRows = (table: string): Record<string, string>[] =>
  parse(textOf(`records/mimic-iv-demo-omop/${table}.csv.gz`), { columns: true, trim: true });

const everyoneIn = (input: string) =>
  withPopulation(input, {}, async (population) => {
    const people: Timeline[] = [];
    for await (const batch of population.batches()) people.push(...batch);
    expect(population.totals.setAside).toBe(0);
    return people;
  });

test('each MIMIC stay has the same diagnoses in both editions, but for the rows that the OMOP copy lacks', async () => {
  const fhirDir = mkdtempSync(join(scratch, 'fhir'));
  for (const name of ['MimicPatient', 'MimicEncounter', 'MimicCondition']) {
    copyFileSync(shared(`records/mimic-iv-demo-fhir/${name}.ndjson.gz`), join(fhirDir, `${name}.ndjson.gz`));
  }
  const [fhir, omop] = [await everyoneIn(fhirDir), await everyoneIn(shared('records/mimic-iv-demo-omop'))];
  const diagnosesOf = (people: Timeline[]) =>
    people.flatMap(({ events }) => events).filter(({ kind }) => kind === 'diagnosis');
  const [fhirEvents, omopEvents] = [diagnosesOf(fhir), diagnosesOf(omop)];

  // Which rows the OMOP copy has is read from its files, not through our reader.
  const visitOf = new Map(omopRows('visit_occurrence').map((row) => [row.visit_source_value.split('|')[1], row]));
  const present = new Set([
    ...omopRows('condition_occurrence').map((row) => `${row.visit_occurrence_id} ${row.condition_source_value}`),
    ...omopRows('procedure_occurrence').map((row) => `${row.visit_occurrence_id} ${row.procedure_source_value}`),
  ]);
  const conditions = textOf('records/mimic-iv-demo-fhir/MimicCondition.ndjson.gz')
    .split('\n')
    .map((line) => JSON.parse(line));

  const counts = {
    stays: 0,
    identical: 0,
    fhir: 0,
    omop: 0,
    rows: conditions.length,
    absent: 0,
    absentStatusOrCause: 0,
  };
  for (const stay of mimicStays()) {
    const visit = visitOf.get(stay.identifier[0].value)!;
    const own = conditions.filter(({ encounter }) => encounter.reference === `Encounter/${stay.id}`);
    const absent = own.filter(({ code }) => !present.has(`${visit.visit_occurrence_id} ${code.coding[0].code}`));
    const inFhir = fhirEvents.filter((event) => event.visit === stay.id);
    const inOmop = omopEvents.filter((event) => event.visit === visit.visit_occurrence_id);
    const codes = (events: typeof inFhir) => [...new Set(events.map(({ code }) => code))].sort();

    expect(codes(inOmop)).toEqual(
      codes(inFhir.filter(({ source }) => !absent.some(({ id }) => source === `Condition/${id}`))),
    );
    const discharge = Date.parse(`${visit.visit_end_datetime}Z`);
    expect(inOmop.filter(({ known, basis }) => known < discharge || basis !== 'billed')).toEqual([]);

    counts.stays++;
    counts.identical += Number(codes(inOmop).length === codes(inFhir).length);
    counts.fhir += codes(inFhir).length;
    counts.omop += codes(inOmop).length;
    counts.absent += absent.length;
    counts.absentStatusOrCause += absent.filter(({ code }) => /^[EV-Z]/.test(code.coding[0].code)).length;
  }
  expect(counts).toEqual({
    stays: 275,
    identical: 25,
    fhir: 4477,
    omop: 3634,
    rows: 4506,
    absent: 866,
    absentStatusOrCause: 819,
  });
});

test("Synthea's export is read by its own CONCEPT table", async () => {
  const people = await everyoneIn(shared('records/synthea-omop'));
  const kinds = new Set(people.flatMap(({ events }) => events.map(({ kind }) => kind)));
  expect([...kinds].sort()).toEqual(['diagnosis', 'drug', 'measurement', 'procedure']);
  expect(people.flatMap(({ visits }) => visits)).toHaveLength(1791);
  expect(people.flatMap(({ omissions }) => omissions).filter(({ kind }) => kind === 'drug')).toEqual([]);
});

test("CMS's order file and NCHS's tabular list give the billable codes of their years", async () => {
  const dir = join(scratch, 'imported');
  await importTerminology(
    [shared('terminology/icd10cm-order-2026.txt.gz'), shared('terminology/icd10cm_tabular_2021.xml.gz')],
    dir,
  );
  const { icd10cm } = loadTerminology({ imported: useImported(openImported(dir).opened) });
  const years = textOf('terminology/billable-years-2016-2027.tsv.gz')
    .split('\n')
    .slice(1)
    .map((line) => line.split('\t'))
    // Every code that began or ended, and a twentieth of the rest.
    .filter(([, first, last], at) => first !== '2016' || last !== '2027' || at % 20 === 0);
  const wrongOn = (date: string, year: number) =>
    years
      .filter(
        ([key, first, last]) =>
          icd10cm.isBillable(dotted(key), date) !== (Number(first) <= year && year <= Number(last)),
      )
      .map(([key]) => key);
  expect(wrongOn('2025-10-01', 2026)).toEqual([]);
  expect(wrongOn('2021-09-30', 2021)).toEqual([]);
  expect(icd10cm.isBillable('J12.82', '2020-12-31')).toBe(false);
});
