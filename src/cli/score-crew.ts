// The threads of one machine that score a run's shards. This one is among them.

import pLimit from 'p-limit';
import { Piscina } from 'piscina';
import { type AnyBundle, readBundle } from '../bundle/read.js';
import { isWarning } from '../bundle/warning.js';
import { terminologyFor } from '../features/temporal/declared.js';
import { ForechartError } from '../platform/errors.js';
import { type Failure, failureOf, orThrow } from '../platform/failure.js';
import { type Job, jobPath, modelPath, readOwn, type Runner, type Task } from '../population/job.js';
import { runTask, type Scorer } from '../population/score.js';
import { type Model, modelOf } from '../scoring/model.js';
import { chooseDevice, type DeviceChoice } from '../tensor/devices.js';
import { type Engine, startEngine } from '../tensor/engine.js';
import type { Terminology } from '../terminology/terminology.js';
import { loadSite, type Site } from './site.js';

/** Fewer do not repay the start of a thread. */
const SHARDS_A_THREAD = 3;

export interface Loaded {
  readonly model: Model;
  readonly terminology: Terminology;
  /** Set where the model runs in ONNX Runtime, which then has the GPU or all the cores to itself. */
  readonly engine?: Engine;
  readonly device: string;
}

/** With `auto`, a model that has no network stays on the CPU: reading a chart takes far longer than scoring it. */
export async function loadForScoring(
  bundle: AnyBundle & { version: string },
  site: Site,
  wanted: DeviceChoice,
): Promise<Loaded> {
  const terminology = terminologyFor(site.terminology, isWarning(bundle) && bundle.description);
  const modelOn = async (engine: Engine): Promise<Model> => ({
    ...(await modelOf(bundle, engine, site.environment)),
    version: bundle.version,
  });
  const cpu = startEngine({ device: 'cpu' });
  let hasNetwork = false;
  const load: Engine['load'] = (onnx) => ((hasNetwork = true), cpu.load(onnx));
  const model = await modelOn({ device: 'cpu', load, close: () => cpu.close() });
  if (!hasNetwork && wanted === 'auto') return { model, terminology, device: 'cpu (the model has no need of a GPU)' };
  const { device, description } = await chooseDevice(wanted);
  if (device === 'cpu') return { model, terminology, engine: hasNetwork ? cpu : undefined, device: description };
  await cpu.close();
  const engine = startEngine({ device });
  return { model: await modelOn(engine), terminology, engine, device: description };
}

/** The run in this folder, with the copy of the model that it holds. */
export async function openRun(dir: string, site: Site, device: DeviceChoice): Promise<Scorer & Loaded> {
  const job = readOwn<Job>(jobPath(dir));
  const bundle = readBundle(modelPath(dir));
  if (bundle.version !== job.model)
    throw new ForechartError('invalid-config', 'The model was replaced as the run began. Start it again.');
  return { dir, job, ...(await loadForScoring(bundle, site, device)) };
}

interface ThreadTask extends Task {
  readonly dir: string;
  readonly config?: string;
}

let ownScorer: Promise<Scorer> | undefined;

/** What each of the other threads runs. */
export default async function runInThread({
  dir,
  config,
  ...task
}: ThreadTask): Promise<{ failure: Failure } | object> {
  try {
    await runTask(await (ownScorer ??= openRun(dir, loadSite(config), 'auto')), task);
    return {};
  } catch (error) {
    return { failure: failureOf(error) };
  }
}

export class Crew {
  readonly #pool: Piscina<ThreadTask, { failure: Failure } | object> | undefined;
  readonly #inTurn;
  #isBusy = false;

  constructor(
    private readonly scorer: Scorer & Loaded,
    threads: number,
    private readonly config: string | undefined,
  ) {
    const size = scorer.engine ? 1 : Math.min(threads, Math.ceil(scorer.job.sharded.shards / SHARDS_A_THREAD));
    this.#inTurn = pLimit(size);
    if (size === 1) return;
    const [minThreads, maxThreads] = [size - 1, size - 1];
    this.#pool = new Piscina({
      filename: import.meta.url,
      minThreads,
      maxThreads,
      execArgv: [],
      resourceLimits: { maxYoungGenerationSizeMb: 96 },
    });
  }

  get size(): number {
    return this.#inTurn.concurrency;
  }

  run(task: Task): Promise<void> {
    return this.#inTurn(async () => {
      if (this.#isBusy)
        return void orThrow(await this.#pool!.run({ ...task, dir: this.scorer.dir, config: this.config }));
      this.#isBusy = true;
      await runTask(this.scorer, task).finally(() => (this.#isBusy = false));
    });
  }

  /** After a failure, the tasks in hand are finished, so that nothing writes to a folder that is being removed. */
  readonly runner: Runner = async (tasks, onDone) => {
    const left = [...tasks];
    const work = async (): Promise<void> => {
      try {
        for (let task; (task = left.shift()); onDone(task)) await this.run(task);
      } finally {
        left.length = 0;
      }
    };
    const ends = await Promise.allSettled(Array.from({ length: this.size }, work));
    for (const end of ends) if (end.status === 'rejected') throw end.reason;
  };

  async close(): Promise<void> {
    await this.#pool?.destroy();
  }
}
