// A part is a gzipped NDJSON file of one type, with a small file of keys that has a row for each of its lines.
// A merge compares keys only, and opens just the parts that must lose a line.

import { createWriteStream, statSync } from 'node:fs';
import { pipeline } from 'node:stream/promises';
import { createGzip } from 'node:zlib';
import type { FhirResource } from 'fhir/r4.js';
import { z } from 'zod';
import { FHIR_ID, patientReferenceOf, targetOf } from '../fhir/elements.js';

/** Before compression. An update rewrites whole parts, and readers share out whole parts among their cores. */
export const PART_BYTES = 2 ** 28;
const PART_LINES = 250_000;
const GZIP_CHUNK_BYTES = 2 ** 20;

export const partSchema = z.object({
  type: z.string(),
  /** Both paths are relative to the export's folder. */
  data: z.string(),
  keys: z.string(),
  lines: z.int(),
  bytes: z.int(),
  gzipBytes: z.int(),
});

export type Part = z.output<typeof partSchema>;

/** The columns of a file of keys. */
export const KEY_COLUMNS = "{ line: 'INTEGER', id: 'VARCHAR', patient: 'VARCHAR', updated: 'BIGINT' }";

/** An id as a CSV field. */
export function idField(id: string): string {
  return FHIR_ID.test(id) ? id : `~${Buffer.from(id).toString('hex')}`;
}

/** A row of keys, without its line number. */
export function keyOf(resource: FhirResource): string {
  const owner = targetOf(patientReferenceOf(resource));
  const patient = owner && (owner.type ?? 'Patient') === 'Patient' ? idField(owner.id) : '';
  return `${idField(String(resource.id))},${patient},${Date.parse(resource.meta?.lastUpdated ?? '') || 0}`;
}

export interface Sink {
  /** Resolves once there is room for more. */
  write(bytes: Buffer | string): Promise<void>;
  /** Resolves once all is on the disk. */
  end(): Promise<void>;
  /** Resolves once the file is closed, whatever became of it. */
  abandon(): Promise<void>;
}

/** A private, gzipped file. */
export function gzipSink(path: string): Sink {
  const options = { level: 1, chunkSize: GZIP_CHUNK_BYTES, writableHighWaterMark: 2 * GZIP_CHUNK_BYTES };
  const gzip = createGzip(options);
  const written = pipeline(gzip, createWriteStream(path, { mode: 0o600, flush: true }));
  let wake = (): void => {};
  const closed = written.catch(() => wake());
  gzip.on('drain', () => wake());
  return {
    async write(bytes) {
      if (!gzip.destroyed && !gzip.write(bytes)) await new Promise<void>((resolve) => (wake = resolve));
      if (gzip.destroyed) await written;
    },
    end: () => (gzip.end(), written),
    abandon: () => (gzip.destroy(), closed),
  };
}

/** Writes resources of one type to as many parts as they need. */
export class PartWriter {
  readonly #parts: Part[] = [];
  #open?: { part: Part; data: Sink; keys: Sink };
  #lines: Buffer[] = [];
  #keys = '';

  /** `prefix` begins each file's path, relative to `root`. */
  constructor(
    private readonly root: string,
    private readonly prefix: string,
    private readonly type: string,
  ) {}

  add(key: string, bytes: Buffer): void {
    const { part } = (this.#open ??= this.#begin());
    this.#keys += `${++part.lines},${key}\n`;
    this.#lines.push(bytes);
    part.bytes += bytes.length;
  }

  /** Writes what was added. */
  async flush(): Promise<void> {
    if (!this.#open || this.#lines.length === 0) return;
    const { part, data, keys } = this.#open;
    await Promise.all([data.write(Buffer.concat(this.#lines)), keys.write(this.#keys)]);
    [this.#lines, this.#keys] = [[], ''];
    if (part.bytes >= PART_BYTES || part.lines >= PART_LINES) await this.#close();
  }

  async end(): Promise<Part[]> {
    await this.flush();
    await this.#close();
    return this.#parts;
  }

  async abandon(): Promise<void> {
    await Promise.all([this.#open?.data.abandon(), this.#open?.keys.abandon()]);
  }

  #begin(): { part: Part; data: Sink; keys: Sink } {
    const { root, prefix, type } = this;
    const stem = `${prefix}${type}.${this.#parts.length}`;
    const part = { type, data: `${stem}.gz`, keys: `${stem}.keys.gz`, lines: 0, bytes: 0, gzipBytes: 0 };
    return { part, data: gzipSink(`${root}/${part.data}`), keys: gzipSink(`${root}/${part.keys}`) };
  }

  async #close(): Promise<void> {
    if (!this.#open) return;
    const { part, data, keys } = this.#open;
    await Promise.all([data.end(), keys.end()]);
    this.#parts.push({ ...part, gzipBytes: statSync(`${this.root}/${part.data}`).size });
    this.#open = undefined;
  }
}
