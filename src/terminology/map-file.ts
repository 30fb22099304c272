// A site's map as a table: the list of unmapped codes, with targets filled in.
import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { ForechartError } from '../platform/errors.js';
import { columnName, SEPARATORS } from '../platform/table.js';
import type { CodeMapping } from './site-maps.js';

export const MAP_COLUMNS = ['system', 'code', 'target_system', 'target_code'] as const;

const isHeader = (cells: readonly string[]): boolean =>
  MAP_COLUMNS.every((name) => cells.map(columnName).includes(name));

/** A row with no target code is passed over. A code may have several rows. */
export function readMapFile(path: string): CodeMapping[] {
  const bytes = readFileSync(path);
  const fault = (what: string): Error => new ForechartError('invalid-config', `${path}${what}.`);
  for (const delimiter of SEPARATORS) {
    let rows: string[][];
    try {
      rows = parse(bytes, {
        delimiter,
        bom: true,
        relax_column_count: true,
        relax_quotes: true,
        ltrim: delimiter !== '\t',
        record_delimiter: ['\r\n', '\n', '\r'],
      });
    } catch {
      continue;
    }
    const header = rows.findIndex(isHeader);
    if (header < 0) continue;
    const positions = MAP_COLUMNS.map((name) => rows[header]!.map(columnName).indexOf(name));
    return rows.flatMap((cells, index) => {
      // The list puts an apostrophe before text that a spreadsheet would take for a formula.
      const [system, code, targetSystem, target] = positions.map((at) =>
        (cells[at] ?? '').trim().replace(/^'(?=[=+\-@])/, ''),
      );
      if (index <= header || !target || isHeader(cells)) return [];
      if (!system || !code || !targetSystem)
        throw fault(` row ${index + 1} needs a system, a code and a target_system`);
      if (/^\d[.,]\d+E\+\d+$/i.test(code))
        throw fault(` row ${index + 1} has a code that a spreadsheet has rounded. Open the file as text`);
      return { system, code, target: { system: targetSystem, code: target } };
    });
  }
  throw fault(` needs a header with the columns ${MAP_COLUMNS.join(', ')}, and closed quotation marks`);
}
