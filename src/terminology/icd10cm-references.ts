// Reads the ways in which the tabular list points at codes: `I50.-`, `C00-D49`, `E08-E13 with .22`.
import { CATEGORY_LENGTH, icd10cmCategories, undotted } from './icd10cm.js';
import { memoizeForReleases, onceForReleases } from './icd10cm-releases.js';

/** The codes that some text names. */
export interface CodeReferences {
  /** Every category of the release that holds one of them. */
  readonly categories: ReadonlySet<string>;
  readonly includes: (code: string) => boolean;
}

export interface ParsedNote {
  /** The note less its codes. */
  readonly words: string;
  /** Undefined where the note names no code, or narrows its codes in a way that is not understood. */
  readonly references: CodeReferences | undefined;
}

type KeyTest = (key: string) => boolean;

const CODE = String.raw`\b(?:[A-Z]\d[0-9A-Z]|QA\d)(?:\.[0-9A-Z]{0,4})?`;
const SPAN = String.raw`(${CODE})(?:(?:[- ]*-[- ]*|-? to )(${CODE}))?-?`;
const SPANS = new RegExp(SPAN, 'g');
/** A list of spans, and perhaps the characters that they must have. */
const LISTS = new RegExp(String.raw`(?<spans>(?:${SPAN}(?:,? and |, ?)?)+)(?:\)? ?with (?<narrowing>[^()]*))?`, 'g');
const PLACES: Readonly<Record<string, number>> = { fifth: 4, '5th': 4, sixth: 5, '6th': 5, seventh: 6, '7th': 6 };

const loadOrder = onceForReleases(() => {
  const categories = icd10cmCategories();
  return { categories, ranks: new Map(categories.map((name, rank) => [name, rank])), sorted: categories.toSorted() };
});

/** A category that the release lacks comes after the one that precedes it alphabetically: J4B after J4A. */
function categoryRank(category: string): number {
  const { ranks, sorted } = loadOrder();
  return ranks.get(category) ?? (ranks.get(sorted.findLast((known) => known < category) ?? '') ?? -1) + 0.5;
}

/** A string that sorts as the tabular list does, where C4A lies between C43 and C44. */
const tabularPosition = memoizeForReleases((code) => {
  const rank = categoryRank(code.slice(0, CATEGORY_LENGTH));
  return String.fromCharCode(2 * rank + 1) + undotted(code);
});

function isWithin(position: string, first: string, last: string): boolean {
  return first <= position && (position <= last || position.startsWith(last));
}

function hasAt(place: number, first: string, last = first): KeyTest {
  return (key) => isWithin(key.slice(place), first, last);
}

/** Reads what follows "with". */
function parseNarrowing(text: string): KeyTest | undefined {
  const decimals = /^\.(\d+)(?:-\.(\d+))?-?$/.exec(text);
  if (decimals) return hasAt(CATEGORY_LENGTH, decimals[1]!, decimals[2]);

  const final = /^final characters -(\d+)$/.exec(text);
  if (final) return (key) => key.endsWith(final[1]!);

  // The intent of a poisoning is its sixth character, or its fifth where the sixth is a placeholder.
  const intent = /^fifth or sixth character (\d)(?:-(\d))?$/.exec(text);
  if (intent) return (key) => hasAt((key[5] ?? 'X') === 'X' ? 4 : 5, intent[1]!, intent[2])(key);

  const [, ordinal = '', characters = ''] = /^(\w+)(?: to \w+)?[ -]characters? \.?([0-9A-Z]+)$/.exec(text) ?? [];
  const place = PLACES[ordinal];
  return place === undefined ? undefined : hasAt(place, characters);
}

export function parseNote(text: string): ParsedNote {
  const words = text.replace(LISTS, ' ').replace(/\([ ,]*\)+/g, '');
  const spans: { first: string; last: string; narrowing: KeyTest }[] = [];
  const categories = new Set<string>();
  for (const { groups } of text.matchAll(LISTS)) {
    const narrowing = groups?.narrowing === undefined ? () => true : parseNarrowing(groups.narrowing.trim());
    if (!narrowing) return { words, references: undefined };
    for (const [, first = '', last = first] of groups!.spans!.matchAll(SPANS)) {
      spans.push({ first: tabularPosition(first), last: tabularPosition(last), narrowing });
      const [from = 0, to = 0] = [first, last].map((code) => categoryRank(code.slice(0, CATEGORY_LENGTH)));
      for (const category of loadOrder().categories.slice(Math.ceil(from), Math.floor(to) + 1))
        categories.add(category);
    }
  }
  const includes = (code: string): boolean => {
    const position = tabularPosition(code);
    return spans.some(({ first, last, narrowing }) => isWithin(position, first, last) && narrowing(position.slice(1)));
  };
  return { words, references: spans.length > 0 ? { categories, includes } : undefined };
}
