import { ForechartError } from '../../platform/errors.js';
import type { ListedCode } from './tabular.js';

const CODE = '(?<key>[A-Z][0-9A-Z]{2,6})';
/** The order file has fixed columns: a number, the code, the billable flag, a short title of 60 and the long title. */
export const ORDER_LINE = new RegExp(`^\\d{5} ${CODE} +(?<flag>[01]) .{60} (?<title>\\S.*)`);
export const CODES_LINE = new RegExp(`^(?=.\\d|QA)${CODE}[ \\t]+(?<title>\\S.*)`);

/** Reads CMS's order file, or its file of billable codes, whose headings then have no title. */
export function readCodeList(
  text: string,
  kind: 'icd10cm-order' | 'icd10cm-codes',
  name: string,
): Map<string, ListedCode> {
  const codes = new Map<string, ListedCode>();
  for (const [index, line] of text.split(/\r\n?|\n/).entries()) {
    if (line.trim() === '') continue;
    const { key, flag, title = '' } = (kind === 'icd10cm-order' ? ORDER_LINE : CODES_LINE).exec(line)?.groups ?? {};
    if (key === undefined) {
      throw new ForechartError('invalid-input', `${name} line ${index + 1} is not laid out as CMS's file is.`);
    }
    codes.set(key, { billable: flag !== '0', title: title.trim() });
  }
  return codes;
}

/** A list of billable codes implies its headings. A trailing X is mostly a placeholder, and no heading. */
export function withHeadings(codes: ReadonlyMap<string, ListedCode>): Map<string, ListedCode> {
  const all = new Map<string, ListedCode>();
  for (const [key, entry] of codes) {
    for (let length = 3; length < key.length; length++) {
      if (key[length - 1] !== 'X') all.set(key.slice(0, length), { billable: false, title: '' });
    }
    all.set(key, entry);
  }
  return all;
}
