// Who a model learns from, and who it is judged on. `train`, `calibrate` and `evaluate` all go by this.

import { hash } from 'node:crypto';
import { z } from 'zod';

export const PARTS = ['train', 'tuning', 'held_out'] as const;
export type Part = (typeof PARTS)[number];

/** Where each part ends on the line from 0 to 1. Bundles depend on these, and on `lotOf`, never changing. */
const ENDS = { train: 0.7, tuning: 0.85 };

/** `listed` is the input's own splits. The others need none. */
const splitRuleSchema = z.discriminatedUnion('by', [
  z.object({ by: z.literal('listed') }),
  z.object({ by: z.literal('person') }),
  z.object({ by: z.literal('time'), from: z.iso.datetime() }),
  z.object({ by: z.literal('site'), sites: z.array(z.string()).min(1) }),
]);
export type SplitRule = z.output<typeof splitRuleSchema>;

/** Calibration takes it where a model's weights have seen the tuning people too. */
export const HALF_OF_HELD_OUT = 'half of held_out';

/** People that a model has learnt from, by a rule that finds them again. It holds nobody's id. */
export const exposureSchema = z.object({
  cohort: z.string(),
  rule: splitRuleSchema,
  /** The parts that its weights were fitted on. */
  weights: z.array(z.string()),
  /** Those that only chose and calibrated it. */
  calibration: z.array(z.string()),
});
export type Exposure = z.output<typeof exposureSchema>;

export interface Member {
  readonly id: string;
  /** `lotOf` their id. */
  readonly lot: number;
  readonly listed?: string;
  readonly site?: string;
}

/** A number in [0, 1) that depends on the text alone, so that a later export puts each person where they were. */
export function lotOf(text: string, purpose = 'split'): number {
  return parseInt(hash('sha256', `forechart ${purpose} ${text}`).slice(0, 12), 16) / 2 ** 48;
}

const siteKey = (site: string): string => site.trim().toLowerCase();
export const isAmong = (sites: readonly string[], site: string | undefined): boolean =>
  site !== undefined && sites.some((one) => siteKey(one) === siteKey(site));

/** The part of a prediction for this person at this time. */
export function partOf(rule: SplitRule, { lot, listed, site }: Member, at: number): string {
  const byLot = lot < ENDS.train ? 'train' : lot < ENDS.tuning ? 'tuning' : 'held_out';
  if (rule.by === 'listed') return listed ?? 'unassigned';
  if (rule.by === 'person') return byLot;
  // Whoever has no site may be of one that is held out, or of one that is not.
  if (rule.by === 'site' && site === undefined) return 'unassigned';
  if (rule.by === 'time' ? at >= Date.parse(rule.from) : isAmong(rule.sites, site)) return 'held_out';
  return byLot === 'tuning' ? byLot : 'train';
}

export function isIn(parts: readonly string[], rule: SplitRule, member: Member, at: number): boolean {
  const part = partOf(rule, member, at);
  return (
    parts.includes(part) || (part === 'held_out' && parts.includes(HALF_OF_HELD_OUT) && lotOf(member.id, 'half') < 0.5)
  );
}

export function wasFittedOn(exposures: readonly Exposure[], member: Member, at: number): boolean {
  return exposures.some(({ rule, weights }) => isIn(weights, rule, member, at));
}

/** It was fitted or calibrated on this. */
export function wasSeen(exposures: readonly Exposure[], member: Member, at: number): boolean {
  return exposures.some(({ rule, weights, calibration }) => isIn([...weights, ...calibration], rule, member, at));
}

/** Where the rule cuts off the charts that are learnt from. */
export const untilOf = (rule: SplitRule): number | undefined =>
  rule.by === 'time' ? Date.parse(rule.from) : undefined;

export function describeRule(rule: SplitRule): string {
  if (rule.by === 'time') return `by time, with predictions from ${rule.from.slice(0, 10)} on held out`;
  if (rule.by === 'site') return `by site, with ${rule.sites.join(', ')} held out`;
  return rule.by === 'listed' ? "by the input's own list" : "by a hash of each person's id";
}
