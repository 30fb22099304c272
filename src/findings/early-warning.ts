import { type Condition, type Rule, topRisk, WARNING_PERCENTS, type WarningPercent } from '../bundle/warning.js';
import { type Attribute, kindsOf, sourcesOf, type TemporalFeature } from '../features/temporal/declared.js';
import type { Point } from '../features/temporal/series.js';
import type { Reading } from '../features/temporal/values.js';
import type { Model } from '../scoring/model.js';
import type { WarningModel } from '../scoring/warning/scorer.js';
import { groundsOf } from '../tasks/warning/cohort.js';
import { ageInYears, type Timeline } from '../timeline/timeline.js';
import { type Finding, hasWholeDiagnoses, type Report, strongestDrivers } from './finding.js';
import { limitsWithin, lookbackOf } from './lookback.js';

const DRIVERS_SHOWN = 3;

export interface WarningSettings {
  /** A patient is flagged who is among this share of the model's cohort. */
  readonly thresholds: { readonly topPercent: WarningPercent };
  readonly ruleLimit: number;
  /** Whether a rule may be shown before a clinician has approved it. */
  readonly unreviewedRules: boolean;
}

/** A rule's condition, as this patient meets it. */
export interface Met extends Omit<Condition, 'feature'> {
  readonly feature: TemporalFeature;
  readonly attribute: Attribute;
  readonly actual: number;
  readonly points: readonly Point[];
}

export interface Reason extends Pick<Rule, 'id' | 'confidence' | 'commonality'> {
  readonly conditions: readonly Met[];
  readonly interventions: readonly string[];
  readonly approved: boolean;
}

export interface Warning extends Finding {
  /** The smallest of the model's top shares that the patient is among. */
  readonly topPercent: WarningPercent;
  /** The best of the matching rules. `drivers` are there only when this is empty. */
  readonly reasons: readonly Reason[];
  readonly otherReasons: number;
  /** The model reads air or weather, and none is known for this patient. */
  readonly lacksEnvironment: boolean;
}

export interface WarningReport extends Report<Warning> {
  /** The patient was not flagged, and might have been on a whole chart. */
  readonly notAssessed: boolean;
}

/** What was not read could only add to a count, so "at least" still holds of it. Nothing else is sure. */
function isSure({ feature, is }: Met, { description }: WarningModel, { gaps }: Timeline): boolean {
  const kinds = sourcesOf(feature).flatMap((key) => kindsOf(description.attributes[key]!));
  if (!gaps.some(({ kind }) => kinds.some((read) => kind === undefined || kind === read))) return true;
  const rises = ['any', 'count', 'distinct', 'max'].includes(feature.measure);
  const falls = ['since', 'min'].includes(feature.measure);
  return !feature.minusPrevious && (is === 'atLeast' ? rises : falls);
}

function reasonsOf(model: Model, timeline: Timeline, reading: Reading, { unreviewedRules }: WarningSettings): Reason[] {
  const warning = model.warning!;
  const { rules, features, attributes } = warning.description;
  return rules.flatMap((rule) => {
    const { decision = 'unreviewed', interventions = rule.interventions } = model.reviews?.get(rule.id) ?? {};
    if (decision === 'dropped' || (decision === 'unreviewed' && !unreviewedRules) || !warning.matches(rule, reading))
      return [];
    const conditions = rule.conditions.map((condition): Met => {
      const index = warning.indexOf(condition.feature);
      const feature = features[index]!;
      return {
        ...condition,
        feature,
        attribute: attributes[feature.of]!,
        actual: reading.values[index]!,
        points: reading.pointsOf(index),
      };
    });
    if (!conditions.every((met) => isSure(met, warning, timeline))) return [];
    return { ...rule, conditions, interventions, approved: decision === 'approved' };
  });
}

/** Sure, common, short, actionable and approved rules come first. Each next one is worth less for what it repeats. */
function rank(reasons: readonly Reason[], limit: number): Reason[] {
  const left = new Set(reasons);
  const shown = new Set<string>();
  const ranked: Reason[] = [];
  function meritOf({ confidence, commonality, conditions, interventions, approved }: Reason): number {
    const fresh = conditions.filter(({ feature }) => !shown.has(feature.of)).length / conditions.length;
    const standing = (interventions.length > 0 ? 1.2 : 1) * (approved ? 1.2 : 1);
    return confidence * commonality ** 0.05 * 0.97 ** conditions.length * standing * (0.3 + 0.7 * fresh);
  }
  while (ranked.length < limit && left.size > 0) {
    const best = [...left].reduce((a, b) => (meritOf(b) > meritOf(a) ? b : a));
    left.delete(best);
    ranked.push(best);
    for (const { feature } of best.conditions) shown.add(feature.of);
  }
  return ranked;
}

/** A disease that the chart says is over, such as a child's outgrown asthma, is no ground for care management. */
function isOver({ description: { warning } }: WarningModel, timeline: Timeline, at: number): boolean {
  const events = groundsOf(warning, timeline, at).flatMap((grounds) => grounds.events);
  return events.length > 0 && events.every(({ resolved }) => resolved);
}

/** The warning of one model, if the patient is in its cohort and at high risk. */
export async function findWarning(
  model: Model,
  timeline: Timeline,
  at: number,
  settings: WarningSettings,
): Promise<WarningReport> {
  const warning = model.warning!;
  const { description } = warning;
  const patient = { age: ageInYears(timeline, at), sex: timeline.sex };
  const limitsWith = (outOfRange: Parameters<typeof limitsWithin>[4]): WarningReport['limits'] =>
    limitsWithin(lookbackOf(model), true, timeline, at, outOfRange);
  if (warning.cohortFault(timeline, at) || isOver(warning, timeline, at)) {
    return { findings: [], limits: limitsWith([]), model, patient, notAssessed: !hasWholeDiagnoses(timeline) };
  }

  const scores = warning.score(timeline, at);
  const { reading } = scores;
  const limits = limitsWith(scores.outOfRange);
  const probability = scores.probabilities[0]!;
  const topPercent = WARNING_PERCENTS.find((percent) => probability >= topRisk(description, percent));
  if (topPercent === undefined || topPercent > settings.thresholds.topPercent) {
    return { findings: [], limits, model, patient, notAssessed: limits.unread.length > 0 };
  }

  const all = reasonsOf(model, timeline, reading, settings);
  const reasons = rank(all, settings.ruleLimit);
  const outdoors = description.features.flatMap(({ of }, index) =>
    description.attributes[of]!.environment ? index : [],
  );
  const finding = {
    code: scores.codes[0]!,
    probability,
    topPercent,
    reasons,
    otherReasons: all.length - reasons.length,
    drivers: reasons.length > 0 ? [] : strongestDrivers(await scores.explain(0), DRIVERS_SHOWN),
    lacksEnvironment: outdoors.length > 0 && outdoors.every((index) => Number.isNaN(reading.values[index])),
  };
  return { findings: [finding], limits, model, patient, notAssessed: false };
}
