import { once } from '../platform/memo.js';
import { isoDate } from '../platform/time.js';
import {
  memoizeForReleases,
  NOTE_KINDS,
  type NotedRelease,
  notesOn,
  releaseOn,
  releases,
  SHIPPED,
  type TabularNotes,
} from './icd10cm-releases.js';
import { indexRows, readRows } from './tables.js';

/** The code set, by bare dotted code. A code that no release at hand has takes after its nearest ancestor. */
export interface Icd10cm {
  /** The one that speaks for today. */
  readonly release: string;
  has(code: string): boolean;
  /** Undefined for a three-character category. */
  parent(code: string): string | undefined;
  chapter(code: string): number | undefined;
  /** True only where the releases at hand show that a claim of that date could carry the code. */
  isBillable(code: string, isoDate: string): boolean;
  /** Undefined where AHRQ makes no determination, or the codes below this one differ. */
  isChronic(code: string): boolean | undefined;
  /** Today's: the code's own notes first, then those of its ancestors, its blocks and its chapter. */
  notes(code: string): TabularNotes;
}

export const CATEGORY_LENGTH = 3;
export const WELL_FORMED = /^[A-Z][0-9A-Z]{2}\.?[0-9A-Z]{0,4}$/;
const COLUMN = { chapter: 0, billableFrom: 1, billableUntil: 2, chronic: 3, title: 4 } as const;

export const loadIcd10cmRows = once(() => indexRows('icd10cm.tsv.gz'));

const loadDateCorrections = once(
  () => new Map(readRows('icd10cm-dates.tsv').map(([code = '', from, until]) => [undotted(code), { from, until }])),
);

export function dotted(key: string): string {
  return key.length > CATEGORY_LENGTH ? `${key.slice(0, CATEGORY_LENGTH)}.${key.slice(CATEGORY_LENGTH)}` : key;
}

export function undotted(code: string): string {
  return code.replace('.', '');
}

/** What the newest release that has a code says of it. A list of billable codes gives its headings no title. */
const importedEntry = memoizeForReleases((key): { title?: string; chapter?: string } | undefined => {
  const rows = releases().flatMap(({ codes }) => {
    const row = codes ? codes.get(key)?.slice(1) : shippedEntry(key);
    return row ? [row] : [];
  });
  if (rows.length === 0) return undefined;
  return { title: rows.find(([title]) => title)?.[0], chapter: rows.find(([, chapter]) => chapter)?.[1] };
});

function shippedEntry(key: string): (string | undefined)[] | undefined {
  const row = loadIcd10cmRows()(key);
  return row && [row[COLUMN.title], row[COLUMN.chapter]];
}

function isListed(key: string): boolean {
  return loadIcd10cmRows()(key) !== undefined || (releases().length > 1 && importedEntry(key) !== undefined);
}

/** The undotted keys of a code and its ancestors, nearest first, as far as any release has them. */
function lineage(code: string): string[] {
  if (!WELL_FORMED.test(code)) return [];
  const keys: string[] = [];
  for (let key = undotted(code); key.length >= CATEGORY_LENGTH; key = key.slice(0, -1)) {
    if (isListed(key)) keys.push(key);
  }
  return keys;
}

function shippedCell(code: string, column: number): string | undefined {
  const rows = loadIcd10cmRows();
  return (rows(undotted(code)) ?? lineage(code).map(rows).find(Boolean))?.[column];
}

function inherited(code: string, part: 'title' | 'chapter'): string | undefined {
  if (releases().length === 1) return shippedCell(code, COLUMN[part]);
  return lineage(code)
    .map((key) => importedEntry(key)?.[part])
    .find(Boolean);
}

/** The dotted form of a code as an EHR wrote it. Retired and newer codes pass, so long as their category exists. */
export function readIcd10cm(written: string): string | undefined {
  const code = written.trim().toUpperCase();
  if (!WELL_FORMED.test(code) || !isListed(code.slice(0, CATEGORY_LENGTH))) return undefined;
  return dotted(undotted(code));
}

/** The code itself if a release has it, else its nearest ancestor that one has. */
export function nearestIcd10cm(code: string, among: (key: string) => unknown = isListed): string | undefined {
  const key = lineage(code).find(among);
  return key === undefined ? undefined : dotted(key);
}

export function icd10cmTitle(code: string): string | undefined {
  return inherited(code, 'title');
}

/** By the shipped tables. Undefined for a heading, and for a code that they lack. `until` is the first day after the period. */
export function billablePeriod(code: string): { from: string; until: string | undefined } | undefined {
  const key = undotted(code);
  const row = loadIcd10cmRows()(key);
  const correction = loadDateCorrections().get(key);
  const from = correction?.from || row?.[COLUMN.billableFrom];
  return from ? { from, until: correction?.until || row?.[COLUMN.billableUntil] || undefined } : undefined;
}

/** The keys in `NotesFile.notes` of everything whose notes govern a code, nearest first. */
export function noteOwners(code: string, { tabular }: NotedRelease): string[] {
  const chapter = inherited(code, 'chapter');
  const blocks = tabular().blocks.get(code.slice(0, CATEGORY_LENGTH)) ?? [];
  return [...lineage(code), ...blocks, ...(chapter ? [chapter] : [])];
}

/** The lines that are printed at one code, block or chapter. */
export function ownNotes(owner: string, kind: keyof TabularNotes, { tabular }: NotedRelease): readonly string[] {
  return tabular().notes.get(owner)?.[kind] ?? [];
}

/** Every category, in the order of the tabular list. */
export function icd10cmCategories(): string[] {
  const merged = [...SHIPPED.categories()];
  for (const release of releases().filter((each) => each !== SHIPPED)) {
    const known = new Set(merged);
    release.categories().forEach((category, index, own) => {
      if (!known.has(category)) merged.splice(merged.indexOf(own[index - 1] ?? '') + 1, 0, category);
    });
  }
  return merged;
}

export const icd10cm: Icd10cm = {
  get release() {
    return releaseOn(isoDate(Date.now())).label;
  },

  has: (code) => isListed(undotted(code)),

  parent(code) {
    const key = lineage(code).find((ancestor) => ancestor !== undotted(code));
    return key === undefined ? undefined : dotted(key);
  },

  chapter(code) {
    const chapter = inherited(code, 'chapter');
    return chapter === undefined ? undefined : Number(chapter);
  },

  isBillable(code, date) {
    const period = billablePeriod(code);
    const { codes, edition, until } = releaseOn(date);
    // The shipped tables know of some changes within a year, and a year's file does not date them.
    const changedInYear = [period?.from, period?.until].some((day) => day && edition < day && day < until);
    if (codes && !changedInYear) return codes.get(undotted(code))?.[0] === '1';
    return !!period && period.from <= date && (!period.until || date < period.until);
  },

  isChronic(code) {
    const chronic = shippedCell(code, COLUMN.chronic);
    return chronic ? chronic === '1' : undefined;
  },

  notes(code) {
    const release = notesOn(isoDate(Date.now()));
    const owners = noteOwners(code, release);
    const lines = (kind: keyof TabularNotes): string[] => owners.flatMap((owner) => ownNotes(owner, kind, release));
    return Object.fromEntries(NOTE_KINDS.map((kind) => [kind, lines(kind)])) as Record<keyof TabularNotes, string[]>;
  },
};
