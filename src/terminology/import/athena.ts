// OHDSI's vocabulary tables. They run to gigabytes, so DuckDB reads them, and only what Forechart uses is kept.
import { createReadStream, statSync } from 'node:fs';
import { join } from 'node:path';
import { type DuckDBConnection, orFault, sqlText, withDuckDb } from '../../platform/duckdb.js';
import { ForechartError } from '../../platform/errors.js';
import { type SqlTable, sqlTable, takeRejects, unreadable } from '../../platform/sql-table.js';
import { MAX_ROW_BYTES } from '../imported.js';
import { type InputFile, MAX_NAME_LENGTH, type NewSource, type NewTable } from './source.js';

export interface AthenaFiles {
  readonly concepts: InputFile;
  readonly relationships?: InputFile;
  readonly ancestors?: InputFile;
}

export const CONCEPT_COLUMNS = ['concept_id', 'vocabulary_id', 'concept_code', 'concept_name'];

// prettier-ignore
const KEPT = [
  'ICD10CM', 'ICD9CM', 'ICD10', 'SNOMED', 'LOINC', 'RxNorm', 'RxNorm Extension', 'NDC', 'CPT4', 'HCPCS', 'ICD10PCS',
  'ICD9Proc', 'UCUM', 'Race', 'Ethnicity', 'SOPT',
];
/** By OHDSI's convention, a site numbers its own concepts from here. */
export const FIRST_LOCAL_CONCEPT = 2_000_000_000;

const plain = (cell: string, length: number): string =>
  `left(regexp_replace(${cell}, '[\\t\\r\\n]', ' ', 'g'), ${length})`;

/** A CONCEPT table's `id`, `vocabulary`, `code` and `name`, fit for a stored table. */
export function conceptCells({ cell }: SqlTable): string {
  return `${cell('concept_id')} AS id, ${plain(cell('vocabulary_id'), 40)} AS vocabulary,
    ${plain(cell('concept_code'), 100)} AS code, ${plain(cell('concept_name'), MAX_NAME_LENGTH)} AS name`;
}

/** Writes a query's `key` and `cells` as a stored table, and counts its rows. */
export async function writeSorted(connection: DuckDBConnection, query: string, path: string): Promise<number> {
  const lines = `SELECT concat(key, chr(9), cells) AS line FROM (${query}) WHERE strlen(line) < ${MAX_ROW_BYTES} ORDER BY 1`;
  const copy = `COPY (${lines}) TO ${sqlText(path)} (FORMAT csv, HEADER false, QUOTE '', ESCAPE '')`;
  return (await orFault('The concepts could not be sorted.', connection.run(copy))).rowsChanged;
}

async function load(
  connection: DuckDBConnection,
  { path, name }: InputFile,
  required: readonly string[],
  statement: (table: SqlTable) => string,
): Promise<void> {
  const table = await sqlTable(connection, path, { required, bareTabs: true });
  await orFault(unreadable(name), connection.run(statement(table)));
  const [reject] = (await takeRejects(connection, 1)).first;
  if (reject) throw new ForechartError('invalid-input', `${name} line ${reject.number} ${reject.reason}.`);
}

export function importAthena({ concepts, relationships, ancestors }: AthenaFiles, scratch: string): Promise<NewSource> {
  return withDuckDb({ dir: scratch }, async (connection) => {
    const tables: NewTable[] = [];
    const write = async (name: string, query: string): Promise<void> => {
      const path = join(scratch, `athena-${name}`);
      const rows = await writeSorted(connection, query, path);
      tables.push({ name, rows, bytes: statSync(path).size, chunks: () => createReadStream(path) });
    };

    await load(
      connection,
      concepts,
      CONCEPT_COLUMNS,
      (table) => `CREATE TABLE concept AS
      FROM (SELECT ${conceptCells(table)}, ${table.cell('concept_class_id')} = 'Ingredient' AS ingredient FROM ${table.from})
      WHERE vocabulary IN (${KEPT.map(sqlText).join(', ')}) OR try_cast(id AS BIGINT) >= ${FIRST_LOCAL_CONCEPT}`,
    );
    await write('concepts', 'SELECT id AS key, concat_ws(chr(9), vocabulary, code, name) AS cells FROM concept');
    if (tables[0]!.rows === 0) {
      throw new ForechartError('invalid-input', `${concepts.name} has no concept of ${KEPT.join(', ')}.`);
    }

    await connection.run(`CREATE TABLE drug AS FROM concept WHERE vocabulary = 'RxNorm';
      CREATE TABLE made_of AS SELECT id, code FROM drug WHERE ingredient`);
    if (ancestors) {
      await load(
        connection,
        ancestors,
        ['ancestor_concept_id', 'descendant_concept_id'],
        ({ cell, from }) => `INSERT INTO made_of
        SELECT ${cell('descendant_concept_id')}, code FROM ${from} JOIN drug ON id = ${cell('ancestor_concept_id')} AND ingredient
        WHERE ${cell('descendant_concept_id')} IN (SELECT id FROM drug)`,
      );
    }
    await write(
      'drugs',
      `SELECT drug.code AS key,
      concat(string_agg(DISTINCT made_of.code, '; ' ORDER BY made_of.code), chr(9), min(name)) AS cells
      FROM drug LEFT JOIN made_of USING (id) GROUP BY drug.code`,
    );

    if (relationships) {
      await load(
        connection,
        relationships,
        ['concept_id_1', 'concept_id_2', 'relationship_id'],
        ({ cell, from }) => `CREATE TABLE maps_to AS
        SELECT ${cell('concept_id_1')} AS id, code AS rxcui FROM ${from} JOIN drug ON drug.id = ${cell('concept_id_2')}
        WHERE ${cell('relationship_id')} = 'Maps to' AND ${cell('invalid_reason')} = ''`,
      );
      await write(
        'ndc',
        `SELECT code AS key, min(rxcui) AS cells FROM concept JOIN maps_to USING (id)
        WHERE vocabulary = 'NDC' AND length(code) = 11 GROUP BY code HAVING min(rxcui) = max(rxcui)`,
      );
    }
    return { kind: 'athena', files: [concepts, relationships, ancestors].filter((file) => file !== undefined), tables };
  });
}
