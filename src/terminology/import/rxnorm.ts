// RxNorm's Rich Release Format: cells between bars, and no header. Only NLM's own atoms (SAB = RXNORM) are read.
import { ForechartError } from '../../platform/errors.js';
import { bytesOf, type InputFile, MAX_NAME_LENGTH, type NewSource, sortedTable } from './source.js';

export interface RxNormFiles {
  readonly concepts: InputFile;
  readonly relationships: InputFile;
  readonly attributes?: InputFile;
}

const RXNCONSO = { cells: 18, rxcui: 0, sab: 11, tty: 12, str: 14 };
/** RELA is what RXCUI2 is to RXCUI1. */
const RXNREL = { cells: 16, rxcui1: 0, rxcui2: 4, rela: 7, sab: 10 };
const RXNSAT = { cells: 13, rxcui: 0, atn: 8, sab: 9, atv: 10 };

/** Synonyms and dose forms. */
const NO_DRUG = new Set(['SY', 'TMSY', 'PSN', 'ET', 'DF', 'DFG']);
/** Each leads from a drug towards its ingredients. */
const TOWARDS_INGREDIENTS = new Set([
  'has_ingredient',
  'consists_of',
  'tradename_of',
  'form_of',
  'has_part',
  'contains',
]);

async function eachRow(
  file: InputFile,
  layout: { cells: number; sab: number },
  take: (row: string[]) => void,
): Promise<void> {
  const decoder = new TextDecoder();
  let [rest, number] = ['', 0];
  const read = (line: string): void => {
    number++;
    // Most lines of the full release are from other sources, and need no splitting.
    if (line.trim() === '' || (!line.includes('|RXNORM|') && line.trimEnd().endsWith('|'))) return;
    const row = line.split('|');
    if (row.length <= layout.cells) {
      throw new ForechartError(
        'invalid-input',
        `${file.name} line ${number} is cut short: it should have ${layout.cells} cells.`,
      );
    }
    if (row[layout.sab] === 'RXNORM') take(row);
  };
  for await (const chunk of bytesOf(file)) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split(/\r\n?(?!$)|\n/);
    rest = lines.pop()!;
    lines.forEach(read);
  }
  read(rest);
}

export async function importRxNorm({ concepts, relationships, attributes }: RxNormFiles): Promise<NewSource> {
  const drugs = new Map<string, { type: string; name: string; next: string[] }>();
  await eachRow(concepts, RXNCONSO, (row) => {
    const type = row[RXNCONSO.tty]!;
    // A copy, since a slice would keep its whole chunk of the file in memory.
    const name = Buffer.from(row[RXNCONSO.str]!.slice(0, MAX_NAME_LENGTH)).toString();
    if (!NO_DRUG.has(type)) drugs.set(row[RXNCONSO.rxcui]!, { type, name, next: [] });
  });
  let links = 0;
  await eachRow(relationships, RXNREL, (row) => {
    const target = row[RXNREL.rxcui1]!;
    // One brand can be on products with different ingredients, so it says nothing of a product's.
    if (!TOWARDS_INGREDIENTS.has(row[RXNREL.rela]!) || drugs.get(target)?.type === 'BN') return;
    if (drugs.get(row[RXNREL.rxcui2]!)?.next.push(target)) links++;
  });
  if (links === 0) {
    throw new ForechartError(
      'invalid-input',
      `${concepts.name} and ${relationships.name} link no RxNorm drug to an ingredient.`,
    );
  }
  const packages = new Map<string, string>();
  if (attributes) {
    await eachRow(attributes, RXNSAT, (row) => {
      if (row[RXNSAT.atn] === 'NDC' && /^\d{11}$/.test(row[RXNSAT.atv]!))
        packages.set(row[RXNSAT.atv]!, row[RXNSAT.rxcui]!);
    });
  }

  function ingredientsOf(rxcui: string): string[] {
    const reached = new Set([rxcui]);
    for (const id of reached)
      if (drugs.get(id)?.type !== 'IN') drugs.get(id)?.next.forEach((next) => reached.add(next));
    return [...reached].filter((id) => drugs.get(id)?.type === 'IN').sort();
  }
  const rows = [...drugs].map(([rxcui, { name }]) => [rxcui, ingredientsOf(rxcui).join('; '), name]);
  return {
    kind: 'rxnorm',
    files: [concepts, relationships, ...(attributes ? [attributes] : [])],
    tables: [sortedTable('drugs', rows), sortedTable('ndc', [...packages])],
  };
}
