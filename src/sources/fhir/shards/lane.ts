// One thread's part of the sort. It writes a record a line: `patient \t lane,file,line \t JSON`.

import { join } from 'node:path';
import type { FhirResource } from 'fhir/r4.js';
import { type Failure, failureOf } from '../../../platform/failure.js';
import { writingIn } from '../../../platform/files.js';
import { groupBy } from '../../../platform/groups.js';
import type { Gap } from '../../../timeline/timeline.js';
import { Tally, type Totals } from '../../population/tally.js';
import { hasEveryKind, nothingSeen, see, type Seen } from '../absent.js';
import { Chart } from '../chart.js';
import { type Entry, idOf, isResource, patientReferenceOf, targetOf } from '../elements.js';
import {
  assertUncut,
  type Deletion,
  deletionsIn,
  faultOf,
  isLogOrManifest,
  KINDS,
  LINE_FILE,
  parseJson,
} from '../folder.js';
import { pageOf, reportsLoss, shortfallOf } from '../pages.js';
import { escapeNonAscii, forEachLine, hashOf, MAX_TEXT_BYTES, Spill, textsOf, tooLong } from './lines.js';
import { skim, soleTypeIn, typesIn, UNUSED } from './skim.js';

/** A file, or a range of its bytes that begins and ends with a line. */
export interface Piece {
  readonly path: string;
  /** For messages, and its number among the input's files. */
  readonly name: string;
  readonly file: number;
  readonly start?: number;
  readonly end?: number;
}

export interface LaneTask {
  readonly dir: string;
  readonly lane: number;
  readonly shards: number;
  readonly pieces: readonly Piece[];
}

export interface LaneResult {
  /** The lines of its first piece are numbered from the start of that piece. */
  readonly totals: Totals;
  readonly linesOfLastPiece: number;
  /** Of JSON, by shard. */
  readonly bytes: number[];
  readonly seen: Seen;
  readonly deletions: Deletion[];
  readonly gaps: Gap[];
}

export const MEDICATIONS = 'medications';
export const spillPath = (dir: string, shard: number | typeof MEDICATIONS, lane: number): string =>
  join(dir, `${shard}.${lane}`);

/** An id as ASCII with no tab or line break. */
export const keyOf = (id: string): string => escapeNonAscii(JSON.stringify(id).slice(1, -1));
export const idFrom = (key: string): string => JSON.parse(`"${key}"`) as string;

const BEGINS_AS_LINES = /^\s*\{[^\n]*\}\s*\n\s*\{/;
const ASIDE = "lines that were set aside, which may be anyone's";

export default async function sortLane(task: LaneTask): Promise<LaneResult | { failure: Failure }> {
  try {
    return await writingIn(task.dir, () => new Lane(task).sort());
  } catch (error) {
    return { failure: failureOf(error) };
  }
}

class Lane {
  readonly #tally = new Tally();
  readonly #deletions: Deletion[] = [];
  readonly #gaps = new Map<string, Gap>();
  readonly #bytes: number[];
  readonly #spill: Spill;
  readonly #seen = nothingSeen();
  #piece!: Piece;
  #place = '';
  /** 0 where the file is one text. */
  #line = 0;
  /** JSON that is no resource: a log or manifest, unless the piece has resources too. */
  #strays = new Tally();
  #records = 0;

  constructor(private readonly task: LaneTask) {
    const { dir, lane, shards } = task;
    this.#bytes = new Array<number>(shards).fill(0);
    this.#spill = new Spill(shards + 1, (file) => spillPath(dir, file < shards ? file : MEDICATIONS, lane));
  }

  async sort(): Promise<LaneResult> {
    for (const piece of this.task.pieces) {
      [this.#piece, this.#line, this.#records, this.#strays] = [piece, 0, 0, new Tally()];
      this.#place = `\t${this.task.lane},${piece.file},`;
      await this.#readPiece(piece);
      const strays = this.#strays.totals;
      if (strays.setAside === this.#records) continue;
      this.#tally.add({ ...strays, read: this.#records });
      if (strays.setAside > 0) this.#gap({ description: ASIDE });
    }
    this.#spill.close();
    return {
      totals: this.#tally.totals,
      linesOfLastPiece: this.#line,
      bytes: this.#bytes,
      seen: this.#seen,
      deletions: this.#deletions,
      gaps: [...this.#gaps.values()],
    };
  }

  async #readPiece({ path, start, end }: Piece): Promise<void> {
    const takeLine = (line: string): void => {
      this.#line++;
      if (line.startsWith('{') || line.trim()) this.#take(line);
    };
    let isLines = LINE_FILE.test(path);
    let whole = '';
    let pieces = 0;
    for await (const text of textsOf(path, start, end)) {
      whole += text;
      // NDJSON is often saved as .json.
      isLines ||= ++pieces <= 2 && BEGINS_AS_LINES.test(whole);
      if (whole.length > MAX_TEXT_BYTES) throw tooLong(path);
      if (!isLines) continue;
      assertUncut(path, whole);
      forEachLine(whole, takeLine);
      whole = '';
    }
    if (!isLines) this.#take(whole);
  }

  #take(json: string): void {
    this.#records++;
    const skimmed = skim(json);
    if (skimmed === UNUSED) return;
    if (skimmed) {
      const { type, patientId } = skimmed;
      see(this.#seen, type === 'Bundle' ? 'Patient' : type, patientId);
      if (type === 'Bundle' && !hasEveryKind(this.#seen)) for (const inner of typesIn(json)) see(this.#seen, inner);
      return this.#put(patientId, json);
    }
    const value = parseJson(json);
    if (isResource(value)) this.#takeParsed(value, json);
    else if (isLogOrManifest(value)) this.#setAside(faultOf(json), this.#strays);
    else this.#setAsideForAll(faultOf(json), value === undefined ? soleTypeIn(json) : undefined);
  }

  #takeParsed(resource: FhirResource, json: string): void {
    if (resource.resourceType === 'OperationOutcome') {
      if (reportsLoss(resource)) this.#gap({ description: 'part of the export (the server reported errors)' });
      return;
    }
    for (const deletion of deletionsIn(resource)) this.#deletions.push(deletion);
    const page = pageOf(resource);
    const isBundle = resource.resourceType === 'Bundle';
    const names = new Chart(isBundle ? page.entries : []);
    const [first, another] = names.all('Patient').keys();
    const only = another === undefined ? first : undefined;
    const entries = page.entries.filter(({ resource }) => KINDS.has(resource.resourceType));
    const owners = groupBy(entries, (entry) => {
      const { resource } = entry;
      if (resource.resourceType === 'Patient') return idOf(entry) ?? only;
      return names.idIn(patientReferenceOf(resource), 'Patient') ?? (isOfAnotherKind(entry) ? UNUSED : only);
    });
    for (const entry of entries) see(this.#seen, entry.resource.resourceType, idOf(entry));
    for (const entry of entries) if (entry.resource.resourceType === 'Medication') this.#putMedication(entry);

    const [owner] = owners.keys();
    if (owners.size === 1 && typeof owner === 'string' && (!isBundle || owner === only))
      return this.#put(keyOf(owner), json);
    const shortfall = shortfallOf(page);
    if (shortfall) this.#gap({ description: `part of a Bundle (${shortfall})` });
    for (const [owner, entry] of owners) {
      if (typeof owner === 'string') this.#put(keyOf(owner), textOf({ resourceType: 'Bundle', entry }));
    }
    const unowned = owners.get(undefined)?.filter(({ resource }) => resource.resourceType !== 'Medication') ?? [];
    if (isBundle && (unowned.length > 0 || page.malformed)) this.#tally.read(page.entries.length);
    if (unowned.length > 0)
      this.#setAsideForAll(
        'has a resource with no reference to a Patient',
        isBundle ? undefined : resource.resourceType,
      );
    else if (page.malformed) this.#setAside('has entries that are no resources');
  }

  #put(key: string, json: string): void {
    const shard = hashOf(key) % this.task.shards;
    // A line break is white space only outside a string, and so is a carriage return.
    const oneLine = this.#line === 0 ? json.replace(/\n[ \t]*/g, '\r') : json;
    this.#bytes[shard]! += oneLine.length;
    this.#spill.write(shard, `${key}${this.#place}${this.#line}\t${oneLine}\n`);
  }

  #putMedication(entry: Entry): void {
    const alias = entry.fullUrl?.startsWith('urn:') ? targetOf({ reference: entry.fullUrl })?.id : undefined;
    for (const id of new Set([idOf(entry), alias])) {
      if (id !== undefined) this.#spill.write(this.task.shards, `${keyOf(id)}\t${textOf(entry.resource)}\n`);
    }
  }

  #setAside(reason: string, tally = this.#tally): void {
    tally.setAside({ file: this.#piece.name, number: this.#line || undefined, reason });
  }

  #setAsideForAll(reason: string, type: string | undefined): void {
    this.#setAside(reason);
    if (type === undefined || type === 'Bundle' || type === 'OperationOutcome') this.#gap({ description: ASIDE });
    // Whoever has lost their Patient resource gets a gap of their own.
    else if (KINDS.get(type)) this.#gap({ kind: KINDS.get(type), description: `${type} ${ASIDE}` });
  }

  #gap(gap: Gap): void {
    this.#gaps.set(gap.description, gap);
  }
}

const textOf = (value: unknown): string => escapeNonAscii(JSON.stringify(value));

/** An Observation may be of a Group, a Device or a Location. */
function isOfAnotherKind({ resource }: Entry): boolean {
  return ['Group', 'Device', 'Location'].includes(targetOf(patientReferenceOf(resource))?.type ?? '');
}
