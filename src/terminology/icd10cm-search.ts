import { dotted, icd10cm, undotted } from './icd10cm.js';
import { once } from './memo.js';
import { readRows } from './tables.js';

export interface CodeQuery {
  /** The start of a code, or words that each begin a word of the title. */
  readonly text?: string;
  /** A category or any other heading. */
  readonly under?: string;
  /** Only the codes that a claim of this date could carry. */
  readonly date: string;
}

const CODE_START = /^[A-Z]\d[0-9A-Z]{0,5}$/;

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[a-z0-9]+/g) ?? [];

const loadTitles = once(() =>
  readRows('icd10cm.tsv.gz').map((row) => ({ key: row[0]!, words: ` ${wordsOf(row.at(-1)!).join(' ')}` })),
);

/** Billable codes: by code in the order of the tabular list, and by words with the shortest title first. */
export function searchIcd10cm({ text = '', under = '', date }: CodeQuery): string[] {
  const keyOf = (code: string): string => undotted(code.trim().toUpperCase());
  const [heading, start] = [keyOf(under), keyOf(text)];
  const words = wordsOf(text).map((word) => ` ${word}`);
  if (heading === '' && words.length === 0) return [];

  const rows = loadTitles().filter(({ key }) => key.startsWith(heading));
  const byCode = CODE_START.test(start) ? rows.filter(({ key }) => key.startsWith(start)) : [];
  const byWords = rows.filter((row) => words.every((word) => row.words.includes(word)));
  if (words.length > 0) byWords.sort((a, b) => a.words.length - b.words.length);
  // "B12" is a vitamin as well as the start of a code.
  const codes = [...new Set([...byCode, ...byWords])].map(({ key }) => dotted(key));
  return codes.filter((code) => icd10cm.isBillable(code, date));
}
