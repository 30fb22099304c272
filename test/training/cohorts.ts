// Tiny MEDS folders of made-up people.

import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { seededRandom } from '../../src/learners/random.js';
import { DAY_MS } from '../../src/platform/time.js';

export type Row = Record<string, string | number | boolean | null>;

const TYPES: Record<string, string> = {
  subject_id: 'BIGINT',
  visit_id: 'BIGINT',
  time: 'TIMESTAMP',
  end: 'TIMESTAMP',
  prediction_time: 'TIMESTAMP',
  numeric_value: 'FLOAT',
  boolean_value: 'BOOLEAN',
};

/** A folder that is removed after the file's tests. Call it at the top level. */
export function scratchFolder(): string {
  const dir = mkdtempSync(join(tmpdir(), 'forechart-test-'));
  afterAll(() => rmSync(dir, { recursive: true, force: true }));
  return dir;
}

/** Writes each list of rows as the Parquet file of that path under `dir`, with the columns that its rows have. */
export async function writeMeds(dir: string, files: Record<string, Row[]>, types = {}): Promise<string> {
  const instance = await DuckDBInstance.create(':memory:', { autoinstall_known_extensions: 'false' });
  const connection = await instance.connect();
  for (const [name, rows] of Object.entries(files)) {
    const path = join(dir, name);
    const columns = [...new Set(rows.flatMap(Object.keys))];
    const schema = columns.map((column) => `"${column}": '${{ ...TYPES, ...types }[column] ?? 'VARCHAR'}'`);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.csv`, rows.map((row) => columns.map((column) => row[column]).join()).join('\n'));
    const source = `read_csv('${path}.csv', auto_detect = false, header = false, columns = {${schema.join()}})`;
    await connection.run(`COPY (FROM ${source}) TO '${path}' (FORMAT parquet)`);
    rmSync(`${path}.csv`);
  }
  connection.closeSync();
  instance.closeSync();
  return dir;
}

export const dayOf = (day: number) => new Date(Date.UTC(2020, 0, 1) + day * DAY_MS).toISOString().slice(0, 19);

const demographics = (subject_id: number): Row[] => [
  { subject_id, time: null, code: subject_id % 2 ? 'Gender/F' : 'Gender/M' },
  { subject_id, time: `${1940 + (subject_id % 50)}-01-01T00:00:00`, code: 'MEDS_BIRTH' },
];

/** Four visits, 120 days apart. Chronic diagnoses recur, colds come at random, and a high HbA1c brings diabetes. */
export function clinicRows(firstId: number, people: number): Row[] {
  const random = seededRandom(firstId);
  return Array.from({ length: people }, (_, i) => firstId + i).flatMap((subject_id) => {
    const chronic = ['I10', 'J45.909', 'M54.2'].filter(() => random() < 0.4);
    const hba1c = 5 + 3 * random();
    const rows = demographics(subject_id);
    for (let visit = 0; visit < 4; visit++) {
      const codes = chronic.filter(() => random() < 0.8);
      if (hba1c > 7 && visit === 3) codes.push('E11.9');
      if (codes.length === 0 || random() < 0.2) codes.push('J06.9');
      rows.push(...codes.map((code) => ({ subject_id, time: dayOf(120 * visit), code: `ICD10CM/${code}` })));
    }
    return [...rows, { subject_id, time: dayOf(300), code: 'LOINC/4548-4', numeric_value: hba1c, unit: '%' }];
  });
}

export const clinic = (): Record<string, Row[]> => ({
  'data/train/0.parquet': clinicRows(1000, 300),
  'data/tuning/0.parquet': clinicRows(2000, 100),
  'data/held_out/0.parquet': clinicRows(3000, 100),
});

/** One visit each, with labels for the audit. Each condition shows in its own test; only a stay has kidney injury. */
export function audited(code: 'Visit/IP' | 'Visit/OP', splits: Record<string, number>): Record<string, Row[]> {
  const random = seededRandom(code.charCodeAt(6));
  const files: Record<string, Row[]> = {};
  const add = (path: string, ...rows: Row[]) => (files[path] ??= []).push(...rows);
  let subject_id = 0;
  for (const [split, people] of Object.entries(splits)) {
    for (let i = 0; i < people; i++) {
      const visit_id = ++subject_id;
      const [diabetes, ckd, aki] = [random() < 0.3, random() < 0.3, code === 'Visit/IP' && random() < 0.3];
      const result = (day: number, test: string, value: number, unit: string): Row => {
        return { subject_id, visit_id, time: dayOf(day), code: `LOINC/${test}`, numeric_value: value, unit };
      };
      const creatinine = (ckd ? 1.6 : 0.6) + random() / 2;
      add(
        `data/${split}/0.parquet`,
        ...demographics(subject_id),
        { subject_id, visit_id, time: dayOf(0), end: dayOf(2), code },
        result(0, '4548-4', (diabetes ? 6.2 : 5) + 1.4 * random(), '%'),
        result(0, '2160-0', creatinine, 'mg/dL'),
        result(1, '2160-0', creatinine * (aki ? 2 : 1), 'mg/dL'),
      );
      const labels = { diabetes, ckd, ...(code === 'Visit/IP' && { aki }) };
      for (const [name, boolean_value] of Object.entries(labels)) {
        add(`tasks/audit-${name}/0.parquet`, { subject_id, prediction_time: dayOf(2), boolean_value });
      }
    }
  }
  return files;
}
