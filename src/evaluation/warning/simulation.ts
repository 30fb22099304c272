// What a care management programme would have avoided, had it enrolled the riskiest patients (the paper's aim 3).

import { sample, seededRandom } from '../../learners/random.js';
import type { Row } from '../../tasks/labels.js';
import type { Example } from '../../tasks/task.js';
import type { Definition } from '../../tasks/warning/definition.js';
import { inHorizon } from '../../tasks/warning/examples.js';
import { usesOf } from '../../tasks/warning/visits.js';

const DRAWS = 1000;

/** What became of one row without the programme. */
export interface Case {
  readonly occurred: boolean;
  readonly stays: number;
  readonly visits: number;
}

export interface Avoided {
  readonly expected: number;
  /** 95% of the simulations lay between these. */
  readonly low: number;
  readonly high: number;
}

export interface Enrolment {
  readonly percent: number;
  readonly enrolled: number;
  /** The share of them who had the outcome. */
  readonly precision: number;
  readonly stays: Avoided;
  readonly visits: Avoided;
  /** What was avoided is worth this much more than the programme costs. */
  readonly saving: number;
}

export function caseOf({ timeline, at, occurred }: Example & Row, definition: Definition): Case {
  const uses = occurred ? inHorizon(usesOf(definition, timeline).sure, definition, at) : [];
  const stays = uses.filter(({ code }) => code === 'Visit/IP').length;
  return { occurred, stays, visits: uses.length - stays };
}

/** The rows of the riskiest `percent`. Ties are broken by lot, the same for every model. */
export function riskiest(scores: readonly number[], percent: number): number[] {
  const shuffled = sample([...scores.keys()], scores.length, seededRandom(1));
  return shuffled.sort((a, b) => scores[b]! - scores[a]!).slice(0, Math.ceil((scores.length * percent) / 100));
}

/** Each of an enrolled patient's uses is avoided by chance, on its own. */
function simulate(uses: number, avoidedShare: number): Avoided {
  const random = seededRandom(1);
  const draws = new Int32Array(DRAWS);
  for (let draw = 0; draw < DRAWS; draw++)
    for (let use = 0; use < uses; use++) draws[draw]! += Number(random() < avoidedShare);
  draws.sort();
  return { expected: uses * avoidedShare, low: draws[0.025 * DRAWS]!, high: draws[0.975 * DRAWS - 1]! };
}

const total = (cases: readonly Case[], what: keyof Case): number =>
  cases.reduce((sum, one) => sum + Number(one[what]), 0);

function worthOf(
  cases: readonly Case[],
  { avoidedShare, costPerStay, costPerVisit }: Definition['careManagement'],
): number {
  return avoidedShare * (total(cases, 'stays') * costPerStay + total(cases, 'visits') * costPerVisit);
}

export function enrol(
  cases: readonly Case[],
  scores: readonly number[],
  percent: number,
  assumptions: Definition['careManagement'],
): Enrolment {
  const enrolled = riskiest(scores, percent).map((row) => cases[row]!);
  return {
    percent,
    enrolled: enrolled.length,
    precision: total(enrolled, 'occurred') / enrolled.length,
    stays: simulate(total(enrolled, 'stays'), assumptions.avoidedShare),
    visits: simulate(total(enrolled, 'visits'), assumptions.avoidedShare),
    saving: worthOf(enrolled, assumptions) - enrolled.length * assumptions.costPerPatient,
  };
}

/** The precision at which the programme pays for itself, if those whom it finds use the hospital as the mean user does. */
export function breakEvenPrecision(
  cases: readonly Case[],
  assumptions: Definition['careManagement'],
): number | undefined {
  const worth = worthOf(cases, assumptions);
  return worth > 0 ? (assumptions.costPerPatient * total(cases, 'occurred')) / worth : undefined;
}
