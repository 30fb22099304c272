// The jobs of one run, noted on the disk as they go, so that the next run takes them up.

import { z } from 'zod';
import { type Download, downloaded } from './download.js';
import { sourceSchema, version, WORK } from './folder.js';
import { type Context, fetchJob } from './job.js';
import { type Ask, kickOff, kickOffError } from './kick-off.js';
import { release } from './manifest.js';

export const RUN = `${WORK}/run.json`;

const types = z.array(z.string());
const jobSchema = z.object({
  /** With the `since` and `until`, as text. */
  ask: z.string(),
  /** Those that the server took. */
  types,
  statusUrl: z.string().optional(),
  isUntyped: z.boolean().optional(),
  fetched: z.object({ transactionTime: z.string(), listsDeletions: z.boolean(), dirs: types }).optional(),
});

export const runSchema = z.object({
  version,
  request: z.object({ source: sourceSchema, types, until: z.string().optional() }),
  isFull: z.boolean(),
  jobs: z.array(jobSchema),
});

export type Run = z.output<typeof runSchema>;

/** A job whose files are all here. */
export interface Batch {
  readonly types: readonly string[];
  /** It has only what changed. */
  readonly isUpdate: boolean;
  /** The next `_since`. */
  readonly upTo: string;
  readonly listsDeletions: boolean;
  readonly downloads: readonly Download[];
}

export const earliest = (instants: readonly string[]): string =>
  instants.reduce((a, b) => (Date.parse(b) < Date.parse(a) ? b : a));

/** Cancels the run's jobs from number `from` on, and removes their files. */
export async function dropJobs({ network, folder }: Context, run: Run, from: number): Promise<void> {
  const dropped = run.jobs.splice(from);
  for (const [index, { statusUrl }] of dropped.entries()) {
    if (statusUrl) await release(network, statusUrl);
    folder.write(RUN, run);
    folder.remove(`${WORK}/job-${from + index}`);
  }
}

/**
 * Gives the function that does a run's next job, unless an earlier try of the run did. That gives nothing if the
 * server takes none of the types, and throws if it does not take `needed`.
 */
export function jobsOf(context: Context, run: Run): (ask: Ask, needed?: string) => Promise<Batch | undefined> {
  const { network, refuse, folder } = context;
  let next = 0;
  async function start(ask: Ask, needed: string | undefined): Promise<Run['jobs'][number]> {
    network.tell(`Asking for ${ask.types.join(', ')}${ask.since ? ` since ${ask.since}` : ''}.`);
    const { types, statusUrl, isUntyped, refusal } = await kickOff(network, refuse, run.request.source, ask);
    if (needed && !types.includes(needed)) throw kickOffError(refuse, refusal!);
    if (isUntyped) network.tell('The server takes no _type, so it chooses the types itself.');
    return { ask: JSON.stringify(ask), types: [...types], statusUrl, isUntyped };
  }

  return async (ask, needed) => {
    const number = next++;
    if (run.jobs[number]?.ask !== JSON.stringify(ask)) await dropJobs(context, run, number);
    for (let mayStartOver = true; ; mayStartOver = false) {
      const job = (run.jobs[number] ??= await start(ask, needed));
      folder.write(RUN, run);
      if (!job.statusUrl) return undefined;
      const result = job.fetched ?? (await fetchJob(context, number, job.statusUrl, job.types));
      if ('error' in result) {
        await dropJobs(context, run, number);
        if (!result.hasExpired || !mayStartOver) throw result.error;
        network.tell('The server no longer has the export.');
        continue;
      }
      job.fetched = result;
      folder.write(RUN, run);
      await release(network, job.statusUrl);
      const { transactionTime, listsDeletions, dirs } = result;
      const downloads = dirs.map((dir) => downloaded(folder, dir)!);
      const sent = new Set(downloads.flatMap(({ parts }) => parts.map(({ type }) => type)));
      return {
        // A server that chose the types does not say whether it has none of a type, or left it out.
        types: job.isUntyped && !ask.since ? job.types.filter((type) => sent.has(type)) : job.types,
        isUpdate: ask.since !== undefined,
        upTo: earliest([transactionTime, ask.until ?? transactionTime]),
        listsDeletions,
        downloads,
      };
    }
  };
}
