import { fitLogistic, logit, sigmoid } from './logistic.js';
import { forEachScore, type Outcomes } from './outcomes.js';
import { stackRows } from './sparse.js';

/** A map from margins to log-odds, straight between its knots. Both lists rise strictly, so it keeps every ranking. */
export interface Curve {
  readonly margins: readonly number[];
  readonly logOdds: readonly number[];
}

/** A run of neighbouring scores to which isotonic regression gives one rate. */
export interface Block {
  cases: number;
  positives: number;
  scoreSum: number;
}

/** Keeps a probability apart from 0 and 1 in double precision. */
const MAX_LOG_ODDS = 30;
const MAX_EVENTS_PER_KNOT = 100;
/** How firmly a small sample's slope is held at 1: a prior standard deviation of about a quarter. */
const SLOPE_PENALTY = 16;
const MIN_SLOPE = 0.05;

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

/** Isotonic regression by pooling adjacent violators. The blocks' rates rise strictly. */
export function isotonicBlocks(outcomes: Outcomes): Block[] {
  const blocks: Block[] = [];
  forEachScore(outcomes, (score, positives, negatives) => {
    const block = { cases: positives + negatives, positives, scoreSum: score * (positives + negatives) };
    for (let last; (last = blocks.at(-1)) && last.positives * block.cases >= block.positives * last.cases;) {
      absorb(block, blocks.pop()!);
    }
    blocks.push(block);
  });
  return blocks;
}

/**
 * Centred isotonic regression (Oron and Flournoy 2017): a knot at each block's mean score, in place of a step.
 * Blocks are first joined until each has enough of both classes, since the end blocks always say 0 and 1.
 */
export function fitIsotonic(outcomes: Outcomes): Curve {
  const rarer = Math.min(outcomes.positives.length, outcomes.negatives.length);
  const needed = Math.max(1, Math.min(MAX_EVENTS_PER_KNOT, Math.sqrt(rarer)));
  const isFull = ({ cases, positives }: Block): boolean => Math.min(positives, cases - positives) >= needed;
  const knots: Block[] = [];
  for (const block of isotonicBlocks(outcomes)) {
    const last = knots.at(-1);
    if (last && !isFull(last)) absorb(last, block);
    else knots.push(block);
  }
  if (knots.length > 1 && !isFull(knots.at(-1)!)) absorb(knots.at(-2)!, knots.pop()!);
  return {
    margins: knots.map(({ cases, scoreSum }) => scoreSum / cases),
    logOdds: knots.map(({ cases, positives }) =>
      logit(rarer > 0 ? positives / cases : (positives + 0.5) / (cases + 1)),
    ),
  };
}

/** Platt scaling of log-odds, for samples too small for isotonic regression. It needs both classes. */
export function fitPlatt({ positives, negatives }: Outcomes): Curve {
  const scores = [...positives, ...negatives];
  const { intercept, weights } = fitLogistic(
    {
      x: stackRows(scores.length, 1, (r) => ({ indices: [0], values: [scores[r]!] })),
      y: new Uint8Array(scores.length).fill(1, 0, positives.length),
      weights: new Float64Array(scores.length).fill(1),
    },
    { penalties: [SLOPE_PENALTY], priorMeans: [1], coupledColumns: 1 },
  );
  const margins = [...new Set([scores.reduce((a, b) => Math.min(a, b)), scores.reduce((a, b) => Math.max(a, b))])];
  return { margins, logOdds: margins.map((margin) => intercept + Math.max(MIN_SLOPE, weights[0]!) * margin) };
}

function absorb(block: Block, other: Block): void {
  block.cases += other.cases;
  block.positives += other.positives;
  block.scoreSum += other.scoreSum;
}
