// A chart thread's own side.

import { parentPort, workerData } from 'node:worker_threads';
import { type Catalog, catalogFrom } from '../../services/catalog.js';
import { siteEnvironment } from '../../sources/environment/load.js';
import { siteTerminologyOf } from '../../sources/fhir/concept-map.js';
import type { Engine } from '../../tensor/engine.js';
import { overloaded } from '../outcomes.js';
import { type MainCalls, openChannel, type ThreadCalls, type ThreadSetup } from './channel.js';
import { doJob } from './job.js';

const { config, device, terminology: siteData } = workerData as ThreadSetup;
const terminology = siteTerminologyOf(siteData);
const environment = siteEnvironment(config, { onReloadError: ({ message }) => void main.logError(message) });
const engine: Engine = {
  device,
  async load(onnx) {
    const { graph, outputs } = await main.loadGraph(onnx);
    return { outputs, run: (rows) => main.runGraph(graph, rows) };
  },
  close: () => Promise.resolve(),
};
let catalog: Catalog;

const main = openChannel<MainCalls, ThreadCalls>(parentPort!, {
  async load(data) {
    catalog = await catalogFrom(data, { engine, environment, terminology });
  },
  run({ id, job, sentAt }) {
    if (Number(process.hrtime.bigint() - sentAt) / 1e6 > config.limits.queueMs) throw overloaded();
    return doJob(job, catalog, (viewer, link): Promise<Uint8Array> => main.read(id, viewer, link));
  },
});
