// A model's rules as the spreadsheet that clinicians review.

import type { WarningDescription } from '../bundle/warning.js';
import { csvCell } from '../platform/csv.js';
import { ForechartError } from '../platform/errors.js';
import { INTERVENTION_SEPARATOR, type Reviews } from '../scoring/warning/reviews.js';
import type { Tally } from '../store/card-usage.js';
import { describeRule } from './rule-phrases.js';

export type SheetRow = Readonly<Record<string, string>>;

/** Reviewers edit the decision, the interventions, these two, and any column that they add. */
const BLANK = { reviewer: '', comment: '' };
const percent = (share: number): string => `${(100 * share).toFixed(0)}%`;

function feedbackCells(tally: Tally | undefined): SheetRow {
  const { shown = 0, accepted = 0, overridden = 0, reasons = [] } = tally ?? {};
  return {
    shown: String(shown),
    accepted: String(accepted),
    overridden: String(overridden),
    override_reasons: [...reasons].map(([reason, count]) => `${reason} ${count}`).join(', '),
  };
}

/** Throws if a reviewer has changed a rule's conditions: their decision would be taken for the rule as it was mined. */
export function assertUnedited(description: WarningDescription, reviews: Reviews, path: string): void {
  const figuresOf = (text: string): string => String(text.toLowerCase().match(/\d+|\b(?:and|no|more|less)\b/g));
  for (const rule of description.rules) {
    const [written, mined] = [reviews.get(rule.id)?.cells.rule, describeRule(rule, description)];
    if (!written || figuresOf(written) === figuresOf(mined)) continue;
    const advice = 'A rule can be approved or dropped, not changed. Put it back, and note the wish under comment';
    throw new ForechartError('invalid-config', `In ${path}, the rule ${rule.id} was "${mined}". ${advice}`);
  }
}

/**
 * A row for each of the model's rules, with all that an earlier review said of it. A rule that the model no longer has
 * stays at the end, in case it returns. Without `tallies`, the earlier counts stay.
 */
export function ruleSheet(
  description: WarningDescription,
  earlier: Reviews,
  tallies?: ReadonlyMap<string, Tally>,
): SheetRow[] {
  const current = description.rules.map((rule): SheetRow => {
    const review = earlier.get(rule.id);
    const ours = {
      id: rule.id,
      decision: review?.decision ?? 'unreviewed',
      rule: describeRule(rule, description),
      interventions: (review?.interventions ?? rule.interventions).join(INTERVENTION_SEPARATOR),
      confidence: percent(rule.confidence),
      tuning_confidence: percent(rule.tuningConfidence),
      commonality: percent(rule.commonality),
      source: 'mined; interventions model-labelled until reviewed',
      in_model: 'yes',
      ...(tallies && feedbackCells(tallies.get(rule.id))),
    };
    return { ...ours, ...BLANK, ...review?.cells, ...ours };
  });
  const ids = new Set(current.map(({ id }) => id));
  const retired = [...earlier].flatMap(([id, { cells }]) => (ids.has(id) ? [] : { ...cells, in_model: 'no' }));
  return [...current, ...retired];
}

/** With a byte order mark, by which a spreadsheet knows UTF-8. */
export function sheetText(rows: readonly SheetRow[]): string {
  const columns = [...new Set(['id', 'decision', ...rows.flatMap(Object.keys)])];
  const line = (cells: readonly string[]): string => `${cells.map((cell) => cell && csvCell(cell)).join()}\n`;
  return `\uFEFF${[columns, ...rows.map((row) => columns.map((column) => row[column] ?? ''))].map(line).join('')}`;
}
