// What `forechart models` does. It is loaded only when that command runs.

import { existsSync } from 'node:fs';
import { installBundle, installedTasks, installsOf, rollBack } from '../bundle/installed.js';
import { readBundle, readMetrics } from '../bundle/read.js';
import { formatPercent, formatScore, formatTable } from '../evaluation/table.js';
import { type Config, readConfig } from '../platform/config.js';
import { formatCount } from '../platform/counts.js';
import { ForechartError } from '../platform/errors.js';
import { describeDrift } from '../services/drift.js';
import { assertScores, loadTask, modelFolders, withReviews } from '../services/models.js';
import { loadServices } from '../services/services.js';
import { siteEnvironment } from '../sources/environment/load.js';
import { Store } from '../store/store.js';
import { startEngine } from '../tensor/engine.js';
import type { ModelDrift } from '../views/app/api.js';
import { assertDataDir } from './bundles.js';

export interface Options {
  readonly dataDir?: string;
  readonly config?: string;
  readonly json?: true;
  readonly check?: true;
}

export type InFolder = Options & { readonly dataDir: string };

/** All that a server does with a bundle before it serves it. */
async function checkServable(task: string, dir: string, config: Config): Promise<void> {
  const engine = startEngine({ device: 'cpu' });
  try {
    const model = await loadTask(task, dir, { engine, environment: siteEnvironment(config) });
    await assertScores(model, Date.now());
    loadServices(config, new Map([[task, await withReviews(model, config)]]));
  } finally {
    await engine.close();
  }
}

export async function install(source: string, { dataDir, ...options }: InFolder): Promise<void> {
  const config = readConfig(options.config);
  const isNew = !existsSync(dataDir);
  const { task, version } = await installBundle(dataDir, source, Date.now(), (task, dir) => {
    if (config.models[task] !== null) return checkServable(task, dir, config);
    throw new ForechartError('invalid-config', `The config switches ${task} off. Take it out of "models" first`);
  });
  if (isNew)
    console.log(`Made the new folder ${dataDir}. No server uses it until one is started with that --data-dir.`);
  console.log(`Installed ${task} model ${version}. Servers on ${dataDir} take it up within seconds.`);
  console.log(`To undo this: forechart models rollback ${task} --data-dir ${dataDir}`);
}

export async function rollback(task: string, { dataDir, ...options }: InFolder): Promise<void> {
  assertDataDir(dataDir);
  const config = readConfig(options.config);
  let now = 'It has no model now';
  const { version } = await rollBack(dataDir, task, async (earlier) => {
    const dir = earlier ?? modelFolders(config).get(task);
    if (dir === undefined) return;
    await checkServable(task, dir, config);
    now = earlier ? `It is back at ${readBundle(dir).version}` : "It is back at the config's model, or the starter";
  });
  console.log(`Rolled back ${task} model ${version}. ${now}.`);
}

export function list({ dataDir, json, ...options }: Options): void {
  assertDataDir(dataDir);
  const config = readConfig(options.config);
  const [inUse, fallbacks] = [modelFolders(config, dataDir), modelFolders({ ...config, models: withoutNulls(config) })];
  const tasks = new Set([...fallbacks.keys(), ...(dataDir === undefined ? [] : installedTasks(dataDir))]);
  const rows = [...tasks].flatMap((task) => {
    const stateOf = (dir: string): string => (inUse.get(task) === dir ? 'in use' : inUse.has(task) ? 'earlier' : 'off');
    const installs = (dataDir === undefined ? [] : installsOf(dataDir, task)).map((one) => ({
      task,
      version: one.version,
      state: one.isRolledBack ? 'rolled back' : stateOf(one.dir),
      from: `installed ${one.installedAt.slice(0, 16).replace('T', ' ')} UTC`,
      dir: one.dir,
    }));
    const dir = fallbacks.get(task);
    if (dir === undefined) return installs;
    const from = config.models[task] ? 'the config' : 'starter';
    return [...installs, { task, version: readBundle(dir).version, state: stateOf(dir), from, dir }];
  });
  const columns = ['task', 'version', 'state', 'from'] as const;
  const cells = rows.map((row) => columns.map((column) => row[column]));
  console.log(json ? JSON.stringify(rows, null, 2) : formatTable(columns, cells));
}

const withoutNulls = ({ models }: Config): Config['models'] =>
  Object.fromEntries(Object.entries(models).filter(([, dir]) => dir !== null));

function formatDrift({ task, version, client, status, calls, recent, measures }: ModelDrift): string {
  const title = `${task} model ${version}${client && `, for ${client}`}: ${status}`;
  if (!recent || measures.length === 0) return `${title}, with ${formatCount(calls)} calls so far`;
  const rows = measures.map(({ measure, against, index, hasDrifted, bins }) => {
    const gap = (bin: (typeof bins)[number]): number => Math.abs(bin.recent - bin.reference);
    const most = bins.find(({ bin }) => bin === 'yes') ?? bins.reduce((a, b) => (gap(b) > gap(a) ? b : a));
    const change = `${most.bin}: ${formatPercent(most.reference)} to ${formatPercent(most.recent)}`;
    return [measure, against, formatScore(index), change, hasDrifted ? 'drifted' : ''];
  });
  const table = formatTable(['measure', 'against', 'index', 'largest change', ''], rows);
  return `${title}, over ${formatCount(recent.calls)} calls from ${recent.from} to ${recent.to}\n\n${table}`;
}

export async function drift({ dataDir, json, check, ...options }: Options): Promise<void> {
  assertDataDir(dataDir);
  const config = readConfig(options.config);
  const models = [...modelFolders(config, dataDir)].map(([task, dir]) => {
    return { task, version: readBundle(dir).version, metrics: readMetrics(dir) };
  });
  const store = await Store.open({ dataDir, databaseUrl: config.databaseUrl });
  const report = await describeDrift(store, models, Date.now()).finally(() => store.close());
  const text = report.models.map(formatDrift).join('\n\n') || 'No hook has called the models that are in use.';
  console.log(json ? JSON.stringify(report, null, 2) : text);
  if (check && report.models.some(({ status }) => status === 'drifted')) process.exitCode = 2;
}
