// Decides from the files of keys which lines go, in DuckDB, which spills to the disk, and rewrites their parts.

import { createReadStream, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { pipeline } from 'node:stream';
import { createGunzip, gunzipSync } from 'node:zlib';
import { type DuckDBConnection, orFault, sqlPath, sqlText, withDuckDb } from '../../platform/duckdb.js';
import { ForechartError } from '../../platform/errors.js';
import { type Folder, type Move, REMOVED_PATIENTS, WORK } from './folder.js';
import { linesOf } from './lines.js';
import { KEY_COLUMNS, type Part, PART_BYTES, PartWriter } from './parts.js';

export const MERGED = `${WORK}/merged`;
const MEMORY_MB = 512;
/** Each update adds small parts. Once a type has this many from earlier runs, they are joined. */
const MAX_SMALL_PARTS = 16;
const SMALL_BYTES = PART_BYTES / 16;

/** `batch` is 0 for what the folder had, and counts the run's jobs from 1. */
export interface Dated<T> {
  readonly batch: number;
  readonly item: T;
}

export interface Changes {
  /** In the order of their batches. */
  readonly parts: readonly Dated<Part>[];
  /** Those that a whole export of their type replaces. */
  readonly replaced: readonly Part[];
  readonly deletions: readonly Dated<string>[];
}

export interface Merged {
  readonly parts: Part[];
  readonly moves: Move[];
}

class Merger {
  constructor(
    private readonly db: DuckDBConnection,
    private readonly folder: Folder,
  ) {}

  /** Whether `arrived` has a patient whose earlier records the folder lacks: one new to a group, or back after removal. */
  async hasNewcomer(held: readonly Part[], arrived: readonly Part[], isGroup: boolean): Promise<boolean> {
    const join = isGroup ? `ANTI JOIN (${this.#patients(held)})` : `SEMI JOIN (${this.#removedBefore()})`;
    return (await this.#run(`SELECT 1 FROM (${this.#patients(arrived)}) ${join} USING (id) LIMIT 1`)).length > 0;
  }

  /** Leaves the newest version of each resource, unless it or its patient was deleted since. */
  async merge({ parts, replaced, deletions }: Changes): Promise<Merged> {
    const { folder } = this;
    folder.makeDir(MERGED);
    const deleted = this.#csv(deletions, "{ type: 'VARCHAR', id: 'VARCHAR' }");
    await this.#run(`CREATE TEMP TABLE deleted AS SELECT type, id, max(batch) AS batch FROM (${deleted}) GROUP BY ALL`);
    await this.#run('CREATE TEMP TABLE removed (id VARCHAR)');

    const patients = await this.#mergeType('Patient', parts);
    await this.#run(`INSERT INTO removed
      (${this.#removedBefore()} UNION ALL ${this.#patients(replaced)} UNION ALL SELECT id FROM deleted WHERE type = 'Patient')
      EXCEPT ${this.#patients(patients)}`);
    const removed = `${MERGED}/removed-patients.csv`;
    folder.write(removed, '');
    await this.#run(`COPY removed TO ${sqlText(resolve(folder.path(removed)))} (HEADER false, USE_TMP_FILE false)`);

    const merged = [...patients];
    for (const type of new Set(parts.map(({ item }) => item.type))) {
      if (type !== 'Patient') merged.push(...(await this.#mergeType(type, parts)));
    }
    return { parts: merged, moves: [[removed, REMOVED_PATIENTS]] };
  }

  async #mergeType(type: string, all: readonly Dated<Part>[]): Promise<Part[]> {
    const parts = all.filter(({ item }) => item.type === type);
    const keys = this.#csv(
      parts.map(({ batch, item }) => ({ batch, item: item.keys })),
      KEY_COLUMNS,
    );
    // A resource that one job both deletes and exports was made anew.
    await this.#run(`CREATE OR REPLACE TEMP TABLE dropped AS
      WITH keys AS NOT MATERIALIZED (${keys}), repeated AS (SELECT id FROM keys GROUP BY id HAVING count(*) > 1)
      FROM (
        SELECT part, line FROM keys SEMI JOIN repeated USING (id)
        QUALIFY row_number() OVER (PARTITION BY id ORDER BY batch DESC, updated DESC, part DESC, line DESC) > 1
        UNION ALL SELECT part, line FROM keys k SEMI JOIN deleted d ON d.type = ${sqlText(type)} AND d.id = k.id AND d.batch > k.batch
        UNION ALL SELECT part, line FROM keys k SEMI JOIN removed r ON r.id = k.patient
      ) ORDER BY part`);

    const rewritten = new Set(await this.#run('SELECT DISTINCT part FROM dropped'));
    const small = parts.flatMap(({ batch, item }, index) => (batch === 0 && item.bytes < SMALL_BYTES ? [index] : []));
    if (small.length >= MAX_SMALL_PARTS) for (const index of small) rewritten.add(index);
    const kept: Part[] = [];
    const writer = new PartWriter(this.folder.root, `${MERGED}/`, type);
    try {
      for (const [index, { item }] of parts.entries()) {
        if (rewritten.has(index)) await this.#copy(item, index, writer);
        else kept.push(item);
      }
      return [...kept, ...(await writer.end())];
    } finally {
      await writer.abandon();
    }
  }

  async #copy(part: Part, index: number, writer: PartWriter): Promise<void> {
    const dropped = new Set(await this.#run(`SELECT line FROM dropped WHERE part = ${index}`));
    if (dropped.size === part.lines) return;
    const path = this.folder.path(part.data);
    const damaged = new ForechartError('invalid-input', `${path} is damaged. Run the command again with --full.`);
    try {
      const rows = gunzipSync(readFileSync(this.folder.path(part.keys)))
        .toString()
        .split('\n');
      const chunks = pipeline(createReadStream(path), createGunzip({ chunkSize: 2 ** 18 }), () => {});
      for await (const lines of linesOf(chunks, path)) {
        for (const { number, bytes } of lines) {
          const row = rows[number - 1];
          if (!row) throw damaged;
          if (!dropped.has(number)) writer.add(row.slice(row.indexOf(',') + 1), bytes);
        }
        await writer.flush();
      }
    } catch (error) {
      throw (error as NodeJS.ErrnoException).code?.startsWith('Z_') ? damaged : error;
    }
  }

  /** Gives the first column, as numbers. */
  async #run(sql: string): Promise<number[]> {
    const { root } = this.folder;
    const fault = `The index of ${root} cannot be read or written. If its disk has room, run the command again with --full.`;
    return ((await orFault(fault, this.db.runAndReadAll(sql), root)).getColumns()[0] ?? []).map(Number);
  }

  /** A query for the rows of CSV files, each with its file's place as `part`, and its `batch`. */
  #csv(files: readonly Dated<string>[], columns: string): string {
    if (files.length === 0) {
      const names = columns.match(/\w+(?=:)/g)!.map((name) => `NULL::VARCHAR AS ${name}`);
      return `SELECT ${names.join(', ')}, 0 AS part, 0 AS batch WHERE false`;
    }
    const paths = files.map(({ item }) => sqlPath(resolve(this.folder.path(item))));
    return `SELECT *, file_index::INTEGER AS part, [${files.map(({ batch }) => batch).join()}][part + 1] AS batch
      FROM read_csv([${paths.join()}], columns = ${columns}, header = false, auto_detect = false, hive_partitioning = false, buffer_size = ${2 ** 22})`;
  }

  #ids(files: readonly string[], columns: string): string {
    const dated = files.map((item) => ({ batch: 0, item }));
    return `SELECT id FROM (${this.#csv(dated, columns)})`;
  }

  #patients(parts: readonly Part[]): string {
    const files = parts.flatMap(({ type, keys }) => (type === 'Patient' ? [keys] : []));
    return this.#ids(files, KEY_COLUMNS);
  }

  #removedBefore(): string {
    return this.#ids(this.folder.has(REMOVED_PATIENTS) ? [REMOVED_PATIENTS] : [], "{ id: 'VARCHAR' }");
  }
}

export function withMerger<T>(folder: Folder, use: (merger: Merger) => Promise<T>): Promise<T> {
  return withDuckDb({ dir: folder.path(WORK), memoryMb: MEMORY_MB }, (db) => use(new Merger(db, folder)));
}
