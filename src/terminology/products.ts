// Drug products and packages, through an imported RxNorm release or Athena download.
import type { StandardCode } from './code-systems.js';
import { ingredientsByName, loadDrugs } from './drugs.js';
import { lookupIn, type Source } from './imported.js';
import { splitList } from './tables.js';

export interface Products {
  /** Of the first of these codes that has any. */
  ingredients(codings: readonly StandardCode[]): readonly string[] | undefined;
  name(rxcui: string): string | undefined;
}

/** The 11-digit codes that an NDC may stand for. Without its hyphens, one of ten digits could be any of three. */
function elevenDigits(ndc: string): string[] {
  const parts = /^(\d{4,5})-(\d{3,4})-(\d{1,2})$/.exec(ndc);
  if (parts) return [parts[1]!.padStart(5, '0') + parts[2]!.padStart(4, '0') + parts[3]!.padStart(2, '0')];
  if (/^\d{10}$/.test(ndc)) return [0, 5, 9].map((at) => `${ndc.slice(0, at)}0${ndc.slice(at)}`);
  return /^\d{11}$/.test(ndc) ? [ndc] : [];
}

export function loadProducts(sources: readonly Source[]): Products {
  const drugs = lookupIn(sources, 'drugs', 'rxnorm', 'athena');
  const packages = lookupIn(sources, 'ndc', 'rxnorm', 'athena');

  function rxcuiOf({ vocabulary, code }: StandardCode): string | undefined {
    if (vocabulary === 'RxNorm') return code.trim();
    if (vocabulary !== 'NDC') return undefined;
    const found = new Set(elevenDigits(code.trim()).flatMap((ndc) => packages(ndc) ?? []));
    return found.size === 1 ? [...found][0] : undefined;
  }

  function ingredientsOf(rxcui: string): readonly string[] | undefined {
    const [ids, name] = drugs(rxcui) ?? [];
    // An obsolete product keeps its name and loses its relationships.
    if (!ids) return name === undefined ? undefined : ingredientsByName([], [name]);
    const tokens = splitList(ids).map((id) => loadDrugs().ingredients.get(id)?.token ?? `RxNorm/${id}`);
    return [...new Set(tokens)].sort();
  }

  return {
    ingredients(codings) {
      if (sources.length === 0) return undefined;
      for (const coding of codings) {
        const rxcui = rxcuiOf(coding);
        const tokens = rxcui === undefined ? undefined : ingredientsOf(rxcui);
        if (tokens) return tokens;
      }
      return undefined;
    },
    name: (rxcui) => drugs(rxcui)?.[1],
  };
}
