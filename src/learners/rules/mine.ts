// Class association rules for the positive class, by commonality in place of support (Paul et al. 2014): the share of
// that class which a rule matches, so that a rare class gets rules too.

import { countShared, intersection, type RowSet, sizeOf } from './rows.js';

/** A condition, as the rows of each class that meet it. */
export interface Item {
  /** No rule has two items of one family. */
  readonly family: number;
  readonly positives: RowSet;
  readonly negatives: RowSet;
}

export interface MinedRule {
  /** Indexes of items, rising. */
  readonly items: readonly number[];
  /** How many rows of each class it matches. */
  readonly positives: number;
  readonly negatives: number;
}

export interface MiningLimits {
  readonly maxItems: number;
  /** The fewest positive rows that a rule matches: its commonality, as a count. */
  readonly minPositives: number;
  readonly minConfidence: number;
  /** A rule's confidence must be this many times that of each rule that is a part of it. */
  readonly minGain: number;
}

export const confidenceOf = ({ positives, negatives }: Omit<MinedRule, 'items'>): number =>
  positives / (positives + negatives);

/** Wilson's one-sided 95% bound, which is what a rule's confidence can be trusted to be. */
export function leastConfidence(rule: Omit<MinedRule, 'items'>): number {
  const [z, n, p] = [1.645, rule.positives + rule.negatives, confidenceOf(rule)];
  return (p + (z * z) / (2 * n) - z * Math.sqrt((p * (1 - p)) / n + (z * z) / (4 * n * n))) / (1 + (z * z) / n);
}

/** Every rule within the limits, shortest first. It goes level by level, as Apriori does. */
export function mineRules(items: readonly Item[], limits: MiningLimits): MinedRule[] {
  const rules: MinedRule[] = [];
  /** For each common enough set of the last level, the highest confidence of it and of its parts. */
  let level = new Map<string, { set: number[]; best: number }>([['', { set: [], best: 0 }]]);

  for (let length = 1; length <= limits.maxItems; length++) {
    const next: typeof level = new Map();
    for (const { set, best } of level.values()) {
      const rowsOf = (which: 'positives' | 'negatives'): RowSet | undefined =>
        set.length > 0 ? set.map((item) => items[item]![which]).reduce(intersection) : undefined;
      const [positiveRows, negativeRows] = [rowsOf('positives'), rowsOf('negatives')];

      for (let added = (set.at(-1) ?? -1) + 1; added < items.length; added++) {
        const item = items[added]!;
        if (set.some((other) => items[other]!.family === item.family)) continue;
        const positives = positiveRows ? countShared(positiveRows, item.positives) : sizeOf(item.positives);
        if (positives < limits.minPositives) continue;
        const negatives = negativeRows ? countShared(negativeRows, item.negatives) : sizeOf(item.negatives);
        const rule = { items: [...set, added], positives, negatives };
        const confidence = confidenceOf(rule);
        const isLast = length === limits.maxItems;
        if (isLast && confidence < Math.max(limits.minConfidence, limits.minGain * best)) continue;

        const ofParts = Math.max(best, ...set.map((_, i) => level.get(rule.items.toSpliced(i, 1).join())!.best));
        if (confidence >= Math.max(limits.minConfidence, limits.minGain * ofParts)) rules.push(rule);
        if (!isLast) next.set(rule.items.join(), { set: rule.items, best: Math.max(confidence, ofParts) });
      }
    }
    level = next;
  }
  return rules;
}
