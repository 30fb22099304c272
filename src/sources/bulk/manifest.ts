// https://hl7.org/fhir/uv/bulkdata/export.html#bulk-data-status-request

import { createHash } from 'node:crypto';
import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import { parseSpan } from '../../platform/time.js';
import { validate } from '../../platform/validate.js';
import { parseJson } from '../fhir/folder.js';
import { type Network, pauses, type Reply, request } from './client.js';

const MAX_PAGES = 100_000;
const MAX_FILES = 1_000_000;

export const STATUS_REQUEST = 'the status request';

export interface ManifestFile {
  /** The same each time that the manifest is read, though a link may be signed anew. */
  readonly key: string;
  readonly list: 'output' | 'deleted' | 'outcome';
  readonly type?: string;
  readonly url: URL;
  readonly count?: number;
  readonly requiresAccessToken: boolean;
}

export interface Manifest {
  readonly transactionTime: string;
  readonly files: readonly ManifestFile[];
  readonly listsDeletions: boolean;
}

const files = z
  .array(z.object({ type: z.string().nullish(), url: z.string(), count: z.int().min(0).optional().catch(undefined) }))
  .nullish();

const pageSchema = z.object({
  transactionTime: z.string().refine((text) => parseSpan(text) !== undefined, 'must be an instant'),
  requiresAccessToken: z.union([z.boolean(), z.stringbool()]),
  output: files,
  deleted: files,
  error: files,
  outcome: files,
  link: z.array(z.object({ relation: z.string(), url: z.string() })).nullish(),
});

function linkAt(text: string, page: URL): URL {
  const url = URL.parse(text, page.href);
  if (!url) throw new ForechartError('unavailable', "The server's manifest has a link that is no URL.");
  return url;
}

/** Names each file by the least of its URL that tells it from the others. One that is listed twice counts once. */
function withKeys(listed: readonly Omit<ManifestFile, 'key'>[], transactionTime: string): ManifestFile[] {
  const distinct = [...new Map(listed.map((file) => [file.url.href, file])).values()];
  const namings = [(url: URL) => url.pathname.split('/').at(-1), (url: URL) => url.pathname, (url: URL) => url.href];
  const nameOf = namings.find((name) => new Set(distinct.map(({ url }) => name(url))).size === distinct.length)!;
  return distinct.map((file) => {
    const identity = JSON.stringify([transactionTime, file.list, file.type, file.count, nameOf(file.url)]);
    return { ...file, key: createHash('sha256').update(identity).digest('hex').slice(0, 32) };
  });
}

async function poll(network: Network, url: URL): Promise<Reply> {
  const pause = pauses(network, 'the export');
  for (;;) {
    const reply = await request(network, { what: STATUS_REQUEST, url, token: 'api' });
    if (reply.status !== 202) return reply;
    const percent = /\b\d{1,3} ?%/.exec(String(reply.headers['x-progress']))?.[0];
    await pause(`the server is preparing the files${percent ? ` (${percent})` : ''}`, reply);
  }
}

/** Waits for a job to end, and reads every page of its manifest. Otherwise it gives the reply that refused. */
export async function awaitManifest(network: Network, statusUrl: string): Promise<Manifest | Reply> {
  const listed: Omit<ManifestFile, 'key'>[] = [];
  const seen = new Set<string>();
  let transactionTime: string | undefined;
  let listsDeletions = false;
  for (let url = new URL(statusUrl); ;) {
    if (seen.has(url.href) || seen.size === MAX_PAGES || listed.length > MAX_FILES) {
      throw new ForechartError('too-large', "The pages of the server's manifest do not end.");
    }
    seen.add(url.href);
    const reply = await poll(network, url);
    if (reply.status !== 200) return reply;
    const page = validate(pageSchema, parseJson(reply.text), 'unavailable', "The server's manifest");
    const { requiresAccessToken, output, deleted, error, outcome, link } = page;
    transactionTime ??= page.transactionTime;
    listsDeletions ||= Array.isArray(deleted);
    const lists = [
      ['output', output],
      ['deleted', deleted],
      ['outcome', error],
      ['outcome', outcome],
    ] as const;
    for (const [list, entries] of lists) {
      for (const { type, url: href, count } of entries ?? []) {
        listed.push({ list, type: type ?? undefined, url: linkAt(href, reply.url), count, requiresAccessToken });
      }
    }
    const next = link?.find(({ relation }) => relation === 'next');
    if (!next) return { transactionTime, files: withKeys(listed, transactionTime), listsDeletions };
    url = linkAt(next.url, reply.url);
  }
}

/** Cancels a job, or frees its files. They expire in any case, so a failure is only told. */
export async function release(network: Network, statusUrl: string): Promise<void> {
  const call = { what: "the request to delete the server's copy", url: new URL(statusUrl) };
  try {
    const signal = AbortSignal.timeout(30_000);
    await request(
      { ...network, retries: Math.min(network.retries, 1) },
      { ...call, method: 'DELETE', token: 'api', signal },
    );
  } catch {
    network.tell('The server could not be asked to delete its copy of the export.');
  }
}
