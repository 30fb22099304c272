import type { ValueSet } from '../../terminology/value-sets.js';
import type { Timeline, TimelineEvent, Visit } from '../../timeline/timeline.js';
import { DIAGNOSES, DRUGS, LABS } from './concepts.js';
import { type Change, estimatedGfr, ratio, rise, steepestCreatinineRise, wasOnDialysis } from './kidney.js';
import { highest, lowest, median, type Result, type Stay, stayOf } from './stay.js';

/** One input of the audit model. Its usual or unmeasured value is 0, and a clearly abnormal one is about 1. */
export interface StayFeature {
  readonly name: string;
  /** `age`, `sex`, or the token that it is about. */
  readonly subject: string;
  readonly value: number;
  readonly events: readonly TimelineEvent[];
}

/** 0 up to `low`, 1 from `high` on, and linear between. `low` may be the larger. */
function ramp(value: number, low: number, high: number): number {
  return Math.min(Math.max((value - low) / (high - low), 0), 1);
}

/** One feature for each step between neighbouring knots: a linear model makes a bounded curve of them. */
function curve(name: string, value: number | undefined, knots: readonly number[], events: Result[]): StayFeature[] {
  const subject = events[0]?.code ?? name;
  if (value === undefined) return [];
  return knots.slice(1).map((knot, i) => ({
    name: `${name} ${knots[i]} to ${knot}`,
    subject,
    value: ramp(value, knots[i]!, knot),
    events,
  }));
}

function resultCurve(name: string, result: Result | undefined, knots: readonly number[]): StayFeature[] {
  return result ? curve(name, result.value, knots, [result]) : [];
}

function changeCurve(
  name: string,
  change: Change | undefined,
  size: (change: Change) => number,
  knots: readonly number[],
): StayFeature[] {
  if (!change || change.from.value <= 0) return [];
  const events = [change.from, change.to].sort((a, b) => a.time - b.time);
  return curve(name, size(change), knots, events);
}

function presence(name: string, valueSet: ValueSet, candidates: readonly TimelineEvent[]): StayFeature[] {
  const events = candidates.filter(({ code }) => valueSet(code));
  const latest = events.at(-1);
  return latest ? [{ name, subject: latest.code, value: 1, events }] : [];
}

/** The stay's results, or else the last one before it. */
function current(stay: Stay, code: string): readonly Result[] {
  const { before, during } = stay.results(code);
  return during.length > 0 ? during : before.slice(-1);
}

function diabetesFeatures(stay: Stay): StayFeature[] {
  const glucose = stay.results(LABS.glucose).during;
  const drugs = [...stay.drugs.before, ...stay.drugs.during];
  return [
    ...resultCurve('HbA1c', highest(current(stay, LABS.hba1c)), [5.6, 6, 6.5, 7.5]),
    ...resultCurve('median glucose', median(glucose), [100, 130, 170, 250]),
    ...resultCurve('highest glucose', highest(glucose), [140, 300]),
    ...resultCurve('fasting glucose', highest(current(stay, LABS.fastingGlucose)), [110, 160]),
    ...resultCurve('body mass index', current(stay, LABS.bodyMassIndex).at(-1), [25, 40]),
    ...presence('drug only for diabetes', DRUGS.onlyForDiabetes, drugs),
    ...presence('drug often for diabetes', DRUGS.oftenForDiabetes, drugs),
    ...presence('basal insulin', DRUGS.basalInsulin, stay.drugs.during),
    // At home it means diabetes. In hospital it is often a sliding scale, so the two share no weight.
    ...presence(stay.inpatient ? 'ward insulin' : 'home insulin', DRUGS.shortActingInsulin, stay.drugs.during),
    ...presence('earlier diabetes', DIAGNOSES.diabetes, stay.earlierDiagnoses),
  ];
}

function kidneyFeatures(stay: Stay): StayFeature[] {
  const creatinine = current(stay, LABS.creatinine);
  const [best, peak] = [lowest(creatinine), highest(creatinine)];
  const baseline = median(stay.results(LABS.creatinine).before);
  const gfr = (name: string, result: Result | undefined): StayFeature[] =>
    result ? curve(name, estimatedGfr(result.value, stay.age, stay.sex), [90, 60, 45, 30, 15], [result]) : [];
  const acute = (from: Result | undefined): Change | undefined => from && peak && { from, to: peak };
  return [
    ...gfr('best eGFR', best),
    ...gfr('median eGFR', median(creatinine)),
    ...gfr('earlier eGFR', baseline),
    ...resultCurve('peak creatinine', peak, [1, 1.5, 2.5]),
    ...(wasOnDialysis(stay)
      ? []
      : [
          ...changeCurve('48-hour creatinine rise', steepestCreatinineRise(stay, 48, rise), rise, [0.1, 0.3, 0.8]),
          ...changeCurve('7-day creatinine ratio', steepestCreatinineRise(stay, 168, ratio), ratio, [1.2, 2]),
          ...changeCurve('creatinine range', acute(best), rise, [0.1, 0.4, 1]),
          ...changeCurve('peak over baseline creatinine', acute(baseline), ratio, [1.1, 1.5, 2.5]),
        ]),
    ...resultCurve('urine albumin', highest(current(stay, LABS.albuminCreatinineRatio)), [10, 30, 300, 1500]),
    ...resultCurve('highest urea nitrogen', highest(current(stay, LABS.ureaNitrogen)), [15, 30, 60]),
    ...resultCurve('highest potassium', highest(stay.results(LABS.potassium).during), [4.5, 6]),
    ...resultCurve('lowest bicarbonate', lowest(stay.results(LABS.bicarbonate).during), [23, 15]),
    ...resultCurve('median haemoglobin', median(stay.results(LABS.hemoglobin).during), [14, 9]),
    ...presence('drug for kidney disease', DRUGS.forKidneyDisease, stay.drugs.during),
    ...presence('loop diuretic', DRUGS.loopDiuretics, stay.drugs.during),
    ...presence('earlier CKD', DIAGNOSES.chronicKidneyDisease, stay.earlierDiagnoses),
    ...presence('earlier ESRD', DIAGNOSES.endStageRenalDisease, stay.earlierDiagnoses),
    ...presence('earlier AKI', DIAGNOSES.acuteKidneyInjury, stay.earlierDiagnoses),
    ...presence('earlier hypertension', DIAGNOSES.hypertension, stay.earlierDiagnoses),
    ...presence('earlier heart failure', DIAGNOSES.heartFailure, stay.earlierDiagnoses),
  ];
}

/**
 * The audit model's inputs for one visit, from what was known at `at`.
 *
 * A hospital stay has each feature twice. The plain copy is shared with outpatient visits, which are many; the
 * `stay:` copy learns only how stays differ.
 */
export function stayFeatures(timeline: Timeline, at: number, visit: Visit | undefined): StayFeature[] {
  const stay = stayOf(timeline, at, visit);
  const shared = [
    ...curve('age', stay.age, [30, 55, 85], []),
    { name: 'male', subject: 'sex', value: Number(stay.sex === 'male'), events: [] },
    ...diabetesFeatures(stay),
    ...kidneyFeatures(stay),
  ].filter(({ value }) => value !== 0);
  if (!stay.inpatient) return shared;
  return [
    ...shared,
    { name: 'stay:', subject: 'Visit/IP', value: 1, events: [] },
    ...shared.map((feature) => ({ ...feature, name: `stay:${feature.name}` })),
  ];
}
