// Which jobs make the folder equal to a fresh export, and what their results mean for each type.

import { DRUG_RECORD_TYPES } from '../fhir/medications.js';
import type { State } from './folder.js';
import { type Ask, type Source, typeOfFilter } from './kick-off.js';
import type { Changes, Dated } from './merge.js';
import type { Part } from './parts.js';
import { type Batch, earliest } from './run.js';

/** A server may export a Medication only along with a record that refers to it. */
const DRUG_TYPES: readonly string[] = ['Medication', ...DRUG_RECORD_TYPES];

export interface Plan {
  readonly source: Source;
  /** Those that the token may read. */
  readonly types: readonly string[];
  /** Up to when the folder holds each type whole. It is empty for a full export. */
  readonly held: State['types'];
  readonly until?: string;
  readonly runJob: (ask: Ask, needed?: string) => Promise<Batch | undefined>;
  readonly hasNewcomer: (arrived: readonly Part[]) => Promise<boolean>;
}

export interface Fetched {
  readonly batches: readonly Batch[];
  /** The types that had to be fetched again, and could not be. */
  readonly doubtful: readonly string[];
}

export const isGroup = ({ operation }: Source): boolean => operation.startsWith('Group/');

const partsOf = ({ downloads }: Batch): Part[] => downloads.flatMap(({ parts }) => parts);

/**
 * `_since` does not show who joined or left a group, nor what has ceased to match a filter. A category is taken
 * to be fixed.
 */
function canUpdate(source: Source, type: string): boolean {
  const filters = source.filters.filter((filter) => typeOfFilter(filter) === type);
  return !(type === 'Patient' && isGroup(source)) && filters.every((filter) => /^\w+\?category=[^&]*$/.test(filter));
}

/** The update goes first, so that a server that refuses `_since` runs one job only. */
export async function fetchAll({ source, types, held, until, runJob, hasNewcomer }: Plan): Promise<Fetched> {
  const runWhole = async (types: readonly string[]): Promise<Batch | undefined> =>
    types.length > 0 ? runJob({ types, until }, types.includes('Patient') ? 'Patient' : undefined) : undefined;
  const current = types.filter((type) => held[type] && canUpdate(source, type));
  const since = current.length > 0 ? earliest(current.map((type) => held[type]!)) : undefined;
  const update = since === undefined ? undefined : await runJob({ types: current, since, until });
  const whole = await runWhole(types.filter((type) => !update?.types.includes(type)));
  const batches = [update, whole].filter((batch) => batch !== undefined);
  if (!update) return { batches, doubtful: [] };

  const taken = batches.flatMap((batch) => batch.types);
  const drugs = taken.filter((type) => DRUG_TYPES.includes(type));
  const areDrugsApart =
    drugs.includes('Medication') && batches.filter((b) => b.types.some((t) => drugs.includes(t))).length > 1;
  const again = (await hasNewcomer(batches.flatMap(partsOf))) ? taken : areDrugsApart ? drugs : [];
  const last = await runWhole(again);
  return {
    batches: last ? [...batches, last] : batches,
    doubtful: again.filter((type) => !last?.types.includes(type)),
  };
}

/** A type's old files go only when all of it has come anew. A type that did not come whole is a gap. */
export function settle(
  types: readonly string[],
  held: readonly Part[],
  { batches, doubtful }: Fetched,
): { changes: Changes; types: State['types'] } {
  const upTo = new Map<string, string | null>(types.map((type) => [type, null]));
  let parts: Dated<Part>[] = held.flatMap((item) => (upTo.has(item.type) ? [{ batch: 0, item }] : []));
  let replaced: Part[] = [];
  let deletions: Dated<string>[] = [];
  for (const [index, job] of batches.entries()) {
    const batch = index + 1;
    const lost = new Set(job.downloads.flatMap((download) => download.lost));
    const whole = job.types.filter((type) => !lost.has(type));
    for (const type of whole) upTo.set(type, job.upTo);
    for (const type of lost) upTo.set(type, null);
    const isReplaced = ({ item }: Dated<Part>): boolean => !job.isUpdate && whole.includes(item.type);
    replaced = replaced.concat(parts.filter(isReplaced).map(({ item }) => item));
    parts = parts.filter((part) => !isReplaced(part)).concat(partsOf(job).map((item) => ({ batch, item })));
    deletions = deletions.concat(job.downloads.flatMap(({ deletions: item }) => (item ? [{ batch, item }] : [])));
  }
  for (const type of doubtful) upTo.set(type, null);
  return { changes: { parts, replaced, deletions }, types: Object.fromEntries(upTo) };
}
