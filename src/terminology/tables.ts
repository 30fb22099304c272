import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { shippedPath } from '../platform/paths.js';

/** Finds the cells that follow a key in a table. */
export type RowIndex = (key: string) => string[] | undefined;

export function readMapping(file: string): string {
  const bytes = readFileSync(shippedPath('mappings', file));
  return (file.endsWith('.gz') ? gunzipSync(bytes) : bytes).toString('utf8');
}

/** The rows of a table that people edit, without its header, blank lines and `#` comments. */
export function readRows(file: string): string[][] {
  return readMapping(file)
    .split(/\r?\n/)
    .filter((line) => line !== '' && !line.startsWith('#'))
    .slice(1)
    .map((line) => line.split('\t'));
}

/** Indexes a generated table by its first column. Rows are split on demand, to keep start-up short. */
export function indexRows(file: string): RowIndex {
  const text = readMapping(file);
  const offsets = new Map<string, number>();
  for (let start = text.indexOf('\n') + 1; start > 0 && start < text.length; start = text.indexOf('\n', start) + 1) {
    const tab = text.indexOf('\t', start);
    offsets.set(text.slice(start, tab), tab + 1);
  }
  return (key) => {
    const offset = offsets.get(key);
    return offset === undefined ? undefined : text.slice(offset, text.indexOf('\n', offset)).split('\t');
  };
}

/** The items of a cell that holds a list. */
export function splitList(cell = ''): string[] {
  return cell === '' ? [] : cell.split('; ');
}
