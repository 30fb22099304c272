// The part of a call that takes the CPU: from the bytes of its body to those of its answer. It changes nothing, and both
// ends are plain data, so it can run on any thread, and can be given up and run again on another.

import type { Catalog } from '../../services/catalog.js';
import type { Read } from '../../sources/fhir/shared-reads.js';
import { doHook, type HookJob, type HookResult } from '../hooks/job.js';
import { doPredict, type PredictJob } from '../predict.js';

export type Job = HookJob | PredictJob;
export type ResultOf<J extends Job> = J extends HookJob ? HookResult : string;

export function doJob<J extends Job>(job: J, catalog: Catalog, read: Read): Promise<ResultOf<J>> {
  return (job.kind === 'hook' ? doHook(job, catalog, read) : doPredict(job, catalog)) as Promise<ResultOf<J>>;
}
