import { TOP_PERCENTS, usualRiskAt } from '../bundle/onset.js';
import { withoutHospitalDrugs } from '../features/onset/home-drugs.js';
import type { Driver, Model } from '../scoring/model.js';
import { kindOf } from '../tasks/codes.js';
import type { Outcome } from '../tasks/onset/definition.js';
import { groundsFor, isExplained, meets, onsetOf, personFault } from '../tasks/onset/rules.js';
import { ageInYears, type Timeline } from '../timeline/timeline.js';
import { type Indicator, support } from './audit/indicator.js';
import { type Finding, hasWholeDiagnoses, type Report, strongestDrivers } from './finding.js';
import { limitsWithin, lookbackOf } from './lookback.js';

const DRIVERS_SHOWN = 3;

export interface OnsetRiskSettings {
  /** High risk is both: among this share of the model's adults, and this many times the usual risk at that age. */
  readonly thresholds: { readonly topPercent: (typeof TOP_PERCENTS)[number]; readonly timesUsual: number };
  readonly cardLimit: number;
}

export interface HighRisk extends Finding {
  readonly name: string;
  readonly horizonDays: number;
  readonly gapDays: number;
  readonly advice?: string;
  readonly usualRisk: number;
  /** The major risk factors that the model cannot see. */
  readonly unseen: readonly string[];
}

/** A disease that drugs or results point to, and that nobody has diagnosed. It has no probability. */
export interface Undiagnosed {
  readonly code: string;
  readonly name: string;
  readonly indicators: readonly Indicator[];
}

export interface OnsetReport extends Report<HighRisk> {
  readonly undiagnosed: readonly Undiagnosed[];
  /** The diseases whose risk is below the thresholds, with no drivers. */
  readonly lower: readonly HighRisk[];
  /** The diseases that were not raised and that a whole chart might have shown. */
  readonly notAssessed: readonly string[];
}

/**
 * The exclusions that apply, and as indicators those of them that point to the disease itself. A drug given in hospital
 * is no indicator. It still excludes, since training leaves such people out.
 */
function screen(outcome: Outcome, timeline: Timeline, at: number): { excluded: boolean; indicators: Indicator[] } {
  const applying = outcome.exclusions
    .map((exclusion) => ({ exclusion, grounds: groundsFor(exclusion, timeline, at) }))
    .filter(({ grounds }) => grounds.length > 0);
  // Another form of the disease, such as type 1 diabetes, explains all of its signs.
  const diagnosedOtherwise = applying.some(({ exclusion }) => exclusion.explainsSigns);
  const indicators = applying
    .filter(
      ({ exclusion }) => !diagnosedOtherwise && exclusion.suggestsDisease && !isExplained(exclusion, timeline, at),
    )
    .flatMap(({ exclusion, grounds }) => support(exclusion.name, withoutHospitalDrugs(grounds, timeline.visits)));
  return { excluded: applying.length > 0, indicators };
}

/** A card that cites a risk factor cannot also say that the model is blind to it. */
function isAmong(drivers: readonly Driver[], { riskFactors }: Outcome, factor: string): boolean {
  const codes = riskFactors.find(({ name }) => name === factor)?.codes ?? [];
  return drivers.some(({ subject }) => codes.includes(subject));
}

/** The diseases of one onset model that this patient is at high risk of, or may have already. */
export async function findOnsetRisks(
  model: Model,
  timeline: Timeline,
  at: number,
  { thresholds }: OnsetRiskSettings,
): Promise<OnsetReport> {
  const { onset: definition, labels, inputs } = model.onset!;
  const scores = await model.score(timeline, { at });
  const limits = limitsWithin(lookbackOf(model), inputs.admissionDays > 0, timeline, at, scores.outOfRange);
  const patient = { age: ageInYears(timeline, at), sex: timeline.sex };
  const report = {
    findings: [] as HighRisk[],
    lower: [] as HighRisk[],
    undiagnosed: [] as Undiagnosed[],
    notAssessed: [] as string[],
  };
  const whole = limits.unread.length === 0;
  // History that could not be read or mapped is not too little history.
  const person =
    whole && limits.unmapped.length === 0 ? definition : { ...definition, minimumHistory: { events: 0, days: 0 } };
  if (personFault(person, timeline, at)) return { limits, model, patient, ...report };

  const diagnosesAreWhole = hasWholeDiagnoses(timeline);
  const unmet = definition.requires.filter((criterion) => !meets(criterion, timeline, at));
  // A requirement may be met in a part of the chart that could not be read.
  const wasRead = (token: string): boolean => (kindOf(token) === 'diagnosis' ? diagnosesAreWhole : whole);
  if (unmet.some(({ codes }) => codes.every(wasRead))) return { limits, model, patient, ...report };

  for (const [index, outcome] of Object.values(definition.outcomes).entries()) {
    const label = labels[index]!;
    const { code } = label;
    const { name } = outcome;
    if (!outcome.card || onsetOf(outcome, timeline) <= at) continue;
    const { excluded, indicators } = screen(outcome, timeline, at);
    const lostResult = limits.unmapped.some((lost) =>
      outcome.exclusions.some(({ codes }) => codes.includes(lost.code ?? '')),
    );
    const probability = scores.probabilities[index]!;
    const usualRisk = usualRiskAt(label, patient.age!);
    const least = Math.max(
      label.topRisks[TOP_PERCENTS.indexOf(thresholds.topPercent)]!,
      thresholds.timesUsual * usualRisk,
    );
    const riskWith = (drivers: readonly Driver[]): HighRisk => ({
      code,
      name,
      probability,
      drivers,
      usualRisk,
      horizonDays: definition.horizonDays,
      gapDays: definition.gapDays,
      advice: outcome.advice,
      unseen: label.unseen.filter((factor) => !isAmong(drivers, outcome, factor)),
    });

    if (!diagnosesAreWhole || unmet.length > 0) report.notAssessed.push(name);
    else if (indicators.length > 0) report.undiagnosed.push({ code, name, indicators });
    else if (excluded) continue;
    else if (probability >= least) {
      // The card compares with people of the same age, so age is not what sets this patient apart.
      const others = (await scores.explain(index)).filter(({ subject }) => subject !== 'age');
      report.findings.push(riskWith(strongestDrivers(others, DRIVERS_SHOWN)));
    } else if (!whole || lostResult) report.notAssessed.push(name);
    else report.lower.push(riskWith([]));
  }
  return { limits, model, scores, patient, ...report };
}
