// The Medications that belong to no patient. Some servers write one for every order, so they are kept on disk.

import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import type { FhirResource, Medication } from 'fhir/r4.js';
import { diskFull } from '../../../platform/files.js';
import { memoize } from '../../../platform/memo.js';
import { Chart } from '../chart.js';
import type { Entry } from '../elements.js';
import { keyOf } from './lane.js';
import { forEachLine, textsOf } from './lines.js';

const pathIn = (dir: string): string => join(dir, 'medications.sqlite');

/** Moves the lanes' files of `id \t JSON` into one that can be searched by id. */
export async function indexMedications(dir: string, files: readonly string[]): Promise<void> {
  if (files.length === 0) return;
  const { default: Libsql } = await import('libsql');
  const database = new Libsql(pathIn(dir));
  try {
    database.exec(`PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -65536;
      CREATE TABLE medications (id TEXT, json TEXT); CREATE INDEX by_id ON medications (id); BEGIN`);
    const insert = database.prepare('INSERT INTO medications VALUES (?, ?)');
    for (const file of files) {
      for await (const text of textsOf(file)) forEachLine(text, (line) => insert.run(line.split('\t')));
      rmSync(file);
    }
    database.exec('COMMIT');
  } catch (error) {
    throw (error as { code?: string }).code === 'SQLITE_FULL' ? diskFull(dir, error) : error;
  } finally {
    database.close();
  }
}

export interface SharedMedications {
  readonly find: (id: string) => Medication | undefined;
  close(): void;
}

export async function openMedications(
  dir: string,
  isDeleted: (entry: Entry) => boolean,
): Promise<SharedMedications | undefined> {
  if (!existsSync(pathIn(dir))) return undefined;
  const { default: Libsql } = await import('libsql');
  const database = new Libsql(pathIn(dir));
  const select = database.prepare('SELECT json FROM medications WHERE id = ? ORDER BY rowid');
  return {
    find: memoize((id) => {
      const rows = select.all([keyOf(id)]) as { json: string }[];
      const versions = rows.map(({ json }) => ({ resource: JSON.parse(json) as FhirResource }));
      const [newest] = new Chart(versions.filter((entry) => !isDeleted(entry))).all('Medication').values();
      return newest;
    }),
    close: () => void database.close(),
  };
}
