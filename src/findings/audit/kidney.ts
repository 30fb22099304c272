import { DIAGNOSES, DRUGS, isDialysis, LABS } from '../../features/stay/concepts.js';
import {
  type Change,
  estimatedGfr,
  isOnDialysis,
  ratio,
  rise,
  steepestCreatinineRise,
} from '../../features/stay/kidney.js';
import { highest, lowest, median, type Result, type Stay } from '../../features/stay/stay.js';
import { DAY_MS, utcDay, YEAR_MS } from '../../platform/time.js';
import { isAtLeast, type TimelineEvent } from '../../timeline/timeline.js';
import { criterion, earlierDiagnosis, type Indicator, isBelow, lastOfEach, support } from './indicator.js';
import { THRESHOLDS } from './thresholds.js';

/** In binary, 1.2 − 0.9 falls just short of 0.3. */
const ROUNDING = 1e-6;
const CHRONIC_DAYS = 90;
/** KDIGO's acute kidney injury lasts up to a week. */
const INJURY_MS = 7 * DAY_MS;

const ends = (change: Change | undefined, holds: (change: Change) => boolean): Result[] =>
  change && holds(change) ? [change.from, change.to] : [];
const upByHalf = (change: Change): boolean => ratio(change) >= 1.5 - ROUNDING;
const upByThreeTenths = (change: Change): boolean => rise(change) >= 0.3 - ROUNDING;

const fromBaseline = (indicator: Indicator): Indicator => ({ ...indicator, firstAbnormal: indicator.events.at(-1) });

/** KDIGO's creatinine criteria. Dialysis makes creatinine swing, so nothing after a session counts. */
export function acuteKidneyInjuryIndicators(stay: Stay): Indicator[] {
  if (isOnDialysis(stay)) return [];
  const until = stay.procedures.during.find(({ code }) => isDialysis(code))?.time ?? Infinity;
  const quick = ends(steepestCreatinineRise(stay, 48, rise, until), upByThreeTenths);
  const steep = ends(steepestCreatinineRise(stay, 7 * 24, ratio, until), upByHalf);
  const [byRise, byRatio] = ['by 0.3 mg/dL or more within 48 hours', 'to 1.5 times or more within 7 days'];
  // A doubling from 0.3 to 0.6 mg/dL is within the test's noise, and is left to the model.
  const isStage2 = ([from, to]: Result[]): boolean =>
    from !== undefined && to!.value >= Math.max(2 * from.value, 1) - ROUNDING;
  const rose = (how: string, results: Result[]): Indicator[] =>
    criterion(`Creatinine rose ${how} (KDIGO)`, results, isStage2(results)).map(fromBaseline);
  if (quick.length > 0 && quick.every((result, i) => result === steep[i]))
    return rose(`${byRise}, and ${byRatio}`, quick);
  if (quick.length > 0 || steep.length > 0) return [...rose(byRise, quick), ...rose(byRatio, steep)];

  // An injury that began before admission shows only against an older baseline, or as it heals.
  const { before, during } = stay.results(LABS.creatinine);
  const to = highest(during.filter(({ time }) => time <= until));
  if (!to) return [];
  const above = (from: Result | undefined): Result[] =>
    ends(from && { from, to }, (change) => upByHalf(change) && upByThreeTenths(change));
  const usual = highest(before);
  const isDoubled = usual !== undefined && isStage2([usual, to]);
  const nadir = lowest(during.filter(({ time }) => time >= to.time && time <= until));
  return [
    ...(isDoubled
      ? criterion(
          "Creatinine at twice the past year's highest or more (KDIGO, with that as the baseline)",
          [usual, to],
          true,
        )
      : support("Creatinine at 1.5 times the past year's median or more", above(median(before)))
    ).map(fromBaseline),
    ...support(
      nadir?.time === to.time
        ? 'Creatinine differs 1.5-fold, in results whose order is unknown'
        : 'Creatinine fell by a third or more from its peak',
      above(nadir).reverse(),
    ),
  ];
}

/** The unbroken run of abnormal results that ends the series. */
function lastRun(series: readonly Result[], isAbnormal: (result: Result) => boolean): Result[] {
  return series.slice(series.findLastIndex((result) => !isAbnormal(result)) + 1);
}

/** The first and last of that run, if it spans three months. */
function persistent(series: readonly Result[], isAbnormal: (result: Result) => boolean): Result[] {
  const run = lastRun(series, isAbnormal);
  const [first, last] = [run[0], run.at(-1)];
  return first && last && last.time - first.time >= CHRONIC_DAYS * DAY_MS ? [first, last] : [];
}

const allResults = (stay: Stay, code: string): Result[] => [...stay.results(code).before, ...stay.results(code).during];

const isOfVisit = ({ time }: Result, stay: Stay): boolean => time >= stay.start - DAY_MS;

/**
 * Laboratories report eGFR by several equations, so ours from the same day's creatinine comes first. A low one that was
 * taken in an earlier acute injury says nothing of chronic disease, and is left out.
 */
function gfrSeries(stay: Stay): Result[] {
  const dayOf = ({ time }: Result): number => utcDay(time);
  const computed = allResults(stay, LABS.creatinine).flatMap((result) => {
    const age = stay.age === undefined ? undefined : stay.age - (stay.start - result.time) / YEAR_MS;
    const value = estimatedGfr(result.value, age, stay.sex);
    return value === undefined ? [] : [{ ...result, code: LABS.egfr, value: Math.round(value), comparator: undefined }];
  });
  const days = new Set(computed.map(dayOf));
  const reported = allResults(stay, LABS.egfr).filter((result) => !days.has(dayOf(result)));
  const injuries = stay.earlierDiagnoses.filter(
    ({ code, time, undated }) =>
      DIAGNOSES.acuteKidneyInjury(code) && !undated && stay.start - time <= YEAR_MS + INJURY_MS,
  );
  const isOfInjury = (result: Result): boolean =>
    !isOfVisit(result, stay) &&
    isBelow(result, THRESHOLDS.gfr.value) &&
    injuries.some(
      ({ visit, time }) => (visit !== undefined && visit === result.visit) || Math.abs(result.time - time) <= INJURY_MS,
    );
  return [...computed, ...reported].filter((result) => !isOfInjury(result)).sort((a, b) => a.time - b.time);
}

/** What shows that the visit's eGFR is no steady state: an acute injury among its `diagnoses`, or the creatinine of one. */
export function acuteChangeIndicators(stay: Stay, diagnoses: readonly TimelineEvent[]): Indicator[] {
  const caveat = "This visit's eGFR may not be the baseline";
  const [change] = acuteKidneyInjuryIndicators(stay);
  return [
    ...support(`${caveat}. Also recorded`, lastOfEach(DIAGNOSES.acuteKidneyInjury, diagnoses).slice(-1)),
    ...(change ? [{ ...change, criterion: false, decisive: false, statement: `${caveat}. ${change.statement}` }] : []),
  ];
}

/** What a provider needs to stage a disease that they have stated: the usual eGFR before the visit, and the best in it. */
export function stagingIndicators(stay: Stay, isAcute: boolean): Indicator[] {
  const series = gfrSeries(stay).filter(({ comparator }) => !comparator);
  const isDuring = (result: Result): boolean => isOfVisit(result, stay);
  const [earlier, own] = [median(series.filter((result) => !isDuring(result))), highest(series.filter(isDuring))];
  const caveat = isAcute ? ', which gives no stage while kidney function is changing' : '';
  return [
    ...support("The past year's median eGFR (CKD-EPI 2021 where creatinine is known)", earlier ? [earlier] : []),
    ...support(`This visit's highest eGFR${caveat} (CKD-EPI 2021 where creatinine is known)`, own ? [own] : []),
  ];
}

/** KDIGO's three-month criteria, and an earlier diagnosis. What one stay shows meets no criterion, and only supports. */
export function chronicKidneyDiseaseIndicators(stay: Stay): Indicator[] {
  const gfr = gfrSeries(stay);
  const isLow = (result: Result): boolean => isBelow(result, THRESHOLDS.gfr.value);
  const diagnosed = (code: string): boolean =>
    DIAGNOSES.chronicKidneyDisease(code) || DIAGNOSES.endStageRenalDisease(code);

  const lowGfr = persistent(gfr, isLow);
  const albuminuria = persistent(allResults(stay, LABS.albuminCreatinineRatio), (result) =>
    isAtLeast(result, THRESHOLDS.albuminuria.value),
  );

  const own = gfr.filter((result) => isOfVisit(result, stay));
  const lowRun = lastRun(gfr, isLow);
  const isLowThroughout = stay.inpatient && own.length > 0 && lowRun.length >= Math.max(2, own.length);

  // Stage G3b or A3 at both ends is decisive.
  return [
    ...criterion(
      'eGFR under 60 for three months or more (KDIGO; CKD-EPI 2021 where creatinine is known)',
      lowGfr,
      lowGfr.every(({ value }) => value < 45),
    ),
    ...criterion(
      'Urine albumin/creatinine of 30 mg/g or more for three months or more (KDIGO)',
      albuminuria,
      albuminuria.every((result) => isAtLeast(result, 300)),
    ),
    ...support(
      'eGFR under 60 throughout this stay, though not yet for three months (CKD-EPI 2021 where creatinine is known)',
      isLowThroughout && lowGfr.length === 0 ? [lowRun[0]!, lowRun.at(-1)!] : [],
    ),
    ...support('Drugs for kidney failure', lastOfEach(DRUGS.forKidneyDisease, stay.drugs.during)),
    ...earlierDiagnosis(diagnosed, stay),
  ];
}

/** Whether there is a raised creatinine and, for want of an adult's age and sex, no eGFR to judge it by. */
export function lacksGfr(stay: Stay): boolean {
  const peak = highest(stay.results(LABS.creatinine).during)?.value ?? 0;
  return (
    peak >= 1.2 && estimatedGfr(peak, stay.age, stay.sex) === undefined && stay.results(LABS.egfr).during.length === 0
  );
}
