import { HOUR_MS } from '../../platform/time.js';
import type { ValueSet } from '../../terminology/value-sets.js';
import type { Sex } from '../../timeline/timeline.js';
import { DIAGNOSES, isDialysis, LABS } from './concepts.js';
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
