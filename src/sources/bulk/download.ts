// https://hl7.org/fhir/uv/bulkdata/export.html#bulk-data-output-file-request

import type { FhirResource } from 'fhir/r4.js';
import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import { isResource, listOf, targetOf } from '../fhir/elements.js';
import { parseJson } from '../fhir/folder.js';
import { type Network, type Reply, request, Transient } from './client.js';
import { type Folder, version, WORK } from './folder.js';
import { linesOf } from './lines.js';
import type { ManifestFile } from './manifest.js';
import { typesLost } from './outcomes.js';
import { gzipSink, idField, keyOf, partSchema, PartWriter, type Sink } from './parts.js';

const MAX_BROKEN_SHARE = 0.01;
const BROKEN_ALWAYS_ALLOWED = 10;
const BROKEN_NAMED = 3;

const downloadSchema = z.object({
  version,
  parts: z.array(partSchema),
  /** A CSV file of types and ids. */
  deletions: z.string().optional(),
  /** The server's outcomes, and the broken lines. */
  report: z.string().optional(),
  brokenLines: z.int(),
  /** The types that this file leaves incomplete, and why. */
  lost: z.array(z.string()),
  notes: z.array(z.string()),
});

export type Download = z.output<typeof downloadSchema>;

export interface Wanted {
  /** What a message calls it: "file 3 (Observation)". */
  readonly name: string;
  readonly file: ManifestFile;
  /** Where its result goes. */
  readonly dir: string;
  /** Those of its job. */
  readonly jobTypes: readonly string[];
  /** Those of the folder. A server may send others, which are not kept. */
  readonly types: readonly string[];
}

export const downloadDir = (job: number, { key }: ManifestFile): string => `${WORK}/job-${job}/${key}`;

/** The download in `dir`, if it was finished. */
export function downloaded(folder: Folder, dir: string): Download | undefined {
  return folder.read(downloadSchema, `${dir}/done.json`);
}

/** The rows for a Bundle of deletions, or nothing if one of them cannot be made out. */
function deletionRows(bundle: FhirResource): string[] | undefined {
  if (bundle.resourceType !== 'Bundle') return undefined;
  const targets = listOf(bundle.entry).map(({ request }) =>
    request?.method === 'DELETE' ? targetOf({ reference: request.url }) : undefined,
  );
  if (!targets.every((target) => target?.type)) return undefined;
  return targets.map((target) => `${target!.type},${idField(target!.id)}\n`);
}

/** Sorts a file's lines into parts, deletions and a report, and counts what a manifest's `count` may count. */
async function store(folder: Folder, wanted: Wanted, body: AsyncIterable<Buffer>): Promise<[Download, number]> {
  const { name, file, dir, jobTypes, types } = wanted;
  folder.remove(dir);
  folder.makeDir(dir);
  const writers = new Map(types.map((type) => [type, new PartWriter(folder.root, `${dir}/`, type)]));
  const [deletions, report] = [`${dir}/deletions.gz`, `${dir}/report.gz`];
  const sinks = new Map<string, Sink>();
  const sinkAt = (path: string): Sink => sinks.get(path) ?? sinks.set(path, gzipSink(folder.path(path))).get(path)!;
  const lost = new Set<string>();
  const brokenAt: number[] = [];
  let [count, brokenLines, failures] = [0, 0, 0];
  try {
    for await (const lines of linesOf(body, name)) {
      for (const { number, bytes, json, isUnended } of lines) {
        const value = parseJson(json);
        const resource = isResource(value) ? value : undefined;
        const rows = resource && file.list === 'deleted' ? deletionRows(resource) : undefined;
        count += rows?.length || 1;
        if (rows) {
          await sinkAt(deletions).write(rows.join(''));
        } else if (resource?.resourceType === 'OperationOutcome') {
          const touched = typesLost(resource, jobTypes);
          for (const type of touched) lost.add(type);
          if (touched.length > 0) failures++;
          await sinkAt(report).write(bytes);
        } else if (file.list === 'output' && resource?.id) {
          writers.get(resource.resourceType)?.add(keyOf(resource), bytes);
        } else if (file.list === 'output' && resource?.resourceType === 'Parameters') {
          // The head of a block, in output that is organized by patient.
          count--;
        } else {
          if (isUnended && !resource && json.startsWith('{')) {
            throw new Transient(`it stops in the middle of line ${number}`);
          }
          if (brokenLines++ < BROKEN_NAMED) brokenAt.push(number);
          await sinkAt(report).write(bytes);
        }
      }
      for (const writer of writers.values()) await writer.flush();
    }
    const parts = [];
    for (const writer of writers.values()) parts.push(...(await writer.end()));
    for (const sink of sinks.values()) await sink.end();

    const notes = failures > 0 ? [`${name}: the server reports ${failures} failure${failures > 1 ? 's' : ''}`] : [];
    if (brokenLines > 0) {
      const where = `line ${brokenAt.join(', ')}${brokenLines > BROKEN_NAMED ? ', ...' : ''}`;
      const fault = `${name}: no FHIR resource with an id on ${brokenLines} of ${count} lines (${where})`;
      if (brokenLines === count || brokenLines > Math.max(BROKEN_ALWAYS_ALLOWED, MAX_BROKEN_SHARE * count)) {
        throw new ForechartError('invalid-input', `The server's ${fault}. That is more than 1%, so the export stops.`);
      }
      notes.push(fault);
      for (const type of typesIn(wanted)) lost.add(type);
    }
    const [hasDeletions, hasReport] = [sinks.has(deletions), sinks.has(report)];
    const files = { ...(hasDeletions && { deletions }), ...(hasReport && { report }) };
    return [{ version: 1, parts, ...files, brokenLines, lost: [...lost], notes }, count];
  } catch (error) {
    await Promise.all([...writers.values(), ...sinks.values()].map((open) => open.abandon()));
    folder.remove(dir);
    throw error;
  }
}

/** The types that a missing line of the file could be about. */
function typesIn({ file, jobTypes, types }: Wanted): readonly string[] {
  return file.list === 'output' && file.type && types.includes(file.type) ? [file.type] : jobTypes;
}

/** Streams a file to the disk, and marks it done if it is whole. Otherwise it gives the reply that refused. */
export async function download(
  network: Network,
  folder: Folder,
  wanted: Wanted,
  signal: AbortSignal,
): Promise<Reply | undefined> {
  const { name, file, dir } = wanted;
  const { url, requiresAccessToken, list, count: promised = 0 } = file;
  const headers = { accept: 'application/fhir+ndjson' };
  const call = {
    what: `the download of ${name}`,
    url,
    headers,
    signal,
    ...(requiresAccessToken && { token: 'file' as const }),
  };
  let countBefore: number | undefined;
  const reply = await request(network, call, async (body) => {
    const [result, count] = await store(folder, wanted, body);
    // Servers give an outcome file the count of the resources that failed.
    if (count < promised && list !== 'outcome') {
      const fault = `it has ${count} of the ${promised} resources that the manifest lists`;
      if (count !== countBefore) {
        countBefore = count;
        throw new Transient(fault);
      }
      result.lost.push(...typesIn(wanted));
      result.notes.push(`${name}: ${fault}`);
    }
    folder.write(`${dir}/done.json`, result);
  });
  return reply.status === 200 ? undefined : reply;
}
