import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline, type Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { createGunzip } from 'node:zlib';
import { ForechartError } from '../../platform/errors.js';
import { compareText, type Gap } from '../../timeline/timeline.js';
import type { PatientChart } from './bundle.js';
import { Chart } from './chart.js';
import { type Entry, idOf, isResource, patientReferenceOf } from './elements.js';
import { pageOf, shortfallOf } from './pages.js';

const FHIR_FILE = /\.(json|ndjson|jsonl)(\.gz)?$/i;
const LINE_FILE = /\.(ndjson|jsonl)(\.gz)?$/i;
const MAX_NAMED = 3;
const NO_PATIENT = 'The input holds no Patient resource in UTF-8 JSON.';

const everything = (): boolean => true;

async function filesIn(path: string): Promise<string[]> {
  if (!(await stat(path)).isDirectory()) return [path];
  // The dot files that macOS leaves beside copies are no data.
  const names = (await readdir(path)).filter((name) => FHIR_FILE.test(name) && !name.startsWith('.')).sort();
  if (names.length === 0) throw new ForechartError('invalid-input', `${path} holds no .ndjson or .json file.`);
  return names.map((name) => join(path, name));
}

/** The JSON texts of a file: its lines, or the whole of it. */
async function* documentsIn(file: string): AsyncGenerator<{ json: string; line?: number }> {
  let input: Readable = createReadStream(file);
  if (/\.gz$/i.test(file)) input = pipeline(input, createGunzip(), () => {});
  try {
    if (!LINE_FILE.test(file)) {
      yield { json: await text(input) };
      return;
    }
    let line = 0;
    for await (const json of createInterface({ input, crlfDelay: Infinity })) {
      line++;
      if (json.trim()) yield { json: json.trim(), line };
    }
  } catch (cause) {
    throw new ForechartError('invalid-input', `Cannot read ${file}: ${(cause as Error).message}`, { cause });
  }
}

function parse(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** A Bulk Data export keeps these beside the resources. */
function isLogOrManifest(value: unknown): boolean {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && !('resourceType' in value);
}

/** Why a file is no resource. The parser's own message would quote patient data. */
function faultOf(json: string): string {
  if (!json.trim()) return 'is empty';
  try {
    JSON.parse(json);
    return 'is JSON, but no FHIR Bundle or resource';
  } catch (error) {
    const { message } = error as Error;
    if (message.includes('after JSON')) return 'goes on after its JSON; if it has a resource a line, name it .ndjson';
    const position = /position (\d+)/.exec(message)?.[1];
    const line = position && ` at line ${json.slice(0, Number(position)).split('\n').length}`;
    return `is not JSON in UTF-8: it has a syntax error${line ?? ''}`;
  }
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
      const value = parse(json);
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
  const files = await filesIn(path);
  const patientId = choice.patientId ?? (await findPatient(files, choice.encounterId));
  const chart = new Chart();
  const brokenAt: string[] = [];
  for await (const entries of read(files, everything, (where) => brokenAt.push(where))) {
    // A Bundle's `urn:uuid:` names mean something only inside it.
    const names = entries.length > 1 ? new Chart(entries) : chart;
    const ours = names === chart || names.all('Patient').has(patientId) || names.all('Patient').size === 0;
    for (const entry of entries) {
      if (!names.isForeign(entry, patientId) && (ours || patientReferenceOf(entry.resource))) chart.add(entry);
    }
  }
  if (chart.all('Patient').size === 0)
    throw new ForechartError('invalid-input', 'The input has no Patient with that id.');

  return { patientId, chart, gaps: gapsAt(brokenAt) };
}

function gapsAt(brokenAt: readonly string[]): Gap[] {
  const more = brokenAt.length > MAX_NAMED ? ` and ${brokenAt.length - MAX_NAMED} more` : '';
  const description = `${brokenAt.slice(0, MAX_NAMED).join(', ')}${more} (malformed or incomplete)`;
  return brokenAt.length > 0 ? [{ description }] : [];
}

/** Reads everyone in the same inputs, in the order of their ids. A broken line may be anyone's, so it is a gap for all. */
export async function readAllPatients(path: string): Promise<PatientChart[]> {
  const shared = new Chart();
  const charts = new Map<string, Chart>();
  const brokenAt: string[] = [];
  for await (const entries of read(await filesIn(path), everything, (where) => brokenAt.push(where))) {
    const names = new Chart(entries);
    const [only, another] = names.all('Patient').keys();
    for (const entry of entries) {
      const named =
        entry.resource.resourceType === 'Patient'
          ? idOf(entry)
          : names.idIn(patientReferenceOf(entry.resource), 'Patient');
      const owner = named ?? (another === undefined ? only : undefined);
      if (owner !== undefined && !charts.has(owner)) charts.set(owner, new Chart([], shared));
      (owner === undefined ? shared : charts.get(owner)!).add(entry);
    }
  }
  const gaps = gapsAt(brokenAt);
  if (![...charts.values()].some((chart) => chart.all('Patient').size > 0))
    throw new ForechartError('invalid-input', NO_PATIENT);
  return [...charts].sort(([a], [b]) => compareText(a, b)).map(([patientId, chart]) => ({ patientId, chart, gaps }));
}
