import { AGE_STEP, type OnsetLabel, type OnsetLearner, TOP_PERCENTS } from '../../bundle/onset.js';
import { pairedBootstrap } from '../../evaluation/bootstrap.js';
import { auroc, mean } from '../../evaluation/metrics.js';
import { calibrate, type Curve, fitPlatt } from '../../learners/calibration.js';
import { logit } from '../../learners/logistic.js';
import { addOutcome, noOutcomes, type Outcomes } from '../../learners/outcomes.js';
import type { Outcome } from '../../tasks/onset/definition.js';
import { valueSetOf } from '../../terminology/value-sets.js';
import { ageInYears } from '../../timeline/timeline.js';
import { rounded } from '../design.js';
import { type OnsetData, rowsWith } from './data.js';
import type { Fitted } from './tabular.js';

export interface Candidate {
  readonly learners: readonly OnsetLearner[];
  /** The mean over outcomes. */
  readonly tuningAuroc: number;
}

interface Case {
  readonly person: string;
  readonly margin: number;
  readonly occurred: boolean;
  readonly age?: number;
}

function casesOf(blend: readonly Fitted[], data: OnsetData, split: 'train' | 'tuning', outcome: number): Case[] {
  const { length } = data.outcomes;
  const { labels, examples } = data[split];
  return rowsWith(labels, length, outcome).map((row) => ({
    person: examples[row]!.timeline.patientId,
    margin: blend.reduce((sum, fitted) => sum + fitted[split][row * length + outcome]!, 0) / blend.length,
    occurred: labels[row * length + outcome] === 1,
    age: ageInYears(examples[row]!.timeline, examples[row]!.at),
  }));
}

function outcomesOf(cases: readonly Case[]): Outcomes {
  const outcomes = noOutcomes();
  for (const { margin, occurred } of cases) addOutcome(outcomes, margin, occurred);
  return outcomes;
}

/** Every learner alone and every even blend, best first. Fitted weights would only learn the tuning split's noise. */
export function compareBlends(members: readonly Fitted[], data: OnsetData): Candidate[] {
  const blends = members.reduce<Fitted[][]>((all, member) => [...all, ...all.map((blend) => [...blend, member])], [[]]);
  return blends
    .slice(1)
    .map((blend) => ({
      learners: blend.map(({ member }) => member.learner),
      tuningAuroc: mean(
        data.outcomes.map((_, outcome) => auroc(outcomesOf(casesOf(blend, data, 'tuning', outcome)))!),
      )!,
    }))
    .sort((a, b) => b.tuningAuroc - a.tuningAuroc || a.learners.length - b.learners.length);
}

/**
 * The even blend of all the `members`, unless the best candidate among them beats it beyond doubt. A tuning split has
 * few onsets, and its winner by a hair does worse on new people than the blend does.
 */
export function chooseBlend(members: readonly Fitted[], data: OnsetData): readonly OnsetLearner[] {
  const best = compareBlends(members, data)[0]!.learners;
  const winner = members.filter(({ member }) => best.includes(member.learner));
  const tasks = data.outcomes.map((_, outcome) => {
    const [a, b] = [casesOf(winner, data, 'tuning', outcome), casesOf(members, data, 'tuning', outcome)];
    return {
      people: a.map(({ person }) => person),
      truth: a.map(({ occurred }) => Number(occurred)),
      a: a.map(({ margin }) => margin),
      b: b.map(({ margin }) => margin),
    };
  });
  return pairedBootstrap(tasks, { draws: 1000, seed: 1 }).low > 0 ? best : members.map(({ member }) => member.learner);
}

const LEVELLING_STEPS = 8;

/**
 * Platt scaling on the tuning rows, at natural prevalence, gives the slope. Their few onsets would leave the level
 * unsure, so that is set to make expected equal observed over training and tuning rows together.
 */
function fitCurve(tuning: readonly Case[], all: readonly Case[]): Curve {
  const { margins: ends, logOdds } = fitPlatt(outcomesOf(tuning));
  const observed = mean(all.map(({ occurred }) => Number(occurred)))!;
  let curve = { margins: ends.map(rounded), logOdds };
  for (let step = 0; step < LEVELLING_STEPS; step++) {
    const shift = logit(observed) - logit(mean(all.map(({ margin }) => calibrate(curve, margin)))!);
    curve = { ...curve, logOdds: curve.logOdds.map((value) => rounded(value + shift)) };
  }
  return curve;
}

const OLDEST = 100;
const AGE_BANDWIDTH = 4;
/** A risk factor that fewer of the training people have is one that the model has not learnt. */
const MIN_SHARE_SEEN = 0.005;

/** The mean risk of the rows near each age. An unknown age is NaN. */
export function usualRiskByAge(ages: readonly number[], risks: ArrayLike<number>): number[] {
  return Array.from({ length: OLDEST / AGE_STEP + 1 }, (_, step) => {
    let [sum, total] = [0, 0];
    ages.forEach((age, row) => {
      const distance = (age - step * AGE_STEP) / AGE_BANDWIDTH;
      const cube = distance * distance * distance;
      // The kernel's tails are long, so that an age which nobody has takes after the nearest.
      const weight = Number.isNaN(age) ? 1e-12 : 1 / (1 + cube * cube);
      sum += weight * risks[row]!;
      total += weight;
    });
    return rounded(sum / total);
  });
}

export function describeLabel(blend: readonly Fitted[], data: OnsetData, index: number, outcome: Outcome): OnsetLabel {
  const tuning = casesOf(blend, data, 'tuning', index);
  const all = [...casesOf(blend, data, 'train', index), ...tuning];
  const curve = fitCurve(tuning, all);
  const risks = all.map(({ margin }) => calibrate(curve, margin));

  const usualRisk = usualRiskByAge(
    all.map(({ age = NaN }) => age),
    risks,
  );

  const descending = tuning.map(({ margin }) => calibrate(curve, margin)).sort((a, b) => b - a);
  const isSeen = (codes: readonly string[]): boolean => {
    const has = valueSetOf(codes);
    return [...data.peopleWith].some(
      ([code, people]) => has(code) && data.isKnown(code) && people >= MIN_SHARE_SEEN * data.people,
    );
  };
  return {
    code: data.outcomes[index]!,
    curve,
    usualRisk,
    topRisks: TOP_PERCENTS.map((percent) => rounded(descending[Math.floor((descending.length * percent) / 100)]!)),
    unseen: outcome.riskFactors.filter(({ codes }) => !isSeen(codes)).map(({ name }) => name),
  };
}
