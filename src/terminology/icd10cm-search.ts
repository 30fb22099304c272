import { perRelease, releaseOn } from './icd10cm-releases.js';
import { CATEGORY_LENGTH, dotted, icd10cm, icd10cmCategories, undotted } from './icd10cm.js';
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

/** What clinicians type, in the words of the titles. The list is model-labelled. */
const ABBREVIATIONS = new Map(
  Object.entries({
    afib: 'atrial fibrillation',
    aki: 'acute kidney failure',
    cad: 'atherosclerotic heart disease',
    chf: 'heart failure',
    ckd: 'chronic kidney disease',
    copd: 'chronic obstructive pulmonary disease',
    dka: 'diabetes ketoacidosis',
    dvt: 'thrombosis deep veins',
    esrd: 'end stage renal disease',
    gerd: 'gastro-esophageal reflux',
    htn: 'hypertension',
    osa: 'obstructive sleep apnea',
    t1dm: 'type 1 diabetes',
    t2dm: 'type 2 diabetes',
    uti: 'urinary tract infection',
  }),
);

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[a-z0-9]+/g) ?? [];

/** With the shipped titles too, for the codes that began after a release's edition. */
const titlesOf = perRelease(({ codes }) => {
  const titles = new Map(readRows('icd10cm.tsv.gz').map((row) => [row[0]!, row.at(-1)!]));
  for (const line of codes?.bytes().toString().split('\n') ?? []) {
    const [key, , title] = line.split('\t');
    if (title) titles.set(key!, title);
  }
  const ranks = new Map(codes ? icd10cmCategories().map((category, rank) => [category, rank]) : []);
  const rankOf = (key: string): number => ranks.get(key.slice(0, CATEGORY_LENGTH))!;
  const rows = [...titles].map(([key, title]) => ({ key, words: ` ${wordsOf(title).join(' ')}` }));
  return codes ? rows.sort((a, b) => rankOf(a.key) - rankOf(b.key) || (a.key < b.key ? -1 : 1)) : rows;
});

/** Billable codes: by code in the order of the tabular list, and by words with the shortest title first. */
export function searchIcd10cm({ text = '', under = '', date }: CodeQuery): string[] {
  const keyOf = (code: string): string => undotted(code.trim().toUpperCase());
  const [heading, start] = [keyOf(under), keyOf(text)];
  const words = wordsOf(text)
    .flatMap((word) => wordsOf(ABBREVIATIONS.get(word) ?? word))
    .map((word) => ` ${word}`);
  if (heading === '' && words.length === 0) return [];

  const rows = titlesOf(releaseOn(date)).filter(({ key }) => key.startsWith(heading));
  const byCode = CODE_START.test(start) ? rows.filter(({ key }) => key.startsWith(start)) : [];
  const byWords = rows.filter((row) => words.every((word) => row.words.includes(word)));
  if (words.length > 0) byWords.sort((a, b) => a.words.length - b.words.length);
  // "B12" is a vitamin as well as the start of a code.
  const codes = [...new Set([...byCode, ...byWords])].map(({ key }) => dotted(key));
  return codes.filter((code) => icd10cm.isBillable(code, date));
}
