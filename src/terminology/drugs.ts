import { once } from '../platform/memo.js';
import type { StandardCode } from './code-systems.js';
import { createNameMatcher, mergeMatches, NO_MATCH, type Phrase, STRENGTHS } from './drug-names.js';
import { readRows, splitList } from './tables.js';

export interface Ingredient {
  readonly token: string;
  readonly name: string;
}

export const loadDrugs = once(() => {
  /** By RxCUI, those of its salts and retired forms included. */
  const ingredients = new Map<string, Ingredient>();
  const phrases = new Map<string, Phrase[]>();
  for (const [rxcui = '', name = '', otherNames, otherIds] of readRows('rxnorm-ingredients.tsv')) {
    const ingredient = { token: `RxNorm/${rxcui}`, name };
    for (const id of [rxcui, ...splitList(otherIds)]) ingredients.set(id, ingredient);
    for (const text of [name, ...splitList(otherNames)]) {
      const phrase = { text, tokens: [ingredient.token], strength: STRENGTHS.ingredient };
      phrases.set(text, [...(phrases.get(text) ?? []), phrase]);
    }
  }
  for (const [text = '', role, rxcui] of readRows('drug-phrases.tsv')) {
    const strength = role === 'ignore' ? 0 : STRENGTHS[role as keyof typeof STRENGTHS];
    phrases.set(text, [{ text, tokens: rxcui ? [`RxNorm/${rxcui}`] : [], strength }]);
  }
  return { ingredients, matchName: createNameMatcher([...phrases.values()].flat()) };
});

/** The ingredients that these codes name outright. A product's code names none. */
export function ingredientsByCode(codings: readonly StandardCode[]): readonly string[] | undefined {
  const tokens = new Set<string>();
  for (const { vocabulary, code } of codings) {
    const ingredient = vocabulary === 'RxNorm' ? loadDrugs().ingredients.get(code.trim()) : undefined;
    if (ingredient) tokens.add(ingredient.token);
  }
  return tokens.size > 0 ? [...tokens].sort() : undefined;
}

/** The ingredients in several names for one drug, and in the codes that are names. */
export function ingredientsByName(
  codings: readonly StandardCode[],
  texts: readonly string[] = [],
): readonly string[] | undefined {
  const { matchName } = loadDrugs();
  let found = NO_MATCH;
  for (const { vocabulary, code } of codings) if (vocabulary === 'name') found = mergeMatches(found, matchName(code));
  for (const text of texts) found = mergeMatches(found, matchName(text));
  return found.tokens.length > 0 ? found.tokens : undefined;
}
