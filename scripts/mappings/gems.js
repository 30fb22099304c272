// The General Equivalence Mappings list every ICD-10-CM code that an ICD-9-CM code might be. A token needs one.

/**
 * @param {{ icd9cm: string, icd10cm: string, no_map: string, scenario: string, choice_list: string }[]} entries
 * @param {Map<string, string>} icd9Titles
 * @param {Map<string, { title: string }>} codes the ICD-10-CM release
 * @returns {Map<string, string[]>} undotted targets for every ICD-9-CM code, subcategory and category
 */
export function chooseTargets(entries, icd9Titles, codes) {
  const inRelease = (key) => (key.length < 3 ? undefined : codes.has(key) ? key : inRelease(key.slice(0, -1)));
  const usable = entries.filter((entry) => entry.no_map === '0' && inRelease(entry.icd10cm));

  const targets = new Map();
  for (const [icd9, rows] of groupBy(usable, (row) => row.icd9cm)) {
    // Scenario 0 holds the single codes. The others are combinations, which take one code from each choice list.
    const scenario = Math.min(...rows.map((row) => Number(row.scenario)));
    const chosen = rows.filter((row) => Number(row.scenario) === scenario);
    const lists = [...groupBy(chosen, (row) => row.choice_list)].sort().map(([, list]) => list);
    const choose = (list) => {
      const alternatives = list.map((row) => inRelease(row.icd10cm));
      return inRelease(chooseAlternative(alternatives, icd9Titles.get(icd9) ?? '', codes));
    };
    targets.set(icd9, [...new Set(lists.map(choose))]);
  }

  const leaves = [...targets].flatMap(([icd9, [target]]) => headings(icd9).map((key) => ({ key, icd9, target })));
  for (const [heading, below] of groupBy(leaves, ({ key }) => key)) {
    targets.set(heading, [inRelease(chooseForHeading(heading, below))]);
  }
  return targets;
}

/** The category whose title is closest to the source's; within it, the unspecified code or the common ancestor. */
function chooseAlternative(alternatives, sourceTitle, codes) {
  const closest = maxBy(alternatives, (key) => similarity(sourceTitle, codes.get(key).title));
  const siblings = alternatives.filter((key) => key.startsWith(closest.slice(0, 3)));
  const unspecified = siblings.filter((key) => codes.get(key).title.endsWith(', unspecified'));
  return unspecified.length === 1 && /unspecified/i.test(sourceTitle) ? unspecified[0] : commonPrefix(siblings);
}

/** Where the codes under a heading lead to several categories: that of its unspecified code, else that of most. */
function chooseForHeading(heading, below) {
  const categories = [...groupBy(below, ({ target }) => target.slice(0, 3)).values()];
  if (categories.length === 1) return commonPrefix(below.map(({ target }) => target));
  const unspecified = below.find(
    ({ icd9 }) => icd9 === `${heading}9` || icd9 === `${heading}90` || (heading.length === 4 && icd9 === `${heading}0`),
  );
  return (unspecified ?? maxBy(categories, (group) => group.length)[0]).target.slice(0, 3);
}

function headings(icd9) {
  const shortest = icd9.startsWith('E') ? 4 : 3;
  return Array.from({ length: icd9.length - shortest }, (_, extra) => icd9.slice(0, shortest + extra));
}

/** Jaccard's index of two titles' words. */
function similarity(a, b) {
  const [left, right] = [a, b].map((title) => new Set(title.toLowerCase().match(/[a-z0-9]+/g)));
  const shared = [...left].filter((word) => right.has(word)).length;
  return shared / (left.size + right.size - shared);
}

function commonPrefix(keys) {
  let [prefix] = keys;
  while (!keys.every((key) => key.startsWith(prefix))) prefix = prefix.slice(0, -1);
  return prefix;
}

/** The last wins a tie, as both classifications put their residual codes last. */
function maxBy(items, score) {
  return items.reduce((best, item) => (score(item) >= score(best) ? item : best));
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}
