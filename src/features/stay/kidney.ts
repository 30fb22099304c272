import { DAY_MS, HOUR_MS } from '../../platform/time.js';
import type { ValueSet } from '../../terminology/value-sets.js';
import type { Sex, TimelineEvent } from '../../timeline/timeline.js';
import { DIAGNOSES, DRUGS, isDialysis, LABS } from './concepts.js';
import type { Result, Stay } from './stay.js';

/** CKD-EPI 2021, in mL/min/1.73 m², from creatinine in mg/dL. It holds only for adults of known sex. */
export function estimatedGfr(creatinine: number, age: number | undefined, sex: Sex | undefined): number | undefined {
  if (age === undefined || age < 18 || sex === undefined || creatinine <= 0) return undefined;
  const [kappa, alpha, factor] = sex === 'female' ? [0.7, -0.241, 1.012] : [0.9, -0.302, 1];
  const ratio = creatinine / kappa;
  return 142 * Math.min(ratio, 1) ** alpha * Math.max(ratio, 1) ** -1.2 * 0.9938 ** age * factor;
}

export interface Change {
  readonly from: Result;
  readonly to: Result;
}

export const rise = ({ from, to }: Change): number => to.value - from.value;
export const ratio = ({ from, to }: Change): number => to.value / from.value;

/** The largest change by `size` that ends in the stay, from the lowest creatinine of the `hours` before. */
export function steepestCreatinineRise(
  stay: Stay,
  hours: number,
  size: (change: Change) => number,
  until = Infinity,
): Change | undefined {
  const { before, during } = stay.results(LABS.creatinine);
  const own = new Set(during);
  const series = [...before, ...during].filter((r) => r.value > 0 && r.time <= until).sort((a, b) => a.time - b.time);
  // A sliding-window minimum: `lows` from `head` on rises in both time and value.
  const lows: Result[] = [];
  let head = 0;
  let next = 0;
  let best: Change | undefined;
  for (const to of series) {
    for (let earlier = series[next]!; earlier.time < to.time; earlier = series[++next]!) {
      while (lows.length > head && lows.at(-1)!.value >= earlier.value) lows.pop();
      lows.push(earlier);
    }
    while (head < lows.length && to.time - lows[head]!.time > hours * HOUR_MS) head++;
    const from = lows[head];
    if (from && own.has(to) && (!best || size({ from, to }) > size(best))) best = { from, to };
  }
  return best;
}

/** Whether the patient was on dialysis before the stay, so that creatinine swings mean nothing. */
export function wasOnDialysis(stay: Stay): boolean {
  const last = (has: ValueSet): number => stay.earlierDiagnoses.findLast(({ code }) => has(code))?.time ?? -Infinity;
  // A transplant ends dialysis. If both are coded at once, the graft has failed.
  const endStage = last(DIAGNOSES.endStageRenalDisease);
  return (
    (endStage > -Infinity && endStage >= last(DIAGNOSES.kidneyTransplant)) ||
    stay.procedures.before.some(({ code, time }) => isDialysis(code) && stay.start - time < 30 * 24 * HOUR_MS)
  );
}

/** In mg/dL. On dialysis creatinine arrives above the first, and no session takes it below the second. */
const [DIALYSIS_ARRIVAL, DIALYSIS_FLOOR] = [3, 2];
/** Maintenance dialysis comes at least every third day. */
const FIRST_DAYS_MS = 3 * DAY_MS;

/**
 * What shows maintenance dialysis in a chart that has no code for it, or nothing. Creatinine is high on arrival, has
 * not been near normal for three months, and never gets there. With that goes an early session, an early drug for
 * kidney failure, or the saw-tooth of sessions. An injury that arrives severe and never heals can look the same.
 */
export function signsOfDialysis(stay: Stay): TimelineEvent[] {
  const { before, during } = stay.results(LABS.creatinine);
  const first = during[0];
  if (!first || first.value < DIALYSIS_ARRIVAL) return [];
  const lately = [...before.filter(({ time }) => stay.start - time < 90 * DAY_MS), ...during];
  if (lately.some(({ value }) => value < DIALYSIS_FLOOR)) return [];
  const early = ({ time }: TimelineEvent): boolean => time - stay.start <= FIRST_DAYS_MS;
  const signs = [
    ...stay.procedures.during.filter((event) => early(event) && isDialysis(event.code)),
    ...stay.drugs.during.filter((event) => early(event) && DRUGS.forKidneyDisease(event.code)),
    ...sawTooth(during),
  ];
  return signs.length > 0 ? [first, ...signs] : [];
}

/** The first fall by a fifth within two days that is followed by a climb of a fifth. Kidneys that heal do not relapse so. */
function sawTooth(creatinine: readonly Result[]): Result[] {
  for (let i = 1; i < creatinine.length; i++) {
    const [high, low] = [creatinine[i - 1]!, creatinine[i]!];
    if (low.value > 0.8 * high.value || low.time - high.time > 2 * DAY_MS) continue;
    const rebound = creatinine.find(
      ({ time, value }) => time > low.time && time - low.time <= FIRST_DAYS_MS && value >= 1.2 * low.value,
    );
    if (rebound) return [low, rebound];
  }
  return [];
}

/** Whether the patient is on maintenance dialysis, by earlier codes and sessions or by this stay's own signs. */
export function isOnDialysis(stay: Stay): boolean {
  return wasOnDialysis(stay) || signsOfDialysis(stay).length > 0;
}
