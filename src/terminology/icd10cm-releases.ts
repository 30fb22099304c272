// The releases of ICD-10-CM at hand, and which one speaks for a date. scripts/mappings/build.js lists those behind the
// shipped tables. Imported ones hold for the whole process, since a process serves one site.
import { groupBy } from '../platform/groups.js';
import { memoize, once } from '../platform/memo.js';
import type { Source, StoredTable } from './imported.js';
import { readMapping } from './tables.js';

export const FIRST_DAY_OF_ICD10CM = '2015-10-01';

export const NOTE_KINDS = ['excludes1', 'excludes2', 'codeFirst', 'useAdditionalCode', 'codeAlso', 'includes'] as const;

/** The tabular list's instructions, a string for each of its lines. */
export type TabularNotes = Readonly<Record<(typeof NOTE_KINDS)[number], readonly string[]>>;

/** The shape of `icd10cm-notes.json.gz`, and of an imported release's notes. */
export interface NotesFile {
  /** By undotted code, block (`E08-E13`) or chapter number. */
  readonly notes: readonly (readonly [string, Partial<TabularNotes>])[];
  /** The blocks of each category, innermost first. */
  readonly blocks: readonly (readonly [string, readonly string[]])[];
}

export interface Period {
  readonly from: string;
  /** The first day after it. */
  readonly until: string;
}

export interface Release extends Period {
  /** Its fiscal year, which ends at `until`. */
  readonly name: string;
  /** The day of its edition: 1 October, or that of an update. */
  readonly edition: string;
  readonly label: string;
  /** By undotted code: `1` if it is billable, its title and its chapter. The shipped release has its own table. */
  readonly codes?: StoredTable;
  /** In tabular order. */
  readonly categories: () => readonly string[];
  readonly tabular?: () => Tabular;
}

export interface Tabular {
  readonly notes: ReadonlyMap<string, Partial<TabularNotes>>;
  readonly blocks: ReadonlyMap<string, readonly string[]>;
}

export type NotedRelease = Release & Required<Pick<Release, 'tabular'>>;

export function fiscalYearOf(edition: string): Pick<Release, 'name' | 'edition' | 'label' | 'until'> {
  const year = Number(edition.slice(0, 4)) + (edition.slice(5) >= '10-01' ? 1 : 0);
  return { name: `FY${year}`, edition, label: `FY${year} (${edition})`, until: `${year}-10-01` };
}

function parseTabular(json: string): Tabular {
  const { notes, blocks } = JSON.parse(json) as NotesFile;
  return { notes: new Map(notes), blocks: new Map(blocks) };
}

/** Its update of April changed no codes, so it stands for the whole year. */
export const SHIPPED: NotedRelease = {
  ...fiscalYearOf('2026-04-01'),
  from: '2025-10-01',
  categories: () => [...SHIPPED.tabular().blocks.keys()],
  tabular: once(() => parseTabular(readMapping('icd10cm-notes.json.gz'))),
};

/** CMS's own list of codes comes before the one spelt out from the tabular list. */
const CODE_SOURCES = ['icd10cm-order', 'icd10cm-codes', 'icd10cm-tabular'] as const;

function importedRelease(from: string, sources: readonly Source[]): Release {
  const ofKind = (kind: string): Source | undefined => sources.find(({ header }) => header.kind === kind);
  const list = CODE_SOURCES.map(ofKind).find(Boolean)!;
  const notes = ofKind('icd10cm-tabular')?.table('notes');
  return {
    ...fiscalYearOf(from),
    from,
    codes: list.table('codes'),
    categories: () => list.table('categories')!.bytes().toString().trim().split('\n'),
    tabular: notes && once(() => parseTabular(notes.bytes().toString())),
  };
}

let newestFirst: readonly Release[] = [SHIPPED];

export function useImportedReleases(sources: readonly Source[]): void {
  const dated = groupBy(
    sources.filter(({ header }) => header.from !== undefined),
    ({ header }) => header.from!,
  );
  if (dated.size === 0 && newestFirst.length === 1) return;
  const imported = [...dated].map(([from, own]) => importedRelease(from, own));
  newestFirst = [...imported, SHIPPED].sort((a, b) => b.edition.localeCompare(a.edition));
}

/** The newest first. */
export function releases(): readonly Release[] {
  return newestFirst;
}

/** As `once`, for what follows from the releases at hand. */
export function onceForReleases<T extends object>(load: () => T): () => T {
  const loaded = new WeakMap<object, T>();
  return () => loaded.get(newestFirst) ?? loaded.set(newestFirst, load()).get(newestFirst)!;
}

/** As `memoize`, for what follows from the releases at hand. */
export function memoizeForReleases<T>(compute: (key: string) => T): (key: string) => T {
  const cached = onceForReleases(() => memoize(compute));
  return (key) => cached()(key);
}

/** Keeps a value for each release, for as long as the releases at hand stay the same. */
export function perRelease<R extends Release, T extends object>(load: (release: R) => T): (release: R) => T {
  const loaded = onceForReleases(() => new Map<R, T>());
  return (release) => loaded().get(release) ?? loaded().set(release, load(release)).get(release)!;
}

/** An older release stands only for its own year: the shipped tables know more of the years around it. */
function speaksFor(release: Release, date: string): boolean {
  return release.edition <= date && (date < release.until || release.until >= SHIPPED.until);
}

/** The release in force on a date; failing that, the last one before it, or the shipped one. */
export function releaseOn(isoDate: string): Release {
  return newestFirst.find((release) => speaksFor(release, isoDate)) ?? SHIPPED;
}

/** The same, among those that have a tabular list. */
export function notesOn(isoDate: string): NotedRelease {
  return (
    newestFirst.find((release): release is NotedRelease => !!release.tabular && speaksFor(release, isoDate)) ?? SHIPPED
  );
}

const EXTERNAL_CAUSE = /^[V-Y]/;

/** FY2017, FY2018 and the update of April 2023 have no code list among our sources. */
const GAPS: readonly Period[] = [
  { from: '2016-10-01', until: '2018-10-01' },
  { from: '2023-04-01', until: '2023-10-01' },
];

/** Only the lists of FY2016, FY2024 and FY2026 have the external causes. */
const EXTERNAL_CAUSE_GAPS: readonly Period[] = [
  { from: '2016-10-01', until: '2023-10-01' },
  { from: '2024-10-01', until: '2025-10-01' },
];

/** The period around a date in which a code may have begun or ended unseen by the shipped tables, if there is one. */
export function unlistedPeriod(code: string, isoDate: string): Period | undefined {
  const gaps = EXTERNAL_CAUSE.test(code) ? EXTERNAL_CAUSE_GAPS : GAPS;
  return gaps.find(({ from, until }) => from <= isoDate && isoDate < until);
}
