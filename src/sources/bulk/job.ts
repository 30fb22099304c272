// One job on the server, from its status URL to files on the disk.

import pLimit from 'p-limit';
import type { Refuse } from './authorization.js';
import { checkOrigin, type Network, type Reply, RUN_AGAIN } from './client.js';
import { download, downloadDir, downloaded, type Wanted } from './download.js';
import type { Folder } from './folder.js';
import { awaitManifest, type Manifest, STATUS_REQUEST } from './manifest.js';

const GONE = new Set([404, 410]);
const NOT_ALLOWED = new Set([401, 403]);
/** How an object store or a server answers to a link that has expired. */
const STALE_LINK = new Set([400, ...NOT_ALLOWED, ...GONE]);
const TELL_EVERY_MS = 30_000;

export interface Context {
  readonly network: Network;
  readonly refuse: Refuse;
  readonly folder: Folder;
  /** All that the folder is to hold. */
  readonly types: readonly string[];
  /** How many files to download at once. */
  readonly parallel: number;
}

export interface Fetched {
  readonly transactionTime: string;
  readonly listsDeletions: boolean;
  /** Where each download is. */
  readonly dirs: string[];
}

/** The job can give no more. If it only expired, another may do better. */
export interface Ended {
  readonly error: Error;
  readonly hasExpired: boolean;
}

function wantedOf({ files }: Manifest, job: number, jobTypes: readonly string[], types: readonly string[]): Wanted[] {
  return files.flatMap((file, index) => {
    const { list, type } = file;
    if (list === 'output' && type && type !== 'OperationOutcome' && !types.includes(type)) return [];
    const name = `file ${index + 1} (${list === 'output' && type ? type : list})`;
    return [{ name, file, dir: downloadDir(job, file), jobTypes, types }];
  });
}

/** Gives the files whose links were refused. Any other failure stops them all. */
async function downloadAll({ network, folder, parallel }: Context, files: Wanted[]): Promise<[Wanted, Reply][]> {
  const limit = pLimit(parallel);
  const stop = new AbortController();
  const refused: [Wanted, Reply][] = [];
  let [done, toldAt] = [0, performance.now()];
  async function fetchOne(wanted: Wanted): Promise<void> {
    // Links expire together, so after one has, the rest wait for new ones.
    if (stop.signal.aborted || refused.length > 0) return;
    const reply = await download(network, folder, wanted, AbortSignal.any([stop.signal]));
    if (reply) refused.push([wanted, reply]);
    else done++;
    if (performance.now() - toldAt < TELL_EVERY_MS) return;
    network.tell(`Downloaded ${done} of ${files.length} files.`);
    toldAt = performance.now();
  }
  await Promise.all(files.map((wanted) => limit(() => fetchOne(wanted).catch((error) => stop.abort(error)))));
  stop.signal.throwIfAborted();
  return refused;
}

/** Waits for job number `job` of this run, and downloads those of its files that are not here yet. */
export async function fetchJob(
  context: Context,
  job: number,
  statusUrl: string,
  jobTypes: readonly string[],
): Promise<Fetched | Ended> {
  const { network, refuse, folder, types } = context;
  let fewestMissing = Infinity;
  for (;;) {
    const manifest = await awaitManifest(network, statusUrl);
    if ('status' in manifest) {
      const { status } = manifest;
      if (NOT_ALLOWED.has(status)) throw refuse(manifest, STATUS_REQUEST, 'Check what the client may read.');
      const error = refuse(manifest, STATUS_REQUEST, 'The export failed there. The next run starts a new one.');
      return { error, hasExpired: GONE.has(status) };
    }
    const wanted = wantedOf(manifest, job, jobTypes, types);
    const missing = wanted.filter(({ dir }) => !downloaded(folder, dir));
    for (const { file, name } of missing) checkOrigin(network, file.url, `the download of ${name}`);
    network.tell(`Downloading ${missing.length} of ${wanted.length} files.`);
    const [refusal] = await downloadAll(context, missing);
    if (!refusal) {
      const { transactionTime, listsDeletions } = manifest;
      return { transactionTime, listsDeletions, dirs: wanted.map(({ dir }) => dir) };
    }
    const [{ name }, reply] = refusal;
    const what = `the download of ${name}`;
    if (STALE_LINK.has(reply.status) && missing.length < fewestMissing) fewestMissing = missing.length;
    else if (!GONE.has(reply.status)) throw refuse(reply, what, RUN_AGAIN);
    else return { error: refuse(reply, what, 'The file is gone. The next run starts a new export.'), hasExpired: true };
  }
}
