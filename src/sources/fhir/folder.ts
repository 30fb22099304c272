// What a folder of FHIR files says of itself, apart from its resources.

import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { FhirResource } from 'fhir/r4.js';
import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import { cutShort, filesUnder } from '../../platform/files.js';
import { readJsonFile } from '../../platform/validate.js';
import type { Gap } from '../../timeline/timeline.js';
import { updatedAt } from './chart.js';
import { type Entry, idOf, listOf, targetOf } from './elements.js';
import { EVENT_SOURCES } from './to-timeline.js';

const FHIR_FILE = /\.(json|ndjson|jsonl)(\.gz)?$/i;
export const LINE_FILE = /\.(ndjson|jsonl)(\.gz)?$/i;

/** The resource types that a Timeline is made of, and the kind of record that each gives. */
export const KINDS: ReadonlyMap<string, Gap['kind']> = new Map<string, Gap['kind']>([
  ['Patient', undefined],
  ['Encounter', 'visit'],
  ['Medication', 'drug'],
  ...Object.entries(EVENT_SOURCES).map(([type, { kind }]) => [type, kind] as const),
]);

export const gapsFile = (folder: string): string => join(folder, '.forechart-export', 'gaps.json');

/** The file itself, or the FHIR files at any depth of the folder. */
export function fhirFilesIn(path: string): string[] {
  if (!statSync(path).isDirectory()) return [path];
  if (existsSync(join(path, '.forechart-export', 'unfinished')))
    throw new ForechartError('invalid-input', `The export in ${path} is unfinished: run forechart export again.`);
  return filesUnder(path).filter((file) => FHIR_FILE.test(file));
}

/** The other files in the folder. */
export const ignoredFilesIn = (path: string): string[] => filesUnder(path).filter((file) => !FHIR_FILE.test(file));

/** The types that `forechart export` did not get whole. They are unknown, and not empty. */
export function exportGaps(folder: string): Gap[] {
  if (!existsSync(gapsFile(folder))) return [];
  const schema = z.object({ version: z.literal(1), types: z.array(z.string()) });
  return readJsonFile(schema, gapsFile(folder), 'invalid-input')
    .types.filter((type) => KINDS.has(type))
    .map((type) => ({
      kind: KINDS.get(type),
      essential: type === 'Condition' || undefined,
      description: `${type} resources (the server did not export them whole)`,
    }));
}

/** Another client's export keeps these beside the resources. */
export function isLogOrManifest(value: unknown): boolean {
  const ofResources = ['resourceType', 'subject', 'patient', 'beneficiary', 'birthDate', 'entry'];
  return (
    typeof value === 'object' && value !== null && !Array.isArray(value) && !ofResources.some((key) => key in value)
  );
}

/** Why a text is no resource. The parser's own message would quote patient data. */
export function faultOf(json: string): string {
  if (!json.trim()) return 'is empty';
  try {
    JSON.parse(json);
    return 'is JSON, but no FHIR Bundle or resource';
  } catch (error) {
    const { message } = error as Error;
    const isOneLine = !json.trim().includes('\n');
    if (isOneLine && /\}\r\{/.test(json)) return 'holds several resources, since its lines end in CR with no LF';
    if (isOneLine) return 'is not JSON in UTF-8';
    if (message.includes('after JSON')) return 'goes on after its JSON; if it has a resource a line, name it .ndjson';
    const position = /position (\d+)/.exec(message)?.[1];
    const line = position && ` at line ${json.slice(0, Number(position)).split('\n').length}`;
    return `is not JSON in UTF-8: it has a syntax error${line ?? ''}`;
  }
}

export function parseJson(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}

/** Throws if NDJSON, of which `text` is the latest piece, breaks off within a line: any number of lines may be lost. */
export function assertUncut(path: string, text: string): void {
  const last = text.slice(text.lastIndexOf('\n') + 1);
  if (last.trimStart().startsWith('{') && !last.includes('\r') && parseJson(last) === undefined) throw cutShort(path);
}

/** A resource as `Type/id`, and when it was deleted if the Bundle says. */
export type Deletion = readonly [name: string, at: number | null];

/** What a Bundle of an export's `deleted` files asks to have removed. */
export function deletionsIn(bundle: FhirResource): Deletion[] {
  if (bundle.resourceType !== 'Bundle') return [];
  const at = updatedAt(bundle);
  return listOf(bundle.entry).flatMap(({ request }): Deletion[] => {
    const target = request?.method === 'DELETE' ? targetOf({ reference: request.url }) : undefined;
    return target?.type && KINDS.has(target.type) ? [[`${target.type}/${target.id}`, at > -Infinity ? at : null]] : [];
  });
}

/** A deletion holds unless the resource is known to have been written after it. */
export function deletionTest(deletions: readonly Deletion[]): (entry: Entry) => boolean {
  const times = new Map<string, number>();
  for (const [name, at] of deletions) times.set(name, Math.max(at ?? Infinity, times.get(name) ?? -Infinity));
  return (entry) => {
    const at = times.size > 0 ? times.get(`${entry.resource.resourceType}/${idOf(entry)}`) : undefined;
    return at !== undefined && updatedAt(entry.resource) <= at;
  };
}
