// What `forechart worker` does. It is loaded only when that command runs.

import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { ForechartError } from '../platform/errors.js';
import { defaultThreads } from '../platform/threads.js';
import { type Job, jobPath, readOwn, resultPath, type Task } from '../population/job.js';
import { connect, serveQueue } from '../population/queue.js';
import type { DeviceChoice } from '../tensor/devices.js';
import { Crew, openRun } from './score-crew.js';
import { siteDigest } from './site-digest.js';
import { loadSite } from './site.js';

export interface WorkerOptions {
  readonly queue: string;
  readonly workDir: string;
  readonly config?: string;
  readonly threads?: number;
  readonly device: DeviceChoice;
}

interface OpenRun {
  readonly crew: Crew;
  close(): Promise<void>;
}

export async function runWorker(options: WorkerOptions): Promise<void> {
  const { queue, workDir, config, threads = defaultThreads(), device } = options;
  if (!existsSync(workDir)) throw new ForechartError('invalid-input', `There is no folder ${workDir} for --work-dir`);
  const site = loadSite(config);
  const digest = siteDigest(site.config);
  const runs = new Map<string, Promise<OpenRun>>();

  async function open(dir: string): Promise<OpenRun> {
    // Its other threads read the files anew, so those must not have changed since it started either.
    if (readOwn<Job>(jobPath(dir)).site !== digest || siteDigest(loadSite(config).config) !== digest) {
      throw new ForechartError(
        'invalid-config',
        `The worker on ${hostname()} has another version of Forechart, terminology or environment than the run. Restart it with the same.`,
      );
    }
    const scorer = await openRun(dir, site, device);
    console.error(`Device: ${scorer.device}`);
    const crew = new Crew(scorer, threads, config);
    return { crew, close: () => crew.close().then(() => scorer.engine?.close()) };
  }

  async function closeRuns(isOver: (dir: string) => boolean): Promise<void> {
    for (const [dir, run] of runs)
      if (isOver(dir) && runs.delete(dir)) await (await run.catch(() => undefined))?.close();
  }

  async function work(name: string, task: Task): Promise<void> {
    const dir = join(workDir, name);
    await closeRuns((other) => !existsSync(other));
    if (!existsSync(jobPath(dir))) {
      const advice = 'Either the run is over, or this is not the shared folder, or the run is of another user.';
      throw new ForechartError('not-found', `The worker on ${hostname()} cannot see ${dir}. ${advice}`);
    }
    if (existsSync(resultPath(dir, task))) return;
    if (!runs.has(dir)) runs.set(dir, open(dir));
    const { crew } = await runs.get(dir)!.catch((error: unknown) => {
      runs.delete(dir);
      throw error;
    });
    console.log(`Began to ${task.stage} shard ${task.shard} of ${name}`);
    await crew.run(task);
  }

  const connection = await connect(queue, console.error);
  const worker = serveQueue(connection, threads, work, console.error);
  console.log('Waiting for shards.');
  const stop = new AbortController();
  await Promise.race(['SIGINT', 'SIGTERM'].map((signal) => once(process, signal, stop)));
  // A second signal ends the process at once.
  stop.abort();
  console.log('Finishing the shards in hand.');
  await worker.close();
  await closeRuns(() => true);
  connection.disconnect();
}
