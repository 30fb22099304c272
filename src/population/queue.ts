// Tasks over BullMQ. The queue only hands out names of work: the data, the results and the record of what is done are
// in the shared folder. So the queue's server needs no persistence, and holds nothing of any patient.

import { randomBytes } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { basename } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { isNotConnectionError, Queue, UnrecoverableError, Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { z } from 'zod';
import { ForechartError } from '../platform/errors.js';
import { failureOf } from '../platform/failure.js';
import { validate } from '../platform/validate.js';
import { RUN_NAME, runName } from './folder.js';
import { JOB_VERSION, resultPath, type Runner, STAGES, type Task } from './job.js';

export const QUEUE_NAME = 'forechart-score';
/** The braces put all keys in one slot, which a server in cluster mode needs. */
export const QUEUE_PREFIX = '{forechart}';
/** The server is starting, or is running a long script. */
const PASSING_REPLY = /^(?:LOADING|BUSY)\b/;
/** The server lost a job, or gave it to another worker. Either way it is done again. */
const LOST_JOB = /^(?:Missing (?:key|lock) for job|Lock mismatch for job|could not renew lock|Job \S+ is not in the)/;

const LOOK_EVERY_MS = 200;
/** How often the jobs that the server may have lost are added again. */
const MEND_EVERY_MS = 2000;
/** A worker that is silent for this long has its task given to another. If it was only slow, no harm is done. */
const LOCK_MS = 8000;
const REPEAT_AFTER_MS = 60_000;
const JOB_OPTIONS = {
  attempts: 3,
  backoff: { type: 'fixed', delay: 1000 },
  removeOnComplete: true,
  removeOnFail: { age: 3600 },
};

const payloadSchema = z.strictObject({
  version: z.literal(JOB_VERSION),
  run: z.string().regex(RUN_NAME),
  stage: z.enum(STAGES),
  shard: z.int().nonnegative(),
});
type Payload = z.output<typeof payloadSchema>;

/** Fails at once if the server cannot be reached now, and later waits for it however long. The URL is never told. */
export async function connect(url: string, say: (news: string) => void): Promise<Redis> {
  if (!/^(?:redis|valkey)s?:\/\/./.test(url) || !URL.canParse(url))
    throw new ForechartError('invalid-input', '--queue must be a URL like redis://host:6379, or rediss:// for TLS');
  const redis = new Redis(url.replace(/^valkey/, 'redis'), {
    lazyConnect: true,
    maxRetriesPerRequest: null,
    password: process.env.FORECHART_QUEUE_PASSWORD,
  });
  let reason = 'it closed the connection';
  redis.on('error', (error: Error) => (reason = error.message));
  try {
    await redis.connect();
  } catch {
    redis.disconnect();
    throw new ForechartError('unavailable', `Cannot use the queue's server at ${new URL(url).host}: ${reason}`);
  }
  const watch = (): unknown =>
    redis.once('reconnecting', () => {
      say("Lost the queue's server. Waiting for it.");
      redis.once('ready', watch);
    });
  watch();
  return redis;
}

/** What to tell of an error, unless it passes by itself, as a lost connection does. */
function complaintOf(error: NodeJS.ErrnoException): string | undefined {
  if (PASSING_REPLY.test(error.message) || LOST_JOB.test(error.message)) return;
  if (typeof error.code === 'string' || !isNotConnectionError(error)) return;
  if (error.name !== 'ReplyError') return `The queue failed: ${error.message}`;
  const advice = error.message.startsWith('MOVED') ? '. Use a server with one shard.' : '';
  return `The queue's server says ${error.message}${advice}`;
}

export function queueRunner(connection: Redis, dir: string): Runner {
  return async (tasks, onDone) => {
    let failure: string | undefined;
    const fail = (error: Error): void => void (failure ??= complaintOf(error));
    const queue = new Queue<Payload>(QUEUE_NAME, { connection, prefix: QUEUE_PREFIX }).on('error', fail);
    // The failures of an earlier try are not this one's.
    const prefix = `${randomBytes(8).toString('hex')}-`;
    const left = new Map(tasks.map((task) => [basename(resultPath(dir, task)), task]));

    const mend = async (): Promise<void> => {
      // A job that the server still has is not added twice.
      await queue.addBulk(
        [...left.values()].map((task) => ({
          name: task.stage,
          data: { version: JOB_VERSION, run: runName(dir), ...task },
          opts: { ...JOB_OPTIONS, jobId: `${prefix}${task.shard}` },
        })),
      );
      const failed = (await queue.getFailed()).find((job) => job?.id?.startsWith(prefix));
      if (failed)
        failure = `A worker could not ${failed.data.stage} shard ${failed.data.shard}: ${failed.failedReason}`;
    };
    let mendAt = 0;
    try {
      for (;;) {
        for (const name of readdirSync(dir)) {
          const task = left.get(name);
          if (task && left.delete(name)) onDone(task);
        }
        if (left.size === 0) return;
        if (failure) throw new ForechartError('unavailable', failure);
        if (performance.now() >= mendAt) {
          mendAt = Infinity;
          // It is not awaited, since results may come while the server is away.
          void mend()
            .catch(fail)
            .finally(() => (mendAt = performance.now() + MEND_EVERY_MS));
        }
        await setTimeout(LOOK_EVERY_MS);
      }
    } finally {
      void queue.close().catch(() => {});
    }
  };
}

/** Takes tasks until `close()`, which waits for those in hand. `run` gets the name of the task's run. */
export function serveQueue(
  connection: Redis,
  concurrency: number,
  run: (name: string, task: Task) => Promise<void>,
  say: (news: string) => void,
): { close(): Promise<void> } {
  const work = async ({ data }: { data: unknown }): Promise<void> => {
    try {
      const {
        run: name,
        stage,
        shard,
      } = validate(payloadSchema, data, 'invalid-config', 'The job is of another version');
      await run(name, { stage, shard });
    } catch (error) {
      const { code, message } = failureOf(error);
      say(message);
      // The server stores what is thrown, so that is never the error itself.
      throw new (code === 'invalid-config' ? UnrecoverableError : Error)(message);
    }
  };
  const options = { connection, concurrency, lockDuration: LOCK_MS, stalledInterval: 2000, maxStalledCount: 10 };
  // The worker tries again each second, so a complaint is not repeated at once.
  const told = new Set<string>();
  const forget = setInterval(() => told.clear(), REPEAT_AFTER_MS).unref();
  return new Worker(QUEUE_NAME, work, { ...options, prefix: QUEUE_PREFIX, runRetryDelay: 1000 })
    .on('closed', () => clearInterval(forget))
    .on('error', (error) => {
      const complaint = complaintOf(error);
      if (!complaint || told.has(complaint)) return;
      told.add(complaint);
      say(complaint);
    });
}
