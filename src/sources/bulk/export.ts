// Bulk Data export into a folder: https://hl7.org/fhir/uv/bulkdata/export.html

import { isDeepStrictEqual } from 'node:util';
import { ForechartError } from '../../platform/errors.js';
import { parseJson } from '../fhir/folder.js';
import { CHART_TYPES } from '../fhir/queries.js';
import { type Client, type Grant, type Refuse, signIn } from './authorization.js';
import { type Network, RUN_AGAIN } from './client.js';
import { Folder, gapsOf, type Move, REFUSAL, REPORTS, type State } from './folder.js';
import type { Context } from './job.js';
import { type Source, typeOfFilter } from './kick-off.js';
import { MERGED, withMerger } from './merge.js';
import { fetchAll, isGroup, settle } from './plan.js';
import { dropJobs, earliest, jobsOf, type Run, RUN, runSchema } from './run.js';

const DEFAULT_TYPES = [...CHART_TYPES, 'Medication'];
const NO_ROOM = /ENOSPC|EDQUOT|EFBIG|No space left|quota exceeded|File too large/i;

export interface ExportOptions extends Pick<Network, 'retries' | 'tell'>, Pick<Context, 'parallel'> {
  readonly source: Source;
  readonly out: string;
  /** Without one, the server is taken to be open. */
  readonly client?: Client;
  /** Besides those of the base URL and of the client's token URL. */
  readonly origins: readonly string[];
  /** By default those that the folder holds, or else those that Forechart reads. */
  readonly types?: readonly string[];
  readonly until?: string;
  readonly isFull?: boolean;
}

export interface Summary {
  /** The resources of each type that the folder now holds. */
  readonly counts: ReadonlyMap<string, number>;
  readonly gaps: readonly string[];
  readonly upTo?: string;
  readonly downloaded: number;
  readonly brokenLines: number;
  readonly notes: readonly string[];
}

function refusing(folder: Folder): Refuse {
  return ({ status, text }, what, advice) => {
    const body = parseJson(text) as { error?: unknown; issue?: { code?: unknown }[] } | null | undefined;
    const code = body?.error ?? body?.issue?.[0]?.code;
    const answer = typeof code === 'string' && /^[a-z_-]{1,30}$/.test(code) ? `${status} (${code})` : status;
    if (text) folder.write(REFUSAL, text);
    const more = text ? ` Its own words, which may hold patient data, are in ${folder.path(REFUSAL)}` : '';
    return new ForechartError('unavailable', `The server answered ${answer} to ${what}. ${advice}${more}`);
  };
}

function typesFor({ source, out, types: chosen, until, isFull }: ExportOptions, state: State | undefined): string[] {
  const held = Object.keys(state?.types ?? {});
  const types = [...new Set(['Patient', ...(chosen ?? (state ? held : DEFAULT_TYPES))])];
  const refuse = (message: string): never => {
    throw new ForechartError('invalid-input', message);
  };
  const stray = source.filters.map(typeOfFilter).find((type) => !types.includes(type));
  if (stray) refuse(`--type-filter names ${stray}, which is not among the types to export.`);
  if (!state) return types;
  const { base, operation, filters } = state.source;
  if (base !== source.base || operation !== source.operation) {
    refuse(`${out} holds an export of ${base}/${operation}. Give --out another folder.`);
  }
  if (isFull) return types;
  const left = held.filter((type) => !types.includes(type));
  if (left.length > 0) refuse(`${out} also holds ${left.join(', ')}. Name them in --type, or drop them with --full.`);
  if (!isDeepStrictEqual(filters, source.filters)) {
    refuse(`${out} was exported with other filters (${filters.join(' ') || 'none'}). Give those, or add --full.`);
  }
  if (until && Object.values(state.types).some((upTo) => upTo && Date.parse(upTo) > Date.parse(until))) {
    refuse(`${out} holds changes from after --until. Give a later time, or add --full.`);
  }
  return types;
}

async function connect(options: ExportOptions, folder: Folder, types: string[]): Promise<[Context, Partial<Grant>]> {
  const { source, client, retries, tell, parallel } = options;
  const origins = [source.base, client?.tokenUrl ?? source.base, ...options.origins].map((url) => new URL(url).origin);
  const refuse = refusing(folder);
  const network = { origins, retries, tell };
  const grant: Partial<Grant> = client ? await signIn(network, refuse, source.base, client, types) : {};
  return [{ network: { ...network, tokens: grant.tokens }, refuse, folder, types, parallel }, grant];
}

/** Takes up the run that was left, if it asked for the same. */
async function runFor(context: Context, { source, until, isFull = false, tell }: ExportOptions): Promise<Run> {
  const { folder, types } = context;
  const request = { source: { ...source, filters: [...source.filters] }, types: [...types], ...(until && { until }) };
  const left = folder.read(runSchema, RUN);
  if (left && isDeepStrictEqual(left.request, request) && (left.isFull || !isFull)) {
    if (left.jobs.length > 0) tell('Resuming the export that was begun earlier.');
    return left;
  }
  if (left) await dropJobs(context, left, 0);
  folder.discardWork();
  return { version: 1, request, isFull, jobs: [] };
}

async function update(options: ExportOptions, folder: Folder): Promise<Summary> {
  const { source, out, until, tell } = options;
  const before = folder.state();
  const held = before?.parts ?? [];
  const types = typesFor(options, before);
  const [context, { types: readable = types, narrowed = [] }] = await connect(options, folder, types);
  if (!readable.includes('Patient')) {
    throw new ForechartError('forbidden', 'The token may not read Patient. Let the client have system/Patient.read.');
  }
  const run = await runFor(context, options);
  const fetched = await fetchAll({
    source,
    types: readable,
    held: run.isFull || !before ? {} : before.types,
    until,
    runJob: jobsOf(context, run),
    hasNewcomer: (arrived) => withMerger(folder, (merger) => merger.hasNewcomer(held, arrived, isGroup(source))),
  });
  const settled = settle(types, held, { ...fetched, doubtful: [...fetched.doubtful, ...narrowed] });
  const downloads = fetched.batches.flatMap((batch) => batch.downloads);
  // Some servers answer a mistyped group with an empty export.
  if (!settled.changes.parts.some(({ item }) => item.type === 'Patient')) {
    const report = downloads.find(({ lost }) => lost.includes('Patient'))?.report;
    if (report) folder.move(report, `${REPORTS}/no-patient.ndjson.gz`);
    folder.discardWork();
    const advice = report ? `See ${folder.path(REPORTS)}` : 'Check --group, and what the client may read.';
    throw new ForechartError(
      'conflict',
      `The server exported no patient at all, so ${out} is left as it was. ${advice}`,
    );
  }

  tell('Merging.');
  folder.remove(MERGED);
  const { parts, moves } = await withMerger(folder, (merger) => merger.merge(settled.changes));
  const reports = downloads.flatMap(({ report }, i): Move[] =>
    report ? [[report, `${REPORTS}/${i + 1}.ndjson.gz`]] : [],
  );
  const state = folder.publish({ source: run.request.source, types: settled.types, parts }, [...moves, ...reports]);

  const counts = new Map(types.map((type) => [type, 0]));
  for (const { type, lines } of state.parts) counts.set(type, counts.get(type)! + lines);
  const instants = Object.values(state.types).filter((upTo) => upTo !== null);
  const refused = types.filter((type) => !fetched.batches.some((batch) => batch.types.includes(type)));
  const isSilent = fetched.batches.some(({ isUpdate, listsDeletions }) => isUpdate && !listsDeletions);
  const notes = [
    ...downloads.flatMap((download) => download.notes),
    refused.length > 0 && `The server refused ${refused.join(', ')}.`,
    narrowed.length > 0 && `The token may read only a part of ${narrowed.join(', ')}.`,
    reports.length > 0 && `The server's outcomes and the lines set aside are in ${folder.path(REPORTS)}`,
    isSilent && 'The server gave no list of deletions. If it never does, only --full removes what was deleted.',
  ];
  return {
    counts,
    gaps: gapsOf(state),
    upTo: instants.length > 0 ? earliest(instants) : undefined,
    downloaded: downloads.flatMap((download) => download.parts).reduce((sum, { lines }) => sum + lines, 0),
    brokenLines: downloads.reduce((sum, { brokenLines }) => sum + brokenLines, 0),
    notes: notes.filter((note) => note !== false),
  };
}

async function inFolder<T>(out: string, work: (folder: Folder) => Promise<T>): Promise<T> {
  let folder: Folder | undefined;
  try {
    return await work((folder = new Folder(out)));
  } catch (cause) {
    const reason = cause instanceof ForechartError ? undefined : NO_ROOM.exec((cause as Error).message)?.[0];
    if (!reason) throw cause;
    folder?.remove(MERGED);
    const message = `The disk that holds ${out} is full (${reason}), and its files are as they were. Make room. ${RUN_AGAIN}`;
    throw new ForechartError('unavailable', message, { cause });
  } finally {
    folder?.close();
  }
}

/** Exports into an empty folder, resumes an export that was broken off, or brings an earlier one up to date. */
export function exportTo(options: ExportOptions): Promise<Summary> {
  return inFolder(options.out, (folder) => update(options, folder));
}

/** Cancels the export that was broken off, here and on the server. It tells whether there was one. */
export function cancelExport(options: ExportOptions): Promise<boolean> {
  return inFolder(options.out, async (folder) => {
    const run = folder.read(runSchema, RUN);
    if (!run) return false;
    const [context] = await connect(options, folder, run.request.types);
    await dropJobs(context, run, 0);
    folder.discardWork();
    return true;
  });
}
