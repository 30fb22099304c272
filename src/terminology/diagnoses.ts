import { once } from '../platform/memo.js';
import type { StandardCode, Vocabulary } from './code-systems.js';
import { nearestIcd10cm, readIcd10cm } from './icd10cm.js';
import { memoizeForReleases } from './icd10cm-releases.js';
import { indexRows, readRows, splitList } from './tables.js';

export interface Diagnosis {
  /** Tokens such as `ICD10CM/E11.9`, sorted. */
  readonly codes: readonly string[];
  /** The codes came through a map, so nobody assigned them. */
  readonly translated: boolean;
}

const ICD9_FORM = /^(?:(\d{1,3})\.(\d{0,2})|\d{3,5}|(?:V\d\d|E\d{3})\.?\d{0,2})$/;

export const loadIcd9Rows = once(() => indexRows('icd9cm-to-icd10cm.tsv.gz'));

export const loadSnomedMap = once(
  () => new Map(readRows('snomed-to-icd10cm.tsv').map(([id = '', targets]) => [id, splitList(targets)])),
);

function fromIcd9cm(written: string): string[] {
  const match = ICD9_FORM.exec(written.trim().toUpperCase());
  if (!match) return [];
  const [code, category, decimals] = match;
  // Spreadsheets drop leading zeros, and only a dot shows that they did: 38.9 is 038.9, but 389 is hearing loss.
  const key = category === undefined ? code.replace('.', '') : category.padStart(3, '0') + decimals;
  return splitList(loadIcd9Rows()(key)?.[0]);
}

/** The editions share their categories but not all subdivisions, so a WHO code is cut back to what both have. */
function fromWhoIcd10(written: string): string[] {
  const code = nearestIcd10cm(readIcd10cm(written.trim().replace(/[†*+]$/, '')) ?? '');
  return code === undefined ? [] : [code];
}

function fromIcd10cm(written: string): string[] {
  const code = readIcd10cm(written);
  return code === undefined ? [] : [code];
}

/** From the most trusted vocabulary to the least. */
const READERS = new Map<Vocabulary, (written: string) => readonly string[]>(
  (
    [
      ['ICD10CM', fromIcd10cm],
      ['ICD10', fromWhoIcd10],
      ['ICD9CM', fromIcd9cm],
      ['SNOMED', (id: string) => loadSnomedMap().get(id.trim()) ?? []],
    ] as const
  ).map(([vocabulary, read]) => [
    vocabulary,
    memoizeForReleases((written) => read(written).map((code) => `ICD10CM/${code}`)),
  ]),
);

/** The codes that an imported map gives a SNOMED CT concept. With none, the starter map is asked. */
export type SnomedMap = (id: string) => readonly string[];

/** The codings describe one concept, so only the best vocabulary among them is read. */
export function resolveDiagnosis(
  native: readonly StandardCode[],
  siteMapped: readonly StandardCode[],
  snomed?: SnomedMap,
): Diagnosis | undefined {
  return read(native, 'ICD10CM') ?? readBest(siteMapped, snomed) ?? readBest(native, snomed);
}

function readBest(codings: readonly StandardCode[], snomed?: SnomedMap): Diagnosis | undefined {
  if (codings.length === 0) return undefined;
  for (const vocabulary of READERS.keys()) {
    const diagnosis = read(codings, vocabulary, vocabulary === 'SNOMED' ? snomed : undefined);
    if (diagnosis) return diagnosis;
  }
  return undefined;
}

function read(codings: readonly StandardCode[], vocabulary: Vocabulary, map?: SnomedMap): Diagnosis | undefined {
  const tokens: string[] = [];
  for (const coding of codings) {
    if (coding.vocabulary !== vocabulary) continue;
    const imported = map?.(coding.code.trim()).flatMap(READERS.get('ICD10CM')!);
    tokens.push(...(imported?.length ? imported : READERS.get(vocabulary)!(coding.code)));
  }
  if (tokens.length === 0) return undefined;
  // Once sorted, a duplicate or an ancestor is a prefix of the token that follows it.
  const codes = tokens.sort().filter((token, index) => !tokens[index + 1]?.startsWith(token));
  return { codes, translated: vocabulary !== 'ICD10CM' };
}
