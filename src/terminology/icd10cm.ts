import { once } from './memo.js';
import { indexRows, readMapping, readRows } from './tables.js';

export const NOTE_KINDS = ['excludes1', 'excludes2', 'codeFirst', 'useAdditionalCode', 'codeAlso', 'includes'] as const;

/** The tabular list's instructions, a string for each of its lines. */
export type TabularNotes = Readonly<Record<(typeof NOTE_KINDS)[number], readonly string[]>>;

/** The shape of `icd10cm-notes.json.gz`. */
export interface NotesFile {
  /** By undotted code, block (`E08-E13`) or chapter number. */
  readonly notes: readonly (readonly [string, Partial<TabularNotes>])[];
  /** The blocks of each category, innermost first. */
  readonly blocks: readonly (readonly [string, readonly string[]])[];
}

/** The code set, by bare dotted code. A code that the release lacks takes after its nearest ancestor in it. */
export interface Icd10cm {
  readonly release: string;
  has(code: string): boolean;
  /** Undefined for a three-character category. */
  parent(code: string): string | undefined;
  chapter(code: string): number | undefined;
  /** True only where the shipped releases show that a claim of that date could carry the code. */
  isBillable(code: string, isoDate: string): boolean;
  /** Undefined where AHRQ makes no determination, or the codes below this one differ. */
  isChronic(code: string): boolean | undefined;
  /** The code's own notes first, then those of its ancestors, its blocks and its chapter. */
  notes(code: string): TabularNotes;
}

export const CATEGORY_LENGTH = 3;
export const WELL_FORMED = /^[A-Z][0-9A-Z]{2}\.?[0-9A-Z]{0,4}$/;
const COLUMN = { chapter: 0, billableFrom: 1, billableUntil: 2, chronic: 3, title: 4 } as const;

export const loadIcd10cmRows = once(() => indexRows('icd10cm.tsv.gz'));

const loadDateCorrections = once(
  () => new Map(readRows('icd10cm-dates.tsv').map(([code = '', from, until]) => [undotted(code), { from, until }])),
);

const loadNotes = once(() => {
  const file = JSON.parse(readMapping('icd10cm-notes.json.gz')) as NotesFile;
  return { notes: new Map(file.notes), blocks: new Map(file.blocks) };
});

export function dotted(key: string): string {
  return key.length > CATEGORY_LENGTH ? `${key.slice(0, CATEGORY_LENGTH)}.${key.slice(CATEGORY_LENGTH)}` : key;
}

export function undotted(code: string): string {
  return code.replace('.', '');
}

/** The undotted keys of a code and its ancestors, nearest first, as far as the release has them. */
function lineage(code: string): string[] {
  if (!WELL_FORMED.test(code)) return [];
  const keys: string[] = [];
  for (let key = undotted(code); key.length >= CATEGORY_LENGTH; key = key.slice(0, -1)) {
    if (loadIcd10cmRows()(key)) keys.push(key);
  }
  return keys;
}

function inheritedCell(code: string, column: number): string | undefined {
  const rows = loadIcd10cmRows();
  return (rows(undotted(code)) ?? rows(lineage(code)[0] ?? ''))?.[column];
}

/** The dotted form of a code as an EHR wrote it. Retired and newer codes pass, so long as their category exists. */
export function readIcd10cm(written: string): string | undefined {
  const code = written.trim().toUpperCase();
  if (!WELL_FORMED.test(code) || !loadIcd10cmRows()(code.slice(0, CATEGORY_LENGTH))) return undefined;
  return dotted(undotted(code));
}

/** The code itself if the release has it, else its nearest ancestor that does. */
export function nearestIcd10cm(code: string): string | undefined {
  const [key] = lineage(code);
  return key === undefined ? undefined : dotted(key);
}

export function icd10cmTitle(code: string): string | undefined {
  return inheritedCell(code, COLUMN.title);
}

/** Undefined for a heading, and for a code that the release lacks. `until` is the first day after the period. */
export function billablePeriod(code: string): { from: string; until: string | undefined } | undefined {
  const key = undotted(code);
  const row = loadIcd10cmRows()(key);
  const correction = loadDateCorrections().get(key);
  const from = correction?.from || row?.[COLUMN.billableFrom];
  return from ? { from, until: correction?.until || row?.[COLUMN.billableUntil] || undefined } : undefined;
}

/** The keys in `NotesFile.notes` of everything whose notes govern a code, nearest first. */
export function noteOwners(code: string): string[] {
  const chapter = inheritedCell(code, COLUMN.chapter);
  const blocks = loadNotes().blocks.get(code.slice(0, CATEGORY_LENGTH)) ?? [];
  return [...lineage(code), ...blocks, ...(chapter ? [chapter] : [])];
}

/** The lines that are printed at one code, block or chapter. */
export function ownNotes(owner: string, kind: keyof TabularNotes): readonly string[] {
  return loadNotes().notes.get(owner)?.[kind] ?? [];
}

/** Every category, in the order of the tabular list. */
export function icd10cmCategories(): string[] {
  return [...loadNotes().blocks.keys()];
}

export const icd10cm: Icd10cm = {
  release: 'FY2026 (2026-04-01)',

  has: (code) => loadIcd10cmRows()(undotted(code)) !== undefined,

  parent(code) {
    const key = lineage(code).find((ancestor) => ancestor !== undotted(code));
    return key === undefined ? undefined : dotted(key);
  },

  chapter(code) {
    const chapter = inheritedCell(code, COLUMN.chapter);
    return chapter === undefined ? undefined : Number(chapter);
  },

  isBillable(code, isoDate) {
    const period = billablePeriod(code);
    return !!period && period.from <= isoDate && (!period.until || isoDate < period.until);
  },

  isChronic(code) {
    const chronic = inheritedCell(code, COLUMN.chronic);
    return chronic ? chronic === '1' : undefined;
  },

  notes(code) {
    const owners = noteOwners(code);
    const lines = (kind: keyof TabularNotes): string[] => owners.flatMap((owner) => ownNotes(owner, kind));
    return Object.fromEntries(NOTE_KINDS.map((kind) => [kind, lines(kind)])) as Record<keyof TabularNotes, string[]>;
  },
};
