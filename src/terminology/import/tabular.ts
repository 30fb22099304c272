import { XMLParser } from 'fast-xml-parser';
import { NOTE_KINDS, type NotesFile, type TabularNotes } from '../icd10cm-releases.js';

type Noted = Partial<Record<keyof TabularNotes, { note?: string[] }[]>>;
interface Extension {
  '@_char': string;
  '#text': string;
}
interface Diag extends Noted {
  name: string;
  desc: string;
  diag?: Diag[];
  sevenChrDef?: { extension: Extension[] };
}
interface Chapter extends Noted {
  name: string;
  section: (Noted & { '@_id': string; diag?: Diag[] })[];
}

export interface ListedCode {
  readonly billable: boolean;
  readonly title: string;
  readonly chapter?: string;
}

export interface TabularList extends NotesFile {
  /** The fiscal year. */
  readonly version?: string;
  /** By undotted code, in tabular order. */
  readonly codes: Map<string, ListedCode>;
}

const LISTS = new Set(['chapter', 'section', 'diag', 'note', 'extension', ...NOTE_KINDS]);

/** The one rule on seventh characters that the tabular list gives only in prose: a death has no later encounter. */
const NO_SUCH_CODE = /^S06..[78][DS]$/;

/** Reads NCHS's tabular list, and spells out the codes that take a seventh character. */
export function readTabular(xml: string): TabularList {
  const parser = new XMLParser({ ignoreAttributes: false, parseTagValue: false, isArray: (tag) => LISTS.has(tag) });
  const codes = new Map<string, ListedCode>();
  const notes: [string, Partial<TabularNotes>][] = [];
  const blocks: [string, string[]][] = [];

  function addNotes(key: string, node: Noted): void {
    const kinds = NOTE_KINDS.filter((kind) => node[kind]);
    const lines = (kind: keyof TabularNotes): string[] => node[kind]!.flatMap(({ note = [] }) => note.map(oneLine));
    if (kinds.length > 0) notes.push([key, Object.fromEntries(kinds.map((kind) => [kind, lines(kind)]))]);
  }

  function addCode(node: Diag, chapter: string, inheritedExtensions: readonly Extension[]): void {
    const key = node.name.replace('.', '');
    const title = oneLine(node.desc);
    const extensions = node.sevenChrDef?.extension ?? inheritedExtensions;
    codes.set(key, { chapter, title, billable: !node.diag && extensions.length === 0 });
    addNotes(key, node);
    for (const child of node.diag ?? []) addCode(child, chapter, extensions);
    for (const extension of node.diag ? [] : extensions) {
      const extended = key.padEnd(6, 'X') + extension['@_char'];
      if (NO_SUCH_CODE.test(extended)) continue;
      codes.set(extended, { chapter, title: `${title}, ${oneLine(extension['#text'])}`, billable: true });
    }
  }

  const root = (parser.parse(xml) as Record<string, { version?: string; chapter: Chapter[] }>)['ICD10CM.tabular']!;
  for (const chapter of root.chapter) {
    addNotes(chapter.name, chapter);
    // A block of blocks, such as T20-T32, comes before them as a section with no codes.
    const outerBlocks: [string, string][] = [];
    for (const section of chapter.section) {
      // A block of one category has that category's name, so it is written as a range.
      const [first = '', last = first] = section['@_id'].split('-');
      addNotes(`${first}-${last}`, section);
      if (!section.diag) outerBlocks.unshift([first, last]);
      for (const category of section.diag ?? []) {
        const around = outerBlocks.filter(([from, to]) => from <= category.name && category.name <= to);
        blocks.push([category.name, [[first, last], ...around].map((range) => range.join('-'))]);
        addCode(category, chapter.name, []);
      }
    }
  }
  return { version: root.version, codes, notes, blocks };
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}
