import { fitLogistic, type LogisticFit, logit, sigmoid } from './logistic.js';
import { forEachScore, type Outcomes } from './outcomes.js';
import { stackRows } from './sparse.js';

/** A map from margins to log-odds, straight between its knots. Both lists rise strictly, so it keeps every ranking. */
export interface Curve {
  readonly margins: readonly number[];
  readonly logOdds: readonly number[];
}

/** A run of neighbouring scores to which isotonic regression gives one rate. */
export interface Block {
  readonly cases: number;
  readonly positives: number;
  readonly scoreSum: number;
}

/** Keeps a probability apart from 0 and 1 in double precision. */
const MAX_LOG_ODDS = 30;
const MIN_CASES_PER_KNOT = 100;
/** What a knot must add to the log-likelihood: about what two standard errors between neighbours give. */
const MIN_NATS_PER_KNOT = 2;
/** How firmly a small sample's slope is held at 1: a prior standard deviation of about a quarter. */
const SLOPE_PENALTY = 16;
const MIN_SLOPE = 0.05;
/** For each case, enough to hold the slope where it is put. */
const HELD_PENALTY = 1e4;

export function calibrate({ margins, logOdds }: Curve, margin: number): number {
  let low = 0;
  let high = margins.length - 1;
  let result;
  // Past the last knot there is no evidence, so confidence grows only with the logarithm of the distance.
  if (margin <= margins[low]!) result = logOdds[low]! - Math.log1p(margins[low]! - margin);
  else if (margin >= margins[high]!) result = logOdds[high]! + Math.log1p(margin - margins[high]!);
  else {
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (margins[middle]! <= margin) low = middle;
      else high = middle;
    }
    const share = (margin - margins[low]!) / (margins[high]! - margins[low]!);
    result = logOdds[low]! + share * (logOdds[high]! - logOdds[low]!);
  }
  return sigmoid(Math.max(-MAX_LOG_ODDS, Math.min(MAX_LOG_ODDS, result)));
}

/** The margin to which the curve gives these log-odds. */
export function marginAt({ margins, logOdds }: Curve, value: number): number {
  const high = logOdds.findIndex((knot) => knot >= value);
  if (high === 0) return margins[0]! - Math.expm1(logOdds[0]! - value);
  if (high < 0) return margins.at(-1)! + Math.expm1(value - logOdds.at(-1)!);
  const share = (value - logOdds[high - 1]!) / (logOdds[high]! - logOdds[high - 1]!);
  return margins[high - 1]! + share * (margins[high]! - margins[high - 1]!);
}

/** Isotonic regression by pooling adjacent violators. The blocks' rates rise strictly. */
export function isotonicBlocks(outcomes: Outcomes): Block[] {
  const blocks: Block[] = [];
  forEachScore(outcomes, (score, positives, negatives) => {
    let block = { cases: positives + negatives, positives, scoreSum: score * (positives + negatives) };
    for (let last; (last = blocks.at(-1)) && last.positives * block.cases >= block.positives * last.cases;) {
      block = joined(blocks.pop()!, block);
    }
    blocks.push(block);
  });
  return blocks;
}

/**
 * Centred isotonic regression (Oron and Flournoy 2017): a knot at each block's mean score, in place of a step.
 * Neighbours that the data cannot tell apart are joined first, or chance runs would give rates of 0 and 1.
 */
export function fitIsotonic(outcomes: Outcomes): Curve {
  const blocks = isotonicBlocks(outcomes);
  // A rare label's few likely cases must be able to make a knot of their own.
  const minCases = Math.min(MIN_CASES_PER_KNOT, 2 * Math.sqrt(outcomes.positives.length));
  for (;;) {
    let join;
    let leastLoss = Infinity;
    for (let i = 1; i < blocks.length; i++) {
      const [lower, upper] = [blocks[i - 1]!, blocks[i]!];
      const loss = logLikelihood(lower) + logLikelihood(upper) - logLikelihood(joined(lower, upper));
      const isUnsound = Math.min(lower.cases, upper.cases) < minCases || smoothedRate(lower) >= smoothedRate(upper);
      if (loss < leastLoss && (loss < MIN_NATS_PER_KNOT || isUnsound)) [join, leastLoss] = [i, loss];
    }
    if (join === undefined) break;
    blocks.splice(join - 1, 2, joined(blocks[join - 1]!, blocks[join]!));
  }
  return {
    margins: blocks.map(({ cases, scoreSum }) => scoreSum / cases),
    logOdds: blocks.map((block) => logit(smoothedRate(block))),
  };
}

/** Platt scaling of log-odds, for samples too small for isotonic regression. It needs both classes. */
export function fitPlatt({ positives, negatives }: Outcomes): Curve {
  const scores = [...positives, ...negatives];
  const data = {
    x: stackRows(scores.length, 1, (r) => ({ indices: [0], values: [scores[r]!] })),
    y: new Uint8Array(scores.length).fill(1, 0, positives.length),
    weights: new Float64Array(scores.length).fill(1),
  };
  const fit = (slope: number, penalty: number): LogisticFit =>
    fitLogistic(data, { penalties: [penalty], priorMeans: [slope], coupledColumns: 1 });
  const free = fit(1, SLOPE_PENALTY);
  // The curve must rise even where the scores say nothing, and its level must then be fitted to that slope.
  const { intercept, weights } = free.weights[0]! >= MIN_SLOPE ? free : fit(MIN_SLOPE, HELD_PENALTY * scores.length);
  const margins = [...new Set([scores.reduce((a, b) => Math.min(a, b)), scores.reduce((a, b) => Math.max(a, b))])];
  return { margins, logOdds: margins.map((margin) => intercept + weights[0]! * margin) };
}

/** Leaves log-odds as they are. */
export const AS_FITTED: Curve = { margins: [-MAX_LOG_ODDS, MAX_LOG_ODDS], logOdds: [-MAX_LOG_ODDS, MAX_LOG_ODDS] };

/** Isotonic regression overfits a smaller sample, which gets Platt scaling. */
const ISOTONIC_FROM_EVENTS = 500;

/** A curve for scores that are already log-odds. There is none without both classes. */
export function fitLogOdds(outcomes: Outcomes): Curve | undefined {
  const events = Math.min(outcomes.positives.length, outcomes.negatives.length);
  if (events === 0) return undefined;
  return events >= ISOTONIC_FROM_EVENTS ? fitIsotonic(outcomes) : fitPlatt(outcomes);
}

function joined(a: Block, b: Block): Block {
  return { cases: a.cases + b.cases, positives: a.positives + b.positives, scoreSum: a.scoreSum + b.scoreSum };
}

/** With Jeffreys's prior, so never 0 or 1. */
function smoothedRate({ cases, positives }: Block): number {
  return (positives + 0.5) / (cases + 1);
}

function logLikelihood({ cases, positives }: Block): number {
  const term = (count: number): number => (count > 0 ? count * Math.log(count / cases) : 0);
  return term(positives) + term(cases - positives);
}
