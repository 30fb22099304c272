// HTML and SVG in which text is escaped unless it is already markup.

class Markup {
  constructor(readonly source: string) {}
}

export type { Markup };
type Part = Markup | string | number | false | undefined | readonly Part[];

function sourceOf(part: Part): string {
  if (part instanceof Markup) return part.source;
  if (typeof part === 'object') return part.map(sourceOf).join('');
  if (part === false || part === undefined) return '';
  return String(part).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export function markup(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(literals.reduce((source, literal, index) => source + sourceOf(parts[index - 1]) + literal));
}
