// The signs of diabetes, kidney disease, hypertension and heart failure. Their choice and knots are model-labelled.
// Bundles name them, so a sign's meaning never changes: add another.

import { utcDay } from '../../platform/time.js';
import type { ValueSet } from '../../terminology/value-sets.js';
import { DIAGNOSES, DRUGS, LABS } from './concepts.js';
import { type Change, estimatedGfr, ratio, rise, signsOfDialysis, steepestCreatinineRise } from './kidney.js';
import {
  among,
  anyOf,
  type Chart,
  type Choice,
  current,
  curve,
  during,
  earlier,
  first,
  flag,
  given,
  last,
  readingOf,
  type Sign,
  taken,
} from './signs.js';
import { currentResults, highest, lowest, median, type Result } from './stay.js';

const creatinine = (chart: Chart): readonly Result[] => currentResults(chart, LABS.creatinine);
const baseline = (chart: Chart): Result | undefined => median(chart.results(LABS.creatinine).before);
const ownCreatinine = (choose: Choice) => (chart: Chart) => choose(creatinine(chart));

function gfr(name: string, choose: (chart: Chart) => Result | undefined): Sign {
  return curve(name, [90, 60, 45, 30, 15], (chart) => {
    const result = choose(chart);
    return result && { value: estimatedGfr(result.value, chart.age, chart.sex), events: [result] };
  });
}

/** Dialysis makes creatinine swing, so with it no change counts. */
function change(size: (change: Change) => number, find: (chart: Chart) => Change | undefined): Sign['read'] {
  return (chart) => {
    const found = chart.dialysed ? undefined : find(chart);
    if (!found || found.from.value <= 0) return undefined;
    return { value: size(found), events: [found.from, found.to].sort((a, b) => a.time - b.time) };
  };
}

const toPeakFrom = (choose: (chart: Chart) => Result | undefined) => (chart: Chart) => {
  const [from, to] = [choose(chart), highest(creatinine(chart))];
  return from && to && { from, to };
};

export const riseIn48Hours = change(rise, (chart) => steepestCreatinineRise(chart, 48, rise));
export const ratioIn7Days = change(ratio, (chart) => steepestCreatinineRise(chart, 168, ratio));

function daysOf(has: ValueSet): Sign['read'] {
  return ({ drugs }) => {
    const events = among(has, drugs.during);
    return events.length > 0 ? { value: new Set(events.map(({ time }) => utcDay(time))).size, events } : undefined;
  };
}

const shortActingInsulin = given(DRUGS.shortActingInsulin);

const PERSON: readonly Sign[] = [
  curve('age', [30, 55, 85], ({ age }) => ({ value: age, subject: 'age', events: [] })),
  flag('male', ({ sex }) => ({ value: Number(sex === 'male'), subject: 'sex', events: [] })),
];

/** All that a bundle of format 1 can name. */
export const BASIC_SIGNS: readonly Sign[] = [
  ...PERSON,
  curve('HbA1c', [5.6, 6, 6.5, 7.5], current(highest, LABS.hba1c)),
  curve('median glucose', [100, 130, 170, 250], during(median, LABS.glucose)),
  curve('highest glucose', [140, 300], during(highest, LABS.glucose)),
  curve('fasting glucose', [110, 160], current(highest, LABS.fastingGlucose)),
  curve('body mass index', [25, 40], current(last, LABS.bodyMassIndex)),
  flag('drug only for diabetes', taken(DRUGS.onlyForDiabetes)),
  flag('drug often for diabetes', taken(DRUGS.oftenForDiabetes)),
  flag('basal insulin', given(DRUGS.basalInsulin)),
  // At home it means diabetes. In hospital it is often a sliding scale, so the two share no weight.
  flag('ward insulin', (chart) => (chart.inpatient ? shortActingInsulin(chart) : undefined)),
  flag('home insulin', (chart) => (chart.inpatient ? undefined : shortActingInsulin(chart))),
  flag('earlier diabetes', earlier(DIAGNOSES.diabetes)),
  gfr('best eGFR', ownCreatinine(lowest)),
  gfr('median eGFR', ownCreatinine(median)),
  gfr('earlier eGFR', baseline),
  curve('peak creatinine', [1, 1.5, 2.5], current(highest, LABS.creatinine)),
  curve('48-hour creatinine rise', [0.1, 0.3, 0.8], riseIn48Hours),
  curve('7-day creatinine ratio', [1.2, 2], ratioIn7Days),
  curve('creatinine range', [0.1, 0.4, 1], change(rise, toPeakFrom(ownCreatinine(lowest)))),
  curve('peak over baseline creatinine', [1.1, 1.5, 2.5], change(ratio, toPeakFrom(baseline))),
  curve('urine albumin', [10, 30, 300, 1500], current(highest, LABS.albuminCreatinineRatio)),
  curve('highest urea nitrogen', [15, 30, 60], current(highest, LABS.ureaNitrogen)),
  curve('highest potassium', [4.5, 6], during(highest, LABS.potassium)),
  curve('lowest bicarbonate', [23, 15], during(lowest, LABS.bicarbonate)),
  curve('median haemoglobin', [14, 9], during(median, LABS.hemoglobin)),
  flag('drug for kidney disease', given(DRUGS.forKidneyDisease)),
  flag('loop diuretic', given(DRUGS.loopDiuretics)),
  flag('earlier CKD', earlier(DIAGNOSES.chronicKidneyDisease)),
  flag('earlier ESRD', earlier(DIAGNOSES.endStageRenalDisease)),
  flag('earlier AKI', earlier(DIAGNOSES.acuteKidneyInjury)),
  flag('earlier hypertension', earlier(DIAGNOSES.hypertension)),
  flag('earlier heart failure', earlier(DIAGNOSES.heartFailure)),
];

const ANTIHYPERTENSIVES = [
  DRUGS.reninAngiotensinBlockers,
  DRUGS.dihydropyridines,
  DRUGS.rateLimitingCalciumBlockers,
  DRUGS.betaBlockers,
  DRUGS.thiazides,
  DRUGS.otherAntihypertensives,
];
const anyAntihypertensive = taken((code) => ANTIHYPERTENSIVES.some((has) => has(code)));
const MIN_GASES_IN_CRITICAL_CARE = 3;
/** What is ordered to find the cause of an injury. */
const URINE_CHEMISTRY = [LABS.urineSodium, LABS.urineUreaNitrogen, LABS.urineCreatinine];
const ofTheVisit = ({ inpatient }: Chart): string => (inpatient ? 'Visit/IP' : 'Visit/OP');

export const CLINICAL_SIGNS: readonly Sign[] = [
  ...BASIC_SIGNS,
  // A history without the disease speaks against it, and so does a drug list without its drugs. No record does not.
  flag('any history', (chart) => ({
    value: Math.sign(chart.earlierDiagnoses.length),
    subject: ofTheVisit(chart),
    events: [],
  })),
  flag('no drug on record', (chart) => ({
    value: Number(chart.drugs.during.length === 0),
    subject: ofTheVisit(chart),
    events: [],
  })),
  curve('distinct drugs', [0, 2, 5, 12], (chart) => ({
    value: new Set(chart.drugs.during.map(({ code }) => code)).size,
    subject: ofTheVisit(chart),
    events: [],
  })),

  curve('first glucose', [110, 180, 300], during(first, LABS.glucose)),
  curve('last glucose', [110, 200], during(last, LABS.glucose)),
  curve('earlier glucose', [110, 180], (chart) => readingOf(median(chart.results(LABS.glucose).before))),
  curve('urine glucose', [0, 300], during(highest, LABS.urineGlucose)),
  curve('days with insulin orders', [1, 4], daysOf(DRUGS.shortActingInsulin)),
  // Critical illness raises glucose, and brings insulin by protocol.
  flag('critical care', (chart) => {
    const gases = chart.results(LABS.oxygenPressure).during;
    return anyOf(gases.length >= MIN_GASES_IN_CRITICAL_CARE ? gases : among(DRUGS.forCriticalCare, chart.drugs.during));
  }),
  flag('steroid', given(DRUGS.steroids)),

  gfr('last eGFR', ownCreatinine(last)),
  curve('lowest creatinine', [0.8, 1.2, 2], current(lowest, LABS.creatinine)),
  curve('first creatinine', [1, 1.5, 2.5], current(first, LABS.creatinine)),
  curve('peak over lowest creatinine', [1.15, 1.5, 2.5], change(ratio, toPeakFrom(ownCreatinine(lowest)))),
  curve('lowest urea nitrogen', [12, 25, 45], current(lowest, LABS.ureaNitrogen)),
  curve('highest phosphate', [4, 6.5], during(highest, LABS.phosphate)),
  curve('uric acid', [5, 9], current(last, LABS.uricAcid)),
  curve('parathyroid hormone', [65, 200], current(highest, LABS.parathyroidHormone)),
  flag('urine chemistry', (chart) => anyOf(URINE_CHEMISTRY.flatMap((test) => chart.results(test).during))),
  flag('on dialysis', (chart) => {
    if (!chart.dialysed) return undefined;
    const events = [...signsOfDialysis(chart), ...among(DIAGNOSES.endStageRenalDisease, chart.earlierDiagnoses)];
    return anyOf(events.length > 0 ? events.slice(0, 1) : chart.procedures.before.slice(-1));
  }),
  flag('urate-lowering drug', taken(DRUGS.urateLowering)),

  curve('systolic pressure', [110, 130, 150, 180], current(median, LABS.systolicPressure)),
  curve('diastolic pressure', [75, 100], current(median, LABS.diastolicPressure)),
  curve('BNP', [100, 400, 1200], current(highest, LABS.bnp)),
  curve('NT-proBNP', [300, 1800, 8000], current(highest, LABS.ntProBnp)),
  curve('ejection fraction', [55, 40, 25], current(lowest, LABS.ejectionFraction)),
  curve('red cell width', [12.5, 16], current(median, LABS.redCellWidth)),
  flag('any antihypertensive', anyAntihypertensive),
  flag('renin-angiotensin blocker', taken(DRUGS.reninAngiotensinBlockers)),
  flag('dihydropyridine', taken(DRUGS.dihydropyridines)),
  flag('rate-limiting calcium blocker', taken(DRUGS.rateLimitingCalciumBlockers)),
  flag('beta blocker', taken(DRUGS.betaBlockers)),
  flag('carvedilol or bisoprolol', taken(DRUGS.betaBlockersForHeartFailure)),
  flag('thiazide', taken(DRUGS.thiazides)),
  flag('other antihypertensive', taken(DRUGS.otherAntihypertensives)),
  flag('aldosterone blocker', taken(DRUGS.aldosteroneBlockers)),
  flag('drug for heart failure', taken(DRUGS.forHeartFailure)),
  curve('days with loop diuretic orders', [1, 4], daysOf(DRUGS.loopDiuretics)),
  flag('nitrate', taken(DRUGS.nitrates)),
  flag('statin', taken(DRUGS.statins)),
  flag('P2Y12 inhibitor', taken(DRUGS.p2y12Inhibitors)),
  flag('drug for atrial fibrillation', taken(DRUGS.forAtrialFibrillation)),
  flag('drug for liver failure', taken(DRUGS.forLiverFailure)),
];

export const CLINICAL_FEATURE_NAMES: readonly string[] = CLINICAL_SIGNS.flatMap(({ names }) => names);
