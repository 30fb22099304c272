// The part of a call that takes the CPU: from the bytes of its body to those of its answer. It changes nothing, and both
// ends are plain data, so it can run on any thread, and can be given up and run again on another.

import type { Catalog } from '../../services/catalog.js';
import type { Read } from '../../sources/fhir/shared-reads.js';
import { doHistory, doPage, type PageJob, type PageResult } from '../app/job.js';
import { doHook, type HookJob, type HookResult } from '../hooks/job.js';
import { doPredict, type PredictJob } from '../predict.js';

export type Job = HookJob | PredictJob | PageJob;
export type ResultOf<J extends Job> = J extends HookJob ? HookResult : J extends PageJob ? PageResult : string;

const WORK = { hook: doHook, predict: doPredict, page: doPage, history: doHistory };
const NO_BODY = new Uint8Array();

export const bodyOf = (job: Job): Uint8Array => ('body' in job ? job.body : NO_BODY);

export function doJob<J extends Job>(job: J, catalog: Catalog, read: Read): Promise<ResultOf<J>> {
  return (WORK[job.kind] as (job: Job, catalog: Catalog, read: Read) => Promise<ResultOf<J>>)(job, catalog, read);
}
