import type { CodeReferences } from '../../terminology/icd10cm-references.js';
import { CATEGORY_LENGTH } from '../../terminology/icd10cm.js';

/** An encounter's distinct codes, found by category so that no rule compares every pair. */
export interface CodeIndex {
  /** Sorted, as is every answer, so that nothing depends on the order of the claim. */
  readonly codes: readonly string[];
  inCategory(category: string): readonly string[];
  matching(references: CodeReferences): string[];
}

export function indexCodes(written: readonly string[]): CodeIndex {
  const codes = [...new Set(written)].sort();
  const byCategory = new Map<string, string[]>();
  for (const code of codes) {
    const category = code.slice(0, CATEGORY_LENGTH);
    const members = byCategory.get(category);
    if (members) members.push(code);
    else byCategory.set(category, [code]);
  }

  function matching(references: CodeReferences): string[] {
    const found: string[] = [];
    const { categories } = references;
    for (const category of categories.size < byCategory.size ? categories : byCategory.keys()) {
      const members = byCategory.get(category);
      if (!members || !categories.has(category)) continue;
      for (const code of members) if (references.includes(code)) found.push(code);
    }
    return found.length > 1 ? found.sort() : found;
  }

  return { codes, inCategory: (category) => byCategory.get(category) ?? [], matching };
}
