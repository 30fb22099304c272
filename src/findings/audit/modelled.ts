// Findings about the labels that a model reads the chart for, in both directions.

import { highest, lowest, type Stay } from '../../features/stay/stay.js';
import type { AuditLabelInfo, Driver, Model, Scores } from '../../scoring/model.js';
import { valueSetOf } from '../../terminology/value-sets.js';
import { compareEvents } from '../../timeline/timeline.js';
import { isCalibrated, strongestDrivers } from '../finding.js';
import { type Condition, isSettled, lostResult, mayBeStated, MODELLED } from './conditions.js';
import { type AuditedVisit, missingKey, PRIORITIES, unsupportedKey, type Verdicts } from './finding.js';
import { type Indicator, support } from './indicator.js';

const DRIVERS_SHOWN = 3;

export interface Thresholds {
  /** The least probability at which a condition is raised when a published criterion is met. */
  readonly withCriterion: number;
  /** The same on other indicators alone. By default it is the model's own, which was set for a stated precision. */
  readonly withIndicator?: number | null;
}

/** The model beside the coder on one condition. */
export interface Comparison {
  readonly condition: Condition;
  readonly probability: number;
  readonly coded: boolean;
  readonly opinion: 'present' | 'absent' | 'unsure';
}

export interface ModelledCondition extends Condition {
  readonly label: number;
  readonly info: AuditLabelInfo;
  /** The audit has no criteria for it, so what raised its score stands in for them. */
  readonly isSiteOwn: boolean;
}

const known = new WeakMap<Model, ModelledCondition[]>();

export function modelledConditions(model: Model): ModelledCondition[] {
  if (!known.has(model)) {
    const conditions = model.audit!.flatMap((info, label): ModelledCondition[] => {
      if (info.reads !== 'chart') return [];
      const { code, name } = info;
      const builtIn = MODELLED.find((condition) => condition.code === code);
      const choices = [name.charAt(0).toUpperCase() + name.slice(1)];
      const condition = builtIn ?? {
        code,
        name,
        rule: 'model',
        settledBy: [],
        indicators: () => [],
        choices,
        tests: [],
      };
      return [
        { ...condition, settledBy: [...condition.settledBy, valueSetOf(info.codes)], label, info, isSiteOwn: !builtIn },
      ];
    });
    known.set(model, conditions);
  }
  return known.get(model)!;
}

export async function modelledVerdicts(
  audited: AuditedVisit,
  model: Model,
  scores: Scores,
  settings: Thresholds,
): Promise<Verdicts & { comparisons: Comparison[] }> {
  const { stay, coding, limits } = audited;
  const result: Verdicts & { comparisons: Comparison[] } = { findings: [], notAssessed: [], comparisons: [] };
  for (const condition of modelledConditions(model)) {
    const { label, info, code, name, rule, choices } = condition;
    const probability = scores.probabilities[label]!;
    const own = info.thresholds[stay.inpatient ? 1 : 0];
    const missing = settings.withIndicator ?? own.missing ?? Infinity;
    const isLost = (): boolean =>
      limits.unread.length > 0 || lostResult(condition, stay, limits.unmapped) || condition.cannotTell?.(stay) === true;
    const isUnlikely = probability <= (own.unsupported ?? -Infinity);
    const isAssessable = (): boolean => isCalibrated(limits) && !isLost() && scores.isAssessable?.(label) === true;
    const hasLabel = valueSetFor(info);
    const coded = coding.coded?.find((event) => hasLabel(event.code));
    // With too little data the model has no opinion, and a reviewer would have nothing to judge.
    if (coding.coded && (probability >= missing || scores.isAssessable?.(label))) {
      const opinion = probability >= missing ? 'present' : isUnlikely && isAssessable() ? 'absent' : 'unsure';
      result.comparisons.push({ condition, probability, coded: coded !== undefined, opinion });
    }

    if (!isSettled(condition, coding.all)) {
      const key = missingKey(code);
      const mayBeRaised = !condition.isSiteOwn || probability >= missing;
      const explained = condition.isSiteOwn && mayBeRaised ? await scores.explain(label) : undefined;
      const indicators = explained ? driverIndicators(explained, audited) : condition.indicators(stay);
      const threshold = indicators.some(({ criterion }) => criterion)
        ? Math.min(settings.withCriterion, missing)
        : missing;
      const isExplained =
        coding.all.some((event) => condition.drugsExplainedBy?.(event.code)) &&
        indicators.every(({ events }) => events[0]!.kind === 'drug');
      const isRaised =
        !isExplained &&
        bearsOn(audited, indicators) &&
        (probability >= threshold || indicators.some(({ decisive }) => decisive));
      if (isRaised && !mayBeStated(condition, limits.unmapped)) {
        const drivers = strongestDrivers(explained ?? (await scores.explain(label)), DRIVERS_SHOWN);
        const priority = PRIORITIES.modelled + (1 - PRIORITIES.modelled) * probability;
        result.findings.push({
          kind: 'undocumented',
          key,
          rule,
          code,
          name,
          choices,
          indicators: [...indicators, ...(condition.caveats?.(stay, coding.all) ?? [])],
          probability,
          drivers,
          priority,
        });
      } else if (isRaised || isLost()) {
        result.notAssessed.push({ key, name, isLost: isRaised || condition.testNames !== undefined });
      }
    } else if (coded && isUnlikely && condition.indicators(stay).length === 0 && !condition.hasHint?.(stay)) {
      const key = unsupportedKey(code);
      const indicators = isAssessable() ? resultRanges(testsOf(condition, await scores.explain(label)), stay) : [];
      const about = { key, rule, code, name, probability, indicators, priority: PRIORITIES.unsupported };
      if (indicators.length > 0) result.findings.push({ kind: 'unsupported', ...about, choices: [] });
      else result.notAssessed.push({ key, name: `the support for ${name}`, isLost: false });
    }
  }
  return result;
}

const sets = new WeakMap<AuditLabelInfo, ReturnType<typeof valueSetOf>>();

function valueSetFor(info: AuditLabelInfo): ReturnType<typeof valueSetOf> {
  if (!sets.has(info)) sets.set(info, valueSetOf(info.codes));
  return sets.get(info)!;
}

/** A chronic disease bears on any stay, but on an office visit only if it was tested or treated there (Guidelines IV.J). */
function bearsOn({ stay, isDuring }: AuditedVisit, indicators: readonly Indicator[]): boolean {
  return indicators.some(
    ({ events }) => stay.inpatient || events.some((event) => event.kind !== 'diagnosis' && isDuring(event)),
  );
}

/** The visit's own results and drugs among what raised the score. */
function driverIndicators(drivers: readonly Driver[], { isDuring }: AuditedVisit): Indicator[] {
  return strongestDrivers(drivers, DRIVERS_SHOWN).flatMap(({ events }) => {
    const own = events.filter((event) => event.kind !== 'diagnosis' && isDuring(event));
    return support(own[0]?.kind === 'measurement' ? 'Results' : 'Treatment', own);
  });
}

/** The tests that could have shown it: the criteria's, or else those that lowered its score the most. */
function testsOf({ tests }: Condition, drivers: readonly Driver[]): readonly string[] {
  const lowering = drivers.filter(({ contribution, subject }) => contribution < 0 && subject.startsWith('LOINC/'));
  return tests.length > 0 ? tests : lowering.slice(-DRIVERS_SHOWN).map(({ subject }) => subject);
}

/** Each test's lowest and highest result in the visit, with no word on what they mean. */
export function resultRanges(tests: readonly string[], stay: Stay): Indicator[] {
  return tests.flatMap((code) => {
    const { during } = stay.results(code);
    const ends = [...new Set([lowest(during), highest(during)])].filter((result) => result !== undefined);
    const statement =
      during.length === 1
        ? 'The only result'
        : `${ends.length === 1 ? 'The value of all' : 'The lowest and highest of'} ${during.length} results`;
    return support(statement, ends.sort(compareEvents));
  });
}
