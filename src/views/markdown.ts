const ENTITIES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;' };
const CHARACTERS = new Map(Object.entries(ENTITIES).map(([character, entity]) => [entity, character]));
/** Invisible, and enough to stop a renderer from linking a bare address. */
const WORD_JOINER = '\u2060';
const MAY_NEED_ESCAPES = /[^ -%'-)+-;=?A-Za-z]|:\/|www/i;

/** Makes text stay text inside a line of GitHub Flavored Markdown: no markup, HTML, link or line break. */
export function escapeMarkdown(text: string): string {
  if (!MAY_NEED_ESCAPES.test(text)) return text;
  return text
    .replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]+/gu, ' ')
    .replace(/[\\`*_[\]~|&<>]/g, (character) => ENTITIES[character] ?? `\\${character}`)
    .replace(/:(?=\/\/)|www(?=\.)|@/gi, `$&${WORD_JOINER}`);
}

/** The plain text of Markdown that we wrote, with `bold` applied to what was strong. */
export function plainText(markdown: string, bold: (text: string) => string = (text) => text): string {
  return markdown
    .replace(/\*\*(.+?)\*\*/g, (_, text: string) => bold(text))
    .replace(/\\(.)|&(?:amp|lt|gt);|\u2060/g, (match, escaped?: string) => escaped ?? CHARACTERS.get(match) ?? '');
}
