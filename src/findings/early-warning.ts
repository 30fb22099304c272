import { type Condition, type Rule, topRisk, WARNING_PERCENTS, type WarningPercent } from '../bundle/warning.js';
import { type Attribute, kindsOf, sourcesOf, type TemporalFeature } from '../features/temporal/declared.js';
import type { Point } from '../features/temporal/series.js';
import type { Reading } from '../features/temporal/values.js';
import type { Driver, Model } from '../scoring/model.js';
import type { WarningModel } from '../scoring/warning/scorer.js';
import { setOf } from '../tasks/codes.js';
import { cohortTests, groundsOf } from '../tasks/warning/cohort.js';
import { usesInLastYear } from '../tasks/warning/visits.js';
import { isOverBy } from '../timeline/hospital.js';
import { ageInYears, type Timeline } from '../timeline/timeline.js';
import { type Finding, hasWholeDiagnoses, type Limits, type Report, strongestDrivers } from './finding.js';
import { limitsWithin, lookbackOf } from './lookback.js';

const DRIVERS_SHOWN = 3;

export interface WarningSettings {
  /**
   * A patient is flagged who is among this share of the model's cohort, or who had this many of the outcome's visits in the
   * last year. Few training charts are like the second kind, and a model may rank them low for having little else.
   */
  readonly thresholds: { readonly topPercent: WarningPercent; readonly frequentUse: number | null };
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
  /** The smallest of the model's top shares that the patient is among. Missing when only frequent use flags them. */
  readonly topPercent?: WarningPercent;
  readonly usesInLastYear: number;
  /** The best of the matching rules. `drivers` are there only when this is empty. */
  readonly reasons: readonly Reason[];
  readonly otherReasons: number;
  readonly caveats: readonly string[];
  /** The same until the patient next uses the hospital, or the year turns. */
  readonly episode: string;
}

export interface WarningReport extends Report<Warning> {
  /** The patient was not flagged, and might have been on a whole chart. */
  readonly notAssessed: boolean;
}

/** What was not read could only add to a count, so "at least" still holds of it. Nothing else is sure. */
function isSure({ feature, is }: Met, { description }: WarningModel, { gaps }: Timeline): boolean {
  if (gaps.length === 0) return true;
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
        is: condition.is,
        value: condition.value,
        feature,
        attribute: attributes[feature.of]!,
        actual: reading.values[index]!,
        points: reading.pointsOf(index),
      };
    });
    if (!conditions.every((met) => isSure(met, warning, timeline))) return [];
    const { id, confidence, commonality } = rule;
    return { id, confidence, commonality, conditions, interventions, approved: decision === 'approved' };
  });
}

/** What a condition rests on. Two features of the same visits have the same. */
function evidenceOf({ feature, attribute, points }: Met): unknown[] {
  if (attribute.visits && points.length > 0) return points.map(({ visit }) => visit);
  return [feature.of];
}

/**
 * Sure, common, short, actionable and approved rules come first. Each next one is worth less for what it repeats, and
 * one that only repeats is left out.
 */
function rank(reasons: readonly Reason[], limit: number): Reason[] {
  const shown = new Set<unknown>();
  const ranked: Reason[] = [];
  const isFresh = (met: Met): boolean => !evidenceOf(met).some((evidence) => shown.has(evidence));
  function meritOf({ confidence, commonality, conditions, interventions, approved }: Reason): number {
    const standing = (interventions.length > 0 ? 1.2 : 1) * (approved ? 1.2 : 1);
    const freshness = conditions.filter(isFresh).length / conditions.length;
    return confidence * commonality ** 0.05 * 0.97 ** conditions.length * standing * (0.3 + 0.7 * freshness);
  }
  for (let left = reasons; ranked.length < limit && left.length > 0;) {
    const best = left.reduce((a, b) => (meritOf(b) > meritOf(a) ? b : a));
    ranked.push(best);
    for (const evidence of best.conditions.flatMap(evidenceOf)) shown.add(evidence);
    left = left.filter(({ conditions }) => conditions.some(isFresh));
  }
  return ranked;
}

/** Of the drivers that count visits, only the strongest: the others count the same ones. */
function withoutRepeats(drivers: readonly Driver[]): Driver[] {
  return drivers.filter((driver) => !driver.visits || driver === drivers.find(({ visits }) => visits));
}

/** Whether a part of the chart that was not read could put the patient in the cohort. */
function mayBeInCohort(
  { description: { warning }, environment }: WarningModel,
  timeline: Timeline,
  at: number,
  { unread }: Limits,
): boolean {
  const { person, site } = cohortTests(warning, environment);
  if (unread.length === 0 || ![...person, ...site].every(({ passes }) => passes(timeline, at))) return false;
  const hasSign = timeline.events.some(
    ({ code, known }) => known <= at && warning.cohort.anyOf.some(({ codes }) => setOf(codes)(code)),
  );
  return hasSign || !hasWholeDiagnoses(timeline);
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
  const limitsWith = (outOfRange: Limits['outOfRange']): Limits =>
    limitsWithin(lookbackOf(model), true, timeline, at, outOfRange);
  const isOutside = warning.cohortFault(timeline, at) !== undefined;
  if (isOutside || isOver(warning, timeline, at)) {
    const limits = limitsWith([]);
    return {
      findings: [],
      limits,
      model,
      patient,
      notAssessed: isOutside && mayBeInCohort(warning, timeline, at, limits),
    };
  }

  const scores = warning.score(timeline, at);
  const { reading } = scores;
  const limits = limitsWith(scores.outOfRange);
  const probability = scores.probabilities[0]!;
  const { thresholds } = settings;
  const topPercent = WARNING_PERCENTS.find(
    (percent) => percent <= thresholds.topPercent && probability >= topRisk(description, percent),
  );
  const uses = usesInLastYear(description.warning, timeline, at);
  if (topPercent === undefined && uses < (thresholds.frequentUse ?? Infinity)) {
    return { findings: [], limits, model, scores, patient, notAssessed: limits.unread.length > 0 };
  }

  const all = reasonsOf(model, timeline, reading, settings);
  const reasons = rank(all, settings.ruleLimit);
  const lastUse = timeline.visits.findLast((visit) => visit.code !== 'Visit/OP' && isOverBy(visit, at));
  const finding = {
    code: scores.codes[0]!,
    probability,
    topPercent,
    usesInLastYear: uses,
    reasons,
    otherReasons: all.length - reasons.length,
    drivers: reasons.length > 0 ? [] : strongestDrivers(withoutRepeats(await scores.explain(0)), DRIVERS_SHOWN),
    caveats: scores.caveats,
    episode: `${new Date(at).getUTCFullYear()} ${lastUse?.id ?? ''}`,
  };
  return { findings: [finding], limits, model, scores, patient, notAssessed: false };
}
