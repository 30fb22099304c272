// What `forechart score` does. It is loaded only when that command runs.

import { extname, resolve } from 'node:path';
import type { Redis } from 'ioredis';
import { isWarning } from '../bundle/warning.js';
import { formatCount } from '../platform/counts.js';
import { ForechartError } from '../platform/errors.js';
import { checkCsvPath, checkOutputPath } from '../platform/files.js';
import { defaultThreads } from '../platform/threads.js';
import { parseAsOf } from '../platform/time.js';
import { FINDINGS_HEADER } from '../population/audit.js';
import { lastingRun, newRun, type RunFolder } from '../population/folder.js';
import { type Runner, type Settings, shardsPath } from '../population/job.js';
import { CSV_HEADER, OUTPUT_KINDS, type OutputKind } from '../population/rows.js';
import { scoreToFile } from '../population/run.js';
import type { Counts } from '../population/score.js';
import { WARNINGS_HEADER } from '../population/warnings.js';
import { populationOf } from '../sources/population/open.js';
import type { Totals } from '../sources/population/tally.js';
import type { DeviceChoice } from '../tensor/devices.js';
import type { AuditOptions } from './audit.js';
import { assertDataDir, type BundleOptions, chooseBundle } from './bundles.js';
import { assertNotBrought } from './outputs.js';
import { withProgressBar } from './progress.js';
import { printable, reportReading } from './reading.js';
import { Crew, type Loaded, loadForScoring } from './score-crew.js';
import { siteDigest } from './site-digest.js';
import { loadSite } from './site.js';

export interface ScoreOptions extends BundleOptions, AuditOptions {
  readonly at: string;
  readonly out?: string;
  readonly top?: number;
  readonly split?: string;
  readonly maxSetAside?: number;
  readonly workDir?: string;
  readonly queue?: string;
  readonly threads?: number;
  readonly config?: string;
  readonly device: DeviceChoice;
}

const AUDIT_OPTIONS = ['findings', 'worklist', 'since', 'outpatient', 'client', 'tenant'] as const;
/** The ranked rows are held in memory. */
const MAX_RANKED = 200_000;

const CAUSES_NAMED = 5;

const invalid = (message: string): ForechartError => new ForechartError('invalid-input', message);

export async function runScore(input: string, options: ScoreOptions): Promise<void> {
  const { out, findings, split, workDir, queue, threads = defaultThreads(), maxSetAside: maxSetAsidePercent } = options;
  const at = parseAsOf(options.at, '--at');
  checkOutputPath(
    out,
    '--out',
    OUTPUT_KINDS.map((kind) => `.${kind}`),
  );
  checkCsvPath(findings, '--findings');
  if (out && findings && resolve(out) === resolve(findings)) throw invalid('--out and --findings name the same file');
  if (queue && !workDir) throw invalid('--queue needs --work-dir, a folder that the workers share');
  if (queue && !out) throw invalid('--queue needs --out: findings are made on this machine');
  const site = loadSite(options.config);
  const brought = { input, configPath: options.config, config: site.config };
  assertNotBrought(out, '--out', brought, [CSV_HEADER]);
  assertNotBrought(findings, '--findings', brought, [FINDINGS_HEADER, WARNINGS_HEADER]);
  if (!options.worklist) assertDataDir(options.dataDir);
  const bundle = chooseBundle(options, site.config);
  const findAll = AUDIT_OPTIONS.some((name) => options[name] !== undefined)
    ? (isWarning(bundle) ? (await import('./warnings.js')).planWarnings : (await import('./audit.js')).planAudit)(
        options,
        at,
        bundle.description.task,
        site.config,
      )
    : undefined;
  if (out === undefined && !findAll)
    throw invalid(
      'Give --out FILE.csv; or for code-audit or an early warning, --findings FILE.csv; or for code-audit, --worklist',
    );

  const loaded = await loadForScoring(bundle, site, options.device);
  const { model, terminology } = loaded;
  let connection: Redis | undefined;
  let run: RunFolder | undefined;
  try {
    const { top = model.labels.length > 20 ? 5 : 100 } = options;
    if (top * model.labels.length > MAX_RANKED)
      throw invalid(`--top may be ${formatCount(Math.floor(MAX_RANKED / model.labels.length))} at most for this model`);
    if (queue) connection = await (await import('../population/queue.js')).connect(queue, console.error);
    else console.error(`Device: ${loaded.device}`);
    const output = out ? (extname(`x${out}`).slice(1).toLowerCase() as OutputKind) : undefined;
    const settings: Settings = {
      model: model.version,
      site: workDir && siteDigest(site.config),
      at,
      split,
      output,
      top,
    };
    const request = { input, modelDir: bundle.dir, settings, threads, maxSetAsidePercent };
    run = await (workDir ? lastingRun(request, workDir, out ?? findings ?? input) : newRun(request));
    const { path, job } = run;
    if (run.isResumed) console.error(`Resuming the run in ${path}`);
    else if (workDir) console.error(`Until this run has ended well, its patient data stays in ${path}`);

    let totals =
      out === undefined ? undefined : await writeScores(out, run, loaded, connection, { ...options, threads });
    if (findAll) {
      const folder = { path: shardsPath(path), remove: () => {} };
      const population = populationOf(input, job, folder, { terminology, maxSetAsidePercent });
      await findAll(model, population.batches(split), terminology);
      totals ??= population.totals;
    }
    reportReading({ dir: input, format: job.sharded.format, totals: totals!, gaps: job.sharded.gaps ?? [] });
    run.remove();
  } finally {
    if (!workDir) run?.remove();
    connection?.disconnect();
    await loaded.engine?.close();
  }
}

async function writeScores(
  out: string,
  { path: dir, job }: RunFolder,
  loaded: Loaded,
  connection: Redis | undefined,
  { threads, config, maxSetAside: maxSetAsidePercent }: ScoreOptions & { threads: number },
): Promise<Totals> {
  const crew = connection ? undefined : new Crew({ dir, job, ...loaded }, threads, config);
  const runner: Runner = crew?.runner ?? (await import('../population/queue.js')).queueRunner(connection!, dir);
  if (!crew) console.error(`Shards for \`forechart worker\` to score: ${job.sharded.shards}`);
  try {
    const labels = loaded.model.labels.length;
    const { counts, totals } = await withProgressBar((progress) =>
      scoreToFile(out, { dir, job, labels, runner, progress, maxSetAsidePercent }),
    );
    report(counts, out);
    return totals;
  } finally {
    await crew?.close();
  }
}

function report({ rows, patients, outOfRange, incomplete, records, unmapped, causes }: Counts, out: string): void {
  console.log(`Wrote ${formatCount(rows)} rows for ${formatCount(patients)} patients to ${out}`);
  if (outOfRange > 0)
    console.log(`${formatCount(outOfRange)} of the charts are outside the model's range: trust only their ranking.`);
  if (incomplete > 0) console.log(`${formatCount(incomplete)} of the charts could not be read whole.`);
  const commonest = Object.entries(causes).sort(([a, m], [b, n]) => n - m || a.localeCompare(b));
  for (const [cause, charts] of commonest.slice(0, CAUSES_NAMED))
    console.log(`  In ${formatCount(charts)}: ${printable(cause)}`);
  const kinds = Object.entries(unmapped).sort();
  if (kinds.length === 0) return;
  const counts = kinds.map(([kind, count]) => `${kind} ${formatCount(count)}`).join(', ');
  console.log(`Of ${formatCount(records)} records, these could not be mapped: ${counts}.`);
}
