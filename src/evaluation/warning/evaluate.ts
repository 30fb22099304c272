import { topRisk, type WarningBundle, type WarningPercent } from '../../bundle/warning.js';
import { addOutcome, noOutcomes, type Outcomes } from '../../learners/outcomes.js';
import { sample, seededRandom } from '../../learners/random.js';
import { utcDay } from '../../platform/time.js';
import { type WarningModel, warningModel } from '../../scoring/warning/scorer.js';
import type { Environment } from '../../sources/environment/environment.js';
import type { Definition } from '../../tasks/warning/definition.js';
import type { WarningExample } from '../../tasks/warning/examples.js';
import { usesInLastYear } from '../../tasks/warning/visits.js';
import type { Timeline } from '../../timeline/timeline.js';
import { areasOf, type Areas, type Band, calibrationBands, mean, median } from '../metrics.js';
import { topOf } from '../onset.js';
import { aurocTest, countsTest, mcNemar, type Tested } from '../paired-tests.js';
import { breakEvenPrecision, type Case, caseOf, enrol, type Enrolment, riskiest } from './simulation.js';
import { daysOfWarning, flagger, hospitalUsers } from './timeliness.js';

export const ENROLLED_PERCENTS = [1, 3, 10] as const;
/** Who is flagged, for the days of warning, the rules' coverage and McNemar's test: the service's default. */
export const FLAGGED_PERCENT: WarningPercent = 10;

const RISK_BANDS = [0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1];
/** False alarms are looked for in this many rows, once in this many days. */
const QUIET = { rows: 300, stepDays: 7 };

export interface Rival {
  readonly name: string;
  readonly bundle: WarningBundle;
}

/** Of the patients with such a use, those that only the model flagged, and those that only its rival did. */
interface Discordance {
  readonly onlyOurs: number;
  readonly onlyTheirs: number;
  readonly p: number;
}

export interface Timeliness {
  readonly meanDays: number;
  readonly medianDays: number;
  /** The share of the hospital's users who had any warning. */
  readonly warned: number;
  /** The share of rows with no outcome in which the patient is flagged at some time in the horizon before. */
  readonly falseAlarms?: number;
  readonly lead?: Tested;
}

/** A model or a baseline. Each `lead` is the first one's over it. */
export interface Contender extends Areas {
  readonly name: string;
  /** For each of `ENROLLED_PERCENTS`. */
  readonly precisions: readonly number[];
  readonly lead?: Tested;
  readonly enrolments?: readonly Enrolment[];
  readonly stays?: Discordance;
  readonly visits?: Discordance;
  readonly timeliness?: Timeliness;
}

export interface WarningFigures {
  readonly task: 'warning';
  readonly rows: number;
  readonly outcomes: number;
  readonly expectedOverObserved?: number;
  readonly calibration: readonly Band[];
  readonly contenders: readonly Contender[];
  /** How many people the days of warning are of. */
  readonly hospitalUsers: number;
  readonly assumptions?: Definition['careManagement'] & { readonly breakEvenPrecision?: number };
  /** How many rows are flagged, rightly and wrongly, and how many of each a rule explains. */
  readonly rules: Record<
    'count' | 'right' | 'rightExplained' | 'wrong' | 'wrongExplained' | 'unflaggedMatched',
    number
  >;
}

interface Population {
  readonly examples: readonly WarningExample[];
  /** Everyone in the split, with a row or not. */
  readonly people: readonly Timeline[];
}

function outcomesOf(examples: readonly WarningExample[], scores: readonly number[]): Outcomes {
  const outcomes = noOutcomes();
  examples.forEach(({ occurred }, row) => addOutcome(outcomes, scores[row]!, occurred));
  return outcomes;
}

function ruleCoverage(model: WarningModel, examples: readonly WarningExample[]): WarningFigures['rules'] {
  const { rules } = model.description;
  const tally = { count: rules.length, right: 0, rightExplained: 0, wrong: 0, wrongExplained: 0, unflaggedMatched: 0 };
  for (const { timeline, at, occurred } of examples) {
    const { probabilities, reading } = model.score(timeline, at);
    const matched = Number(rules.some((rule) => model.matches(rule, reading)));
    if (probabilities[0]! < topRisk(model.description, FLAGGED_PERCENT)) tally.unflaggedMatched += matched;
    else {
      tally[occurred ? 'right' : 'wrong']++;
      tally[occurred ? 'rightExplained' : 'wrongExplained'] += matched;
    }
  }
  return tally;
}

function discordance(
  cases: readonly Case[],
  what: 'stays' | 'visits',
  a: readonly number[],
  b: readonly number[],
): Discordance {
  const caught = (scores: readonly number[]): Set<number> =>
    new Set(riskiest(scores, FLAGGED_PERCENT).filter((row) => cases[row]![what] > 0));
  const [ours, theirs] = [caught(a), caught(b)];
  const both = [...ours].filter((row) => theirs.has(row)).length;
  return {
    onlyOurs: ours.size - both,
    onlyTheirs: theirs.size - both,
    p: mcNemar(ours.size - both, theirs.size - both),
  };
}

/** By model. A model that flags more readily warns sooner, so its false alarms stand beside its days. */
function timelinessOf(
  models: readonly WarningModel[],
  { examples, people }: Population,
): { users: number; figures: Timeliness[] } {
  const users = hospitalUsers(models[0]!, people);
  if (users.length === 0) return { users: 0, figures: [] };
  const { horizonDays } = models[0]!.description.warning;
  const quiet = sample(
    examples.filter(({ occurred }) => !occurred),
    QUIET.rows,
    seededRandom(1),
  );
  const steps = Array.from({ length: Math.ceil(horizonDays / QUIET.stepDays) }, (_, step) => step * QUIET.stepDays);
  const flaggers = models.map((model) => flagger(model, FLAGGED_PERCENT));
  const days = flaggers.map((isFlagged) => users.map((user) => daysOfWarning(user, isFlagged, horizonDays)));
  const figures = flaggers.map((isFlagged, index) => ({
    meanDays: mean(days[index]!)!,
    medianDays: median(days[index]!)!,
    warned: mean(days[index]!.map(Math.sign))!,
    falseAlarms: mean(
      quiet.map(({ timeline, at }) => Number(steps.some((step) => isFlagged(timeline, utcDay(at) - step)))),
    ),
    lead: index > 0 ? countsTest(days[0]!, days[index]!) : undefined,
  }));
  return { users: users.length, figures };
}

/** What a care manager would go by with no model. */
function baselines(definition: Definition, examples: readonly WarningExample[]): [string, number[]][] {
  const lastYear = ({ timeline, at }: WarningExample): number => usesInLastYear(definition, timeline, at);
  const ages = examples.map(({ timeline, at }) => at - (timeline.birth ?? at));
  return definition.outcome.settings.length > 0 ? [["last year's use", examples.map(lastYear)]] : [['age alone', ages]];
}

/** `rivals` are other models of the same outcome, to be tested against it. */
export function evaluateWarning(
  bundle: WarningBundle,
  rivals: readonly Rival[],
  population: Population,
  environment: Environment,
): WarningFigures {
  const { examples } = population;
  const definition = bundle.description.warning;
  const named = [{ name: 'this model', bundle }, ...rivals];
  const models = named.map((one) => warningModel(one.bundle, environment));
  const scored = models.map(({ score }, index): [string, number[]] => [
    named[index]!.name,
    examples.map(({ timeline, at }) => score(timeline, at).probabilities[0]!),
  ]);
  const ours = scored[0]![1];
  const cases = examples.map((example) => caseOf(example, definition));
  const hasUses = cases.some(({ stays, visits }) => stays + visits > 0);
  const timeliness = timelinessOf(models, population);
  const paired = {
    people: examples.map(({ timeline }) => timeline.patientId),
    truth: cases.map(({ occurred }) => Number(occurred)),
  };

  const contenders = [...scored, ...baselines(definition, examples)].map(([name, scores], index): Contender => {
    const outcomes = outcomesOf(examples, scores);
    const isRival = index > 0;
    return {
      name,
      ...areasOf(outcomes),
      precisions: ENROLLED_PERCENTS.map((percent) => topOf(outcomes, percent).precision),
      ...(isRival && { lead: aurocTest({ ...paired, a: ours, b: scores }) }),
      ...(hasUses && {
        enrolments: ENROLLED_PERCENTS.map((percent) => enrol(cases, scores, percent, definition.careManagement)),
      }),
      ...(hasUses &&
        isRival && {
          stays: discordance(cases, 'stays', ours, scores),
          visits: discordance(cases, 'visits', ours, scores),
        }),
      timeliness: timeliness.figures[index],
    };
  });
  const outcomes = examples.filter(({ occurred }) => occurred).length;
  return {
    task: 'warning',
    rows: examples.length,
    outcomes,
    expectedOverObserved: outcomes > 0 ? ours.reduce((sum, risk) => sum + risk, 0) / outcomes : undefined,
    calibration: calibrationBands([outcomesOf(examples, ours)], RISK_BANDS),
    contenders,
    hospitalUsers: timeliness.users,
    ...(hasUses && {
      assumptions: {
        ...definition.careManagement,
        breakEvenPrecision: breakEvenPrecision(cases, definition.careManagement),
      },
    }),
    rules: ruleCoverage(models[0]!, examples),
  };
}
