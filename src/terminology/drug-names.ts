import { memoize } from '../platform/memo.js';

/** What a phrase of a drug's name stands for. One with no tokens hides the names within it: "aspirin free". */
export interface Phrase {
  readonly text: string;
  readonly tokens: readonly string[];
  readonly strength: Strength;
}

/** Only the strongest names in a text count, so that "losartan potassium" and "heparin in saline" give one drug. */
export const STRENGTHS = { vehicle: 1, vague: 2, supply: 3, ingredient: 4 } as const;
export type Strength = (typeof STRENGTHS)[keyof typeof STRENGTHS] | 0;

export interface NameMatch {
  /** Sorted. */
  readonly tokens: readonly string[];
  readonly strength: Strength;
}

interface TrieNode {
  next?: Map<string, TrieNode>;
  match?: NameMatch;
}

export const NO_MATCH: NameMatch = { tokens: [], strength: 0 };

/** Letters and digits part, so "B-12" is "B12". A number stays whole, so "vitamin D 2,000 units" is no D2. */
function words(text: string): string[] {
  return text.toLowerCase().match(/[a-z]+|\d+(?:[.,]\d+)*/g) ?? [];
}

/** The stronger of two matches, or their union if they are as strong. */
export function mergeMatches(a: NameMatch, b: NameMatch): NameMatch {
  if (a.strength !== b.strength) return a.strength > b.strength ? a : b;
  if (b.tokens.every((token) => a.tokens.includes(token))) return a;
  return { tokens: [...new Set([...a.tokens, ...b.tokens])].sort(), strength: a.strength };
}

/** Finds whole words only, the longest phrase first. Nothing is matched loosely, as look-alike drugs abound. */
export function createNameMatcher(phrases: readonly Phrase[]): (text: string) => NameMatch {
  const root: TrieNode = {};
  for (const { text, tokens, strength } of phrases) {
    let node = root;
    for (const word of words(text)) {
      const child = node.next?.get(word) ?? {};
      (node.next ??= new Map()).set(word, child);
      node = child;
    }
    // A combination's brand is listed under each of its ingredients.
    node.match = mergeMatches(node.match ?? NO_MATCH, { tokens, strength });
  }
  return memoize((text) => scan(root, words(text)));
}

function scan(root: TrieNode, text: readonly string[]): NameMatch {
  let found = NO_MATCH;
  for (let start = 0; start < text.length;) {
    let longest = NO_MATCH;
    let end = start + 1;
    let node: TrieNode | undefined = root;
    for (let at = start; (node = node.next?.get(text[at] ?? '')); at++) {
      if (node.match) [longest, end] = [node.match, at + 1];
    }
    found = mergeMatches(found, longest);
    start = end;
  }
  return found;
}
