import { XMLParser } from 'fast-xml-parser';

const NOTE_KINDS = ['excludes1', 'excludes2', 'codeFirst', 'useAdditionalCode', 'codeAlso', 'includes'];
const LISTS = new Set(['chapter', 'section', 'diag', 'note', 'extension', ...NOTE_KINDS]);

/** The one rule on seventh characters that the tabular list gives only in prose: a death has no later encounter. */
const NO_SUCH_CODE = /^S06..[78][DS]$/;

/**
 * Reads NCHS's tabular list, and spells out the codes that take a seventh character.
 * @param {string} xml
 * @returns {{
 *   codes: Map<string, { chapter: string, title: string, billable: boolean }>,
 *   notes: [string, Record<string, string[]>][],
 *   blocks: [string, string[]][],
 * }} keyed by undotted code
 */
export function readTabular(xml) {
  const parser = new XMLParser({ ignoreAttributes: false, parseTagValue: false, isArray: (tag) => LISTS.has(tag) });
  const [codes, notes, blocks] = [new Map(), [], []];

  function addNotes(key, node) {
    const kinds = NOTE_KINDS.filter((kind) => node[kind]);
    const lines = (kind) => node[kind].flatMap(({ note = [] }) => note.map(oneLine));
    if (kinds.length > 0) notes.push([key, Object.fromEntries(kinds.map((kind) => [kind, lines(kind)]))]);
  }

  function addCode(node, chapter, inheritedExtensions) {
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

  for (const chapter of parser.parse(xml)['ICD10CM.tabular'].chapter) {
    addNotes(chapter.name, chapter);
    // A block of blocks, such as T20-T32, comes before them as a section with no codes.
    const outerBlocks = [];
    for (const section of chapter.section) {
      // A block of one category has that category's name, so it is written as a range.
      const [first, last = first] = section['@_id'].split('-');
      addNotes(`${first}-${last}`, section);
      if (!section.diag) outerBlocks.unshift([first, last]);
      for (const category of section.diag ?? []) {
        const around = outerBlocks.filter(([from, to]) => from <= category.name && category.name <= to);
        blocks.push([category.name, [[first, last], ...around].map((range) => range.join('-'))]);
        addCode(category, chapter.name, []);
      }
    }
  }
  return { codes, notes, blocks };
}

function oneLine(text) {
  return text.replace(/\s+/g, ' ').trim();
}
