// One patient out of FHIR files, with nothing written to disk.

import { basename } from 'node:path';
import { ForechartError } from '../../platform/errors.js';
import type { Gap } from '../../timeline/timeline.js';
import { nothingSeen, see, withAbsentKinds } from './absent.js';
import type { PatientChart } from './bundle.js';
import { Chart } from './chart.js';
import { type Entry, idOf, isResource, patientReferenceOf } from './elements.js';
import {
  assertUncut,
  type Deletion,
  deletionsIn,
  deletionTest,
  exportGaps,
  faultOf,
  fhirFilesIn,
  isLogOrManifest,
  LINE_FILE,
  parseJson,
} from './folder.js';
import { pageOf, shortfallOf } from './pages.js';
import { MAX_TEXT_BYTES, textsOf, tooLong } from './shards/lines.js';

const MAX_NAMED = 3;
const NO_PATIENT = 'The input holds no Patient resource in UTF-8 JSON.';

const everything = (): boolean => true;

/** The JSON texts of a file: its lines, or the whole of it. */
async function* documentsIn(file: string): AsyncGenerator<{ json: string; line?: number }> {
  let [whole, line] = ['', 0];
  for await (const text of textsOf(file)) {
    if (!LINE_FILE.test(file)) {
      if ((whole += text).length > MAX_TEXT_BYTES) throw tooLong(file);
      continue;
    }
    assertUncut(file, text);
    for (const json of text.replace(/\r?\n$/, '').split(/\r\n?|\n/)) {
      line++;
      if (json.trim()) yield { json, line };
    }
  }
  if (!LINE_FILE.test(file)) yield { json: whole };
}

async function readDeletions(files: readonly string[]): Promise<Deletion[]> {
  const deletions: Deletion[][] = [];
  for (const file of files) {
    for await (const { json } of documentsIn(file)) {
      const value = json.includes('"DELETE"') && parseJson(json);
      if (isResource(value)) deletions.push(deletionsIn(value));
    }
  }
  return deletions.flat();
}

/** The resources of each document that passes `wanted`. A broken line goes to `broken`; a broken file is an error. */
async function* read(
  files: readonly string[],
  wanted: (json: string) => boolean,
  broken: (where: string) => void,
): AsyncGenerator<readonly Entry[]> {
  for (const file of files) {
    for await (const { json, line } of documentsIn(file)) {
      if (line !== undefined && !wanted(json)) continue;
      const value = parseJson(json);
      const where = line === undefined ? basename(file) : `${basename(file)} line ${line}`;
      if (isResource(value)) {
        const page = pageOf(value);
        if (shortfallOf(page)) broken(where);
        yield page.entries;
      } else if (files.length > 1 && isLogOrManifest(value)) {
        continue;
      } else if (line !== undefined) {
        broken(where);
      } else {
        throw new ForechartError('invalid-input', `${file} ${faultOf(json)}.`);
      }
    }
  }
}

/** The only patient in the files, or the one whose encounter this is. */
async function findPatient(files: readonly string[], encounterId: string | undefined): Promise<string> {
  const wanted = (json: string): boolean => json.includes('"Patient"') || json.includes('"Encounter"');
  const index = new Chart();
  for await (const entries of read(files, wanted, () => {})) {
    for (const entry of entries) {
      const { resourceType } = entry.resource;
      if (resourceType === 'Patient' || (resourceType === 'Encounter' && idOf(entry) === encounterId)) index.add(entry);
    }
  }
  const ids = [...index.all('Patient').keys()];
  if (ids.length === 1) return ids[0]!;
  if (ids.length === 0) throw new ForechartError('invalid-input', NO_PATIENT);
  const owner = index.idIn(index.all('Encounter').get(encounterId ?? '')?.subject, 'Patient');
  if (owner !== undefined) return owner;
  const advice =
    encounterId === undefined ? 'choose one with --patient ID or --encounter ID' : 'none has that encounter';
  throw new ForechartError('invalid-input', `The input holds ${ids.length} patients: ${advice}.`);
}

/** Reads one patient from a Bundle, an NDJSON file or a folder of these, gzipped or not. It keeps no one else's data. */
export async function readPatientFiles(
  path: string,
  choice: { patientId?: string; encounterId?: string },
): Promise<PatientChart> {
  const files = fhirFilesIn(path);
  if (files.length === 0) throw new ForechartError('invalid-input', `${path} holds no .ndjson or .json file.`);
  const isDeleted = deletionTest(files.length > 1 ? await readDeletions(files) : []);
  const patientId = choice.patientId ?? (await findPatient(files, choice.encounterId));
  const chart = new Chart();
  const brokenAt: string[] = [];
  const seen = nothingSeen();
  for await (const entries of read(files, everything, (where) => brokenAt.push(where))) {
    // A Bundle's `urn:uuid:` names mean something only inside it.
    const names = entries.length > 1 ? new Chart(entries) : chart;
    const ours = names === chart || names.all('Patient').has(patientId) || names.all('Patient').size === 0;
    for (const entry of entries) {
      see(seen, entry.resource.resourceType, idOf(entry));
      if (isDeleted(entry)) continue;
      if (!names.isForeign(entry, patientId) && (ours || patientReferenceOf(entry.resource))) chart.add(entry);
    }
  }
  if (chart.all('Patient').size === 0)
    throw new ForechartError('invalid-input', 'The input has no Patient with that id.');

  return { patientId, chart, gaps: [...withAbsentKinds(exportGaps(path), [seen]), ...gapsAt(brokenAt)] };
}

function gapsAt(brokenAt: readonly string[]): Gap[] {
  const more = brokenAt.length > MAX_NAMED ? ` and ${brokenAt.length - MAX_NAMED} more` : '';
  const description = `${brokenAt.slice(0, MAX_NAMED).join(', ')}${more} (malformed or incomplete)`;
  return brokenAt.length > 0 ? [{ description }] : [];
}
