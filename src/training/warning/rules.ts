// The second of the paper's two models: rules that explain the first one's warnings, and have no say in them.

import { hash } from 'node:crypto';
import { type Condition, holds, type Rule } from '../../bundle/warning.js';
import type { TemporalFeature } from '../../features/temporal/declared.js';
import { chooseCover } from '../../learners/rules/cover.js';
import { confidenceOf, type Item, leastConfidence, type MinedRule, mineRules } from '../../learners/rules/mine.js';
import { intersection, type RowSet, rowSet, sizeOf } from '../../learners/rules/rows.js';
import { compareText } from '../../timeline/timeline.js';
import { timesOdds } from '../memory/drawn.js';
import { conditionsOn } from './conditions.js';
import type { Fit } from './fit.js';
import type { WarningFile } from './recipe.js';
import { indexesTo } from './table.js';

/** A condition must raise the risk on its own too, so that each one on a card is a reason. */
const MIN_CONDITION_LIFT = 1.1;
const MIN_TUNING_ROWS = 10;
/** A rule of fewer patients could point to one of them. */
const MIN_POSITIVES = 11;
/** What it is worth to explain a case that the model does not flag, beside one that it does. */
const UNFLAGGED_WORTH = 0.1;
const ACTIONABLE_MERIT = 1.25;
const MERIT_PER_CONDITION = 0.85;

export interface RulesRecord {
  readonly conditions: number;
  /** How many rules were left after each step. */
  readonly mined: number;
  readonly confirmed: number;
  readonly kept: number;
  readonly tuningRate: number;
}

interface Marked extends Item {
  readonly condition: Condition;
  readonly interventions: readonly string[];
  readonly tuning: Pick<Item, 'positives' | 'negatives'>;
}

function idOf(conditions: readonly Condition[]): string {
  const parts = conditions.map(({ feature, is, value }) => `${feature} ${is} ${value}`).sort(compareText);
  // The letter keeps a spreadsheet from reading it as a number.
  return `r${hash('sha256', parts.join('\n')).slice(0, 8)}`;
}

/**
 * Mines rules on the training rows, keeps those that hold among the tuning rows too, and of these the few that explain
 * the most warnings. `importance` is by feature.
 */
export function fitRules(
  { table, risks, label }: Fit,
  importance: ArrayLike<number>,
  isTuning: (row: number) => boolean,
  limits: WarningFile['rules'],
): { rules: Rule[]; record: RulesRecord } {
  const { y, declared } = table;
  const rowsOf = (tuning: boolean, occurred: number): number[] =>
    indexesTo(y.length).filter((row) => isTuning(row) === tuning && y[row] === occurred);
  const train = { positives: rowsOf(false, 1), negatives: rowsOf(false, 0) };
  const tuning = { positives: rowsOf(true, 1), negatives: rowsOf(true, 0) };
  const rateOf = (rows: typeof train): number =>
    confidenceOf({ positives: rows.positives.length, negatives: rows.negatives.length }) || 0;
  // Where cases were drawn for being so, a lift and a rule's confidence are still those of everyone.
  const { odds = 1 } = table.enriched ?? {};
  const natural = (confidence: number): number => timesOdds(confidence, 1 / odds);
  const lifted = (lift: number, rows: typeof train): number => timesOdds(lift * natural(rateOf(rows)), odds);
  const countsOf = (sets: Marked['tuning']): Omit<MinedRule, 'items'> => ({
    positives: sizeOf(sets.positives),
    negatives: sizeOf(sets.negatives),
  });
  const minPositives = Math.max(MIN_POSITIVES, limits.minCommonality * train.positives.length);
  const families = Object.keys(declared.attributes);

  function itemsOf(feature: TemporalFeature): Marked[] {
    const attribute = declared.attributes[feature.of]!;
    const values = table.valuesOf(feature);
    return conditionsOn(feature, attribute, values)
      .map((condition) => {
        const among = (rows: readonly number[]): RowSet =>
          rowSet(rows.length, (i) => holds(condition, values[rows[i]!]!));
        return {
          condition,
          family: families.indexOf(feature.of),
          interventions: feature.interventions ?? attribute.interventions ?? [],
          positives: among(train.positives),
          negatives: among(train.negatives),
          tuning: { positives: among(tuning.positives), negatives: among(tuning.negatives) },
        };
      })
      .filter((item) => {
        const counts = countsOf(item);
        return counts.positives >= minPositives && leastConfidence(counts) >= lifted(MIN_CONDITION_LIFT, train);
      });
  }

  const byFeature: Marked[][] = [];
  for (const index of indexesTo(declared.features.length).sort((a, b) => importance[b]! - importance[a]!)) {
    if (byFeature.length === limits.features || importance[index] === 0) break;
    const own = itemsOf(declared.features[index]!);
    if (own.length > 0) byFeature.push(own);
  }
  const items = byFeature.flat();

  const minConfidence = lifted(limits.minLift, train);
  const mined = mineRules(items, {
    maxItems: limits.maxConditions,
    minPositives,
    minConfidence,
    minGain: limits.minGain,
  });
  const matched = (rule: MinedRule, setOf: (item: Marked) => RowSet): RowSet =>
    rule.items.map((item) => setOf(items[item]!)).reduce(intersection);
  const confirmed = mined.flatMap((rule) => {
    if (leastConfidence(rule) < minConfidence) return [];
    const counts = countsOf({
      positives: matched(rule, (item) => item.tuning.positives),
      negatives: matched(rule, (item) => item.tuning.negatives),
    });
    const tuningConfidence = confidenceOf(counts);
    if (counts.positives + counts.negatives < MIN_TUNING_ROWS || tuningConfidence < lifted(limits.minLift, tuning))
      return [];
    return {
      ...rule,
      tuningConfidence,
      interventions: [...new Set(rule.items.flatMap((item) => items[item]!.interventions))],
    };
  });

  // Steep, so that a sure rule for few comes before a weak one for many.
  const meritAt = (confidence: number): number => (confidence - rateOf(train)) ** 3;
  const kept = chooseCover(
    confirmed,
    {
      rowsOf: (rule) => matched(rule, (item) => item.positives),
      meritOf: (rule) =>
        meritAt(leastConfidence(rule)) *
        MERIT_PER_CONDITION ** rule.items.length *
        (rule.interventions.length > 0 ? ACTIONABLE_MERIT : 1),
    },
    train.positives.map((row) => (risks[row]! >= label.topRisks.at(-1)! ? 1 : UNFLAGGED_WORTH)),
    { maxRules: limits.maxRules, minGain: meritAt(minConfidence) },
  );

  const rounded = (share: number): number => Number(share.toFixed(4));
  const rules = kept.map((rule): Rule => {
    const conditions = rule.items.map((item) => items[item]!.condition);
    return {
      id: idOf(conditions),
      conditions,
      commonality: rounded(rule.positives / train.positives.length),
      confidence: rounded(natural(confidenceOf(rule))),
      tuningConfidence: rounded(natural(rule.tuningConfidence)),
      interventions: rule.interventions,
    };
  });
  const steps = { conditions: items.length, mined: mined.length, confirmed: confirmed.length, kept: rules.length };
  return { rules, record: { ...steps, tuningRate: natural(rateOf(tuning)) } };
}
