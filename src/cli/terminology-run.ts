import { existsSync } from 'node:fs';
import { readConfig } from '../platform/config.js';
import { formatCount } from '../platform/counts.js';
import { csvCell } from '../platform/csv.js';
import { ForechartError } from '../platform/errors.js';
import { checkCsvPath, writeWhole } from '../platform/files.js';
import { loadSiteTerminology } from '../sources/fhir/concept-map.js';
import { withPopulation } from '../sources/population/open.js';
import { formatTotals } from '../sources/population/tally.js';
import { findUnmapped, type UnmappedKind } from '../sources/population/unmapped.js';
import { fiscalYearOf, SHIPPED } from '../terminology/icd10cm-releases.js';
import { importTerminology } from '../terminology/import/import.js';
import { openImported, type SourceHeader, type SourceKind } from '../terminology/imported.js';
import { MAP_COLUMNS } from '../terminology/map-file.js';
import { printable, reportUnread } from './reading.js';

export interface FolderOptions {
  readonly config?: string;
  readonly json?: boolean;
}

export interface ImportOptions extends FolderOptions {
  readonly out?: string;
  readonly from?: string;
}

export interface UnmappedOptions extends FolderOptions {
  readonly kind?: string;
  readonly top: number;
  readonly out?: string;
}

const SOURCE_NAMES: Record<SourceKind, string> = {
  'icd10cm-order': 'ICD-10-CM order file',
  'icd10cm-codes': 'ICD-10-CM codes file',
  'icd10cm-tabular': 'ICD-10-CM tabular list',
  'snomed-map': 'SNOMED CT to ICD-10-CM map',
  rxnorm: 'RxNorm',
  athena: 'Athena',
};
const ROW_NAMES: Partial<Record<string, string>> = {
  codes: 'codes and headings',
  notes: 'places with notes',
  rules: 'concepts',
  ndc: 'NDCs',
};
const USUAL_TARGETS: Partial<Record<string, string>> = {
  diagnosis: 'ICD10CM',
  measurement: 'LOINC',
  drug: 'RxNorm',
  procedure: 'CPT4',
};

function folderOf(given: string | undefined, { config }: FolderOptions, how: string): string {
  const dir = given ?? readConfig(config).terminology.imported;
  if (dir !== undefined) return dir;
  throw new ForechartError(
    'invalid-input',
    `Name the folder ${how}, or give a --config that has terminology.imported.`,
  );
}

function describeSource({ kind, from, files, importedAt, tables }: SourceHeader): string {
  const release = from === undefined ? '' : `, ${fiscalYearOf(from).name}, in force from ${from}`;
  const sizes = tables.map(({ name, rows }) => `${formatCount(rows)} ${ROW_NAMES[name] ?? name}`).join(', ');
  return `${SOURCE_NAMES[kind]}${release}: ${sizes}\n  imported on ${importedAt.slice(0, 10)} from ${printable(files.join(', '))}`;
}

export async function runImport(paths: readonly string[], options: ImportOptions): Promise<void> {
  const dir = folderOf(options.out, options, 'with --out');
  for (const source of await importTerminology(paths, dir, options.from)) console.log(describeSource(source));
  console.log(
    `Stored in ${dir}. It is used wherever the config's terminology.imported names it; restart a running server.`,
  );
}

export function runList(dir: string | undefined, options: FolderOptions): void {
  const imported = openImported(folderOf(dir, options, 'as an argument'));
  imported.close();
  const sources = imported.sources.map(({ header }) => header);
  const lines = [`Shipped: ICD-10-CM ${SHIPPED.label}`, ...sources.map(describeSource)];
  console.log(options.json ? JSON.stringify({ shipped: SHIPPED.label, sources }, null, 2) : lines.join('\n'));
}

function describeKind({ kind, mapped, unmapped, codes }: UnmappedKind): string {
  const rows = codes.map(({ system, code, label, reason, records, patients }) => {
    const name = [code && `${system}|${code}`, label === code ? '' : label, reason === 'unit' ? '(the unit)' : ''];
    return `${formatCount(records).padStart(10)} ${formatCount(patients).padStart(9)}  ${printable(name.filter(Boolean).join('  '))}`;
  });
  const header = rows.length > 0 ? ['   records  patients  code'] : [];
  return [`${kind}: ${formatCount(mapped)} mapped, ${formatCount(unmapped)} unmapped`, ...header, ...rows].join('\n');
}

function* mapRows(kinds: readonly UnmappedKind[]): Generator<string> {
  yield `${[...MAP_COLUMNS, 'label', 'kind', 'records', 'patients'].join(',')}\n`;
  for (const { kind, codes } of kinds) {
    for (const { system, code, label, reason, records, patients } of codes) {
      const target = USUAL_TARGETS[kind];
      if (reason !== 'code' || !system || !target) continue;
      yield `${[system, code, target].map(csvCell).join(',')},,${csvCell(label)},${kind},${records},${patients}\n`;
    }
  }
}

export async function runUnmapped(input: string, { config, kind, top, out, json }: UnmappedOptions): Promise<void> {
  checkCsvPath(out, '--out');
  if (out !== undefined && existsSync(out)) {
    throw new ForechartError(
      'invalid-input',
      `${out} exists, and may hold targets that someone has filled in. Name a new file.`,
    );
  }
  const terminology = loadSiteTerminology(readConfig(config).terminology);
  await withPopulation(input, { terminology }, async (population) => {
    const all = await findUnmapped(population.batches(), population.format, top);
    const kinds = all.filter((each) => kind === undefined || each.kind === kind);
    if (out !== undefined) await writeWhole(out, mapRows(kinds));
    reportUnread(population);
    console.error(formatTotals(population.totals));
    console.log(json ? JSON.stringify(kinds, null, 2) : kinds.map(describeKind).join('\n\n'));
  });
}
