// A correction of a model's calibrated log-odds, and the record of what it did.

import type { AnyBundle } from '../../bundle/read.js';
import { outcomesAt } from '../../evaluation/score-grid.js';
import type { Scored } from '../../evaluation/scored.js';
import { boundedLogit } from '../../evaluation/validation/calibration.js';
import { rankedOf, rateOf } from '../../evaluation/validation/figures.js';
import { calibrate, type Curve, fitLogOdds, marginAt } from '../../learners/calibration.js';
import { logit, sigmoid } from '../../learners/logistic.js';
import type { Outcomes } from '../../learners/outcomes.js';
import { rounded } from '../design.js';

/** With fewer people of either class, a curve would be mostly noise. */
export const MIN_CASES = 10;
/** Where a curve's tail bends, a composed one gets a knot this often, in log-odds. */
const TAIL_STEP = 0.25;
const MAX_NEWTON_STEPS = 30;

/** What the rows that an outcome was calibrated on say. */
export interface Level {
  readonly code: string;
  /** Such as `new`, or `stay`. Empty where the outcome has one curve. */
  readonly stratum: string;
  readonly rows: number;
  readonly observed: number;
  readonly expectedBefore: number;
  /** Missing where there were too few cases, and its probabilities did not change. */
  readonly expectedAfter?: number;
}

export interface Amendment<Bundle extends AnyBundle = AnyBundle> {
  readonly bundle: Bundle;
  readonly levels: readonly Level[];
}

export interface Recalibration extends Amendment {
  /** The outcomes whose probabilities were refitted, as a bundle's `recalibrated` names them. */
  readonly refitted: readonly string[];
  /** All of the model's outcomes. */
  readonly outcomes: readonly string[];
}

/** `outcomes` are log-odds. */
export function levelOf(code: string, stratum: string, { positives, negatives }: Outcomes, correction?: Curve): Level {
  const expected = (toProbability: (logOdds: number) => number): number =>
    [positives, negatives].reduce(
      (total, some) => some.reduce((sum, logOdds) => sum + toProbability(logOdds), total),
      0,
    );
  return {
    code,
    stratum,
    rows: positives.length + negatives.length,
    observed: positives.length,
    expectedBefore: expected(sigmoid),
    expectedAfter: correction && expected((logOdds) => calibrate(correction, logOdds)),
  };
}

/** One person's visits are much alike, so it is people who are counted. */
export function hasCases(grid: Scored, cells: Uint32Array, least = MIN_CASES): boolean {
  const { peopleWith, peopleWithout } = rateOf(rankedOf(grid, cells));
  return Math.min(peopleWith, peopleWithout) >= least;
}

export const logOddsAt = (grid: Scored, cells: Uint32Array): Outcomes =>
  outcomesAt(grid, cells, (cell) => boundedLogit(grid.scores[cell]!));

/** What to add to these log-odds for them to expect `cases`. A finite `spread` is a prior's, and holds it nearer to 0. */
export function shiftFor(logOdds: Float64Array, cases: number, spread = Infinity): number {
  let shift = 0;
  for (let step = 0, change = 1; step < MAX_NEWTON_STEPS && Math.abs(change) > 1e-6; step++) {
    let [gradient, curvature] = [cases - shift / spread ** 2, 1 / spread ** 2];
    for (let i = 0; i < logOdds.length; i++) {
      const probability = sigmoid(logOdds[i]! + shift);
      gradient -= probability;
      curvature += probability * (1 - probability);
    }
    change = Math.max(-1, Math.min(1, gradient / curvature));
    shift += change;
  }
  return shift;
}

export const shifted = ({ margins, logOdds }: Curve, shift: number): Curve => ({
  margins,
  logOdds: logOdds.map((value) => value + shift),
});

export const through = (curve: Curve, { positives, negatives }: Outcomes): Float64Array =>
  Float64Array.from(positives.concat(negatives), (value) => logit(calibrate(curve, value)));

/** It needs both classes. An isotonic curve is a little off between its knots, so it is levelled to expect what came. */
export function correctionOf(outcomes: Outcomes): Curve {
  const curve = fitLogOdds(outcomes)!;
  return shifted(curve, shiftFor(through(curve, outcomes), outcomes.positives.length));
}

/** Rounded for storage, less any knot that would then not rise. */
export function compactCurve({ margins, logOdds }: Curve): Curve {
  const curve = { margins: [] as number[], logOdds: [] as number[] };
  margins.map(rounded).forEach((margin, knot) => {
    const value = rounded(logOdds[knot]!);
    if (margin <= (curve.margins.at(-1) ?? -Infinity) || value <= (curve.logOdds.at(-1) ?? -Infinity)) return;
    curve.margins.push(margin);
    curve.logOdds.push(value);
  });
  return curve;
}

/** One curve that does `curve` and then `correction`, so that scoring needs no second step. */
export function composed(curve: Curve, correction: Curve): Curve {
  const [first, last] = [correction.margins[0]!, correction.margins.at(-1)!];
  const steps = Array.from({ length: (last - first) / TAIL_STEP + 1 }, (_, step) => first + step * TAIL_STEP);
  const inTails = steps.filter((logOdds) => logOdds < curve.logOdds[0]! || logOdds > curve.logOdds.at(-1)!);
  const own = curve.logOdds.filter((logOdds) => logOdds > first && logOdds < last);
  const knots = [...correction.margins, ...own, ...inTails].sort((a, b) => a - b);
  return compactCurve({
    margins: knots.map((logOdds) => marginAt(curve, logOdds)),
    logOdds: knots.map((logOdds) => logit(calibrate(correction, logOdds))),
  });
}

export interface Refit {
  /** The old one, where there were too few cases. */
  readonly curve: Curve;
  readonly isRefitted: boolean;
  readonly level: Level;
  /** The new probability of what had this one. */
  moved(this: void, probability: number): number;
}

/** Refits the curve that gave these cells their scores. */
export function refit(grid: Scored, cells: Uint32Array, old: Curve, code: string, stratum = ''): Refit {
  const outcomes = logOddsAt(grid, cells);
  const correction = hasCases(grid, cells) ? correctionOf(outcomes) : undefined;
  const curve = correction ? composed(old, correction) : old;
  return {
    curve,
    isRefitted: correction !== undefined,
    level: levelOf(code, stratum, outcomes, correction),
    moved: (probability) => (correction ? calibrate(curve, marginAt(old, boundedLogit(probability))) : probability),
  };
}
