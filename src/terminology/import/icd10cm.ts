import { basename } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { XMLValidator } from 'fast-xml-parser';
import { ForechartError } from '../../platform/errors.js';
import { CATEGORY_LENGTH } from '../icd10cm.js';
import { FIRST_DAY_OF_ICD10CM, fiscalYearOf } from '../icd10cm-releases.js';
import { readCodeList, withHeadings } from './code-list.js';
import { bytesOf, type InputFile, type NewSource, sortedTable, textTable } from './source.js';
import { readTabular, type TabularList } from './tabular.js';

export type Icd10cmKind = 'icd10cm-order' | 'icd10cm-codes' | 'icd10cm-tabular';

/** Every release has codes under each of these. A file that lacks one was cut short, and would condemn valid codes. */
const ALWAYS_THERE = [...'ABCDEFGHIJKLMNOPQRSTVWXY', 'Z99'];

function parseTabular(xml: string, { name }: InputFile): TabularList {
  const verdict = XMLValidator.validate(xml);
  if (verdict !== true) {
    throw new ForechartError('invalid-input', `${name} is cut short or is not XML, at line ${verdict.err.line}.`);
  }
  try {
    return readTabular(xml);
  } catch (cause) {
    throw new ForechartError('invalid-input', `${name} is not laid out as NCHS's tabular list is.`, { cause });
  }
}

/** A year's release begins on 1 October of the year before, and its update on 1 April. */
function firstDay({ name }: InputFile, version: string | undefined, given: string | undefined): string {
  const year = /^\d{4}$/.exec(version ?? '')?.[0] ?? /(?<!\d)20\d\d(?!\d)/.exec(basename(name))?.[0];
  const from =
    given ?? (year && (/(?<![a-z])april(?![a-z])/i.test(name) ? `${year}-04-01` : `${Number(year) - 1}-10-01`));
  if (!from || from < FIRST_DAY_OF_ICD10CM) {
    throw new ForechartError(
      'invalid-input',
      `${name} needs the day on which it came into force, from ${FIRST_DAY_OF_ICD10CM} on. Give it with --from.`,
    );
  }
  if (year && fiscalYearOf(from).name !== `FY${year}`) {
    throw new ForechartError(
      'invalid-input',
      `${name} is of FY${year}, but --from is a day of ${fiscalYearOf(from).name}.`,
    );
  }
  return from;
}

export async function importIcd10cm(kind: Icd10cmKind, file: InputFile, from?: string): Promise<NewSource> {
  const text = new TextDecoder().decode(await buffer(bytesOf(file)));
  const tabular = kind === 'icd10cm-tabular' ? parseTabular(text, file) : undefined;
  const listed = kind === 'icd10cm-tabular' ? tabular!.codes : readCodeList(text, kind, file.name);
  const codes = kind === 'icd10cm-codes' ? withHeadings(listed) : listed;

  const categories = [...new Set([...codes.keys()].map((key) => key.slice(0, CATEGORY_LENGTH)))];
  const missing = ALWAYS_THERE.find((start) => !categories.some((category) => category.startsWith(start)));
  if (missing) {
    throw new ForechartError('invalid-input', `${file.name} is not a whole release: it has no codes under ${missing}.`);
  }
  const rows = [...codes].map(([key, { billable, title, chapter = '' }]) => [
    key,
    billable ? '1' : '0',
    title,
    chapter,
  ]);
  const tables = [sortedTable('codes', rows), textTable('categories', `${categories.join('\n')}\n`, categories.length)];
  if (tabular) {
    const { notes, blocks } = tabular;
    tables.push(textTable('notes', JSON.stringify({ notes, blocks }), notes.length));
  }
  return { kind, from: firstDay(file, tabular?.version, from), files: [file], tables };
}
