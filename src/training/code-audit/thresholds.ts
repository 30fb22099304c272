// Nobody knows which uncoded visits truly had a disease, so a precision here is agreement with the labels: of all the
// visits beyond a threshold, the share that had the label (`missing`) or lacked it (`unsupported`).

import type { Cut } from '../../bundle/code-audit.js';
import { forEachScore, type Outcomes } from '../../learners/outcomes.js';
import type { ThresholdRule } from './recipe.js';

/** Many sure cases can carry unlikely ones to any precision, so neither direction may cross even odds. */
const EVEN_ODDS = 0.5;

type Direction = 'missing' | 'unsupported';

const toFourDigits = (share: number): number => Number(share.toPrecision(4));

/** What a threshold does on these probabilities. */
function cutAt({ positives, negatives }: Outcomes, probability: number, direction: Direction): Cut {
  const isBeyond = (p: number): boolean => (direction === 'missing' ? p >= probability : p <= probability);
  const [cases, others] = [positives.filter(isBeyond).length, negatives.filter(isBeyond).length];
  const visits = cases + others;
  return {
    probability,
    visits,
    ...(visits > 0 && { precision: toFourDigits((direction === 'missing' ? cases : others) / visits) }),
    ...(positives.length > 0 && { shareOfCases: toFourDigits(cases / positives.length) }),
  };
}

/** Calls `reaches` with the cases and others at or beyond each score, and gives the least extreme one that it accepts. */
function loosest(
  outcomes: Outcomes,
  direction: Direction,
  reaches: (cases: number, others: number) => boolean,
): Cut | undefined {
  const steps: [score: number, cases: number, others: number][] = [];
  forEachScore(outcomes, (...step) => steps.push(step));
  let [cases, others] = [0, 0];
  let found;
  for (const [score, moreCases, moreOthers] of direction === 'missing' ? steps.reverse() : steps) {
    if (direction === 'missing' ? score < EVEN_ODDS : score >= EVEN_ODDS) break;
    if (reaches((cases += moreCases), (others += moreOthers))) found = score;
  }
  return found === undefined ? undefined : cutAt(outcomes, found, direction);
}

/** The least probability from which `minVisits` or more visits have the label with the rule's precision. */
export function missingCut(outcomes: Outcomes, rule: ThresholdRule, minVisits: number): Cut | undefined {
  if ('probability' in rule) return cutAt(outcomes, rule.probability, 'missing');
  return loosest(
    outcomes,
    'missing',
    (cases, others) => cases + others >= minVisits && cases / (cases + others) >= rule.precision,
  );
}

/**
 * The highest probability up to which visits lack the label with the rule's precision. That is easily so of a rare
 * label, and so the same share of the visits that have it must also lie above. It takes `minVisits` of those.
 */
export function unsupportedCut(outcomes: Outcomes, rule: ThresholdRule, minVisits: number): Cut | undefined {
  const all = outcomes.positives.length;
  if (all < minVisits) return undefined;
  if ('probability' in rule) return cutAt(outcomes, rule.probability, 'unsupported');
  return loosest(
    outcomes,
    'unsupported',
    (cases, others) =>
      cases + others >= minVisits && Math.min(others / (cases + others), (all - cases) / all) >= rule.precision,
  );
}
