import { topRisk, WARNING_PERCENTS, type WarningBundle, type WarningPercent } from '../../bundle/warning.js';
import { utcDay } from '../../platform/time.js';
import { modelOf } from '../../scoring/model.js';
import { type WarningModel, warningModel, type WarningScores } from '../../scoring/warning/scorer.js';
import type { Environment } from '../../sources/environment/environment.js';
import type { Example } from '../../tasks/task.js';
import type { Definition } from '../../tasks/warning/definition.js';
import { warningReader } from '../../tasks/warning/examples.js';
import { usesInLastYear } from '../../tasks/warning/visits.js';
import type { Engine } from '../../tensor/engine.js';
import { areasOf, type Areas, type Band, calibrationBands, mean, median } from '../metrics.js';
import { topOf } from '../onset.js';
import { aurocTest, countsTest, mcNemar, type Tested } from '../paired-tests.js';
import type { Sample } from '../sample.js';
import { allRows, countIn, outcomesAt, withCount } from '../score-grid.js';
import { recorder, Reservoir, type Scored, scoreSample } from '../scored.js';
import { type CardSettings, type Evidence, exemplarsFor, type Series, topThresholds } from '../validation/series.js';
import { breakEvenPrecision, type Case, caseOf, enrol, type Enrolment, riskiest } from './simulation.js';
import { areDated, daysOfWarning, flagger, type HospitalUser, hospitalUser } from './timeliness.js';

export const ENROLLED_PERCENTS = [1, 3, 10] as const;
/** Who is flagged, for the days of warning, the rules' coverage and McNemar's test: the service's default. */
export const FLAGGED_PERCENT: WarningPercent = 10;

const RISK_BANDS = [0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1];
/** False alarms are looked for in a row each of this many people, once in this many days. */
const QUIET = { rows: 300, stepDays: 7 };
/** Days of warning take a score for each day, so they are of a sample of the hospital's users. */
const MAX_USERS = 1000;
const NO_USE: Case = { occurred: false, stays: 0, visits: 0 };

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

function countRules(
  tally: WarningFigures['rules'],
  model: WarningModel,
  { probabilities, reading }: WarningScores,
  occurred: boolean,
): void {
  const matched = Number(model.description.rules.some((rule) => model.matches(rule, reading)));
  if (probabilities[0]! < topRisk(model.description, FLAGGED_PERCENT)) tally.unflaggedMatched += matched;
  else {
    tally[occurred ? 'right' : 'wrong']++;
    tally[occurred ? 'rightExplained' : 'wrongExplained'] += matched;
  }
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
  users: readonly HospitalUser[],
  quiet: readonly Example[],
): { users: number; figures: Timeliness[] } {
  if (!areDated(users)) return { users: 0, figures: [] };
  const { horizonDays } = models[0]!.description.warning;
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

/** `rivals` are other models of the same outcome, to be tested against it. */
export async function scoreWarning(
  bundle: WarningBundle,
  sample: Sample,
  options: { engine: Engine; environment: Environment; settings?: CardSettings; rivals?: readonly Rival[] },
): Promise<{ evidence: Evidence; figures(this: void): WarningFigures }> {
  const { engine, environment, settings, rivals = [] } = options;
  const {
    warning: definition,
    labels: [{ topRisks }],
    rules: { length: count },
  } = bundle.description;
  const model = await modelOf(bundle, engine, environment);
  const models = [model.warning!, ...rivals.map((rival) => warningModel(rival.bundle, environment))];
  const reader = await warningReader(sample, definition, environment, sample.endOfData);
  const rows = recorder({ labels: 1, lookbackDays: model.lookbackDays });
  const scored = ['this model', ...rivals.map(({ name }) => name)].map((name): [string, number[]] => [name, []]);
  const cases: Case[] = [];
  const rules = { count, right: 0, rightExplained: 0, wrong: 0, wrongExplained: 0, unflaggedMatched: 0 };
  const [exemplars, users, quiet] = [
    exemplarsFor(false),
    new Reservoir<HospitalUser>(MAX_USERS),
    new Reservoir<Example>(QUIET.rows),
  ];
  await scoreSample(
    sample,
    (person) => {
      const user = hospitalUser(models[0]!, person);
      if (user) users.offer(user);
      return reader.examplesOf(person.timeline, person.takes);
    },
    ({ timeline, at }) => Promise.resolve(models.map(({ score }) => score(timeline, at))),
    (example, scores) => {
      const { timeline, at, occurred } = example;
      rows.add(example, scores[0]!, () => withCount(Number(occurred), usesInLastYear(definition, timeline, at)));
      scores.forEach(({ probabilities }, index) => scored[index]![1].push(probabilities[0]!));
      cases.push(occurred ? caseOf(example, definition) : NO_USE);
      countRules(rules, models[0]!, scores[0]!, occurred);
      exemplars[occurred ? 'cases' : 'others'].offer({ timeline, at, label: 0 });
      if (!occurred) quiet.offer(example);
    },
  );

  const grid = rows.done();
  const uses = (row: number): number => countIn(grid.cells[row]!);
  // What a care manager would go by with no model.
  const baselines = [
    ...(definition.outcome.settings.length > 0 ? [{ name: "last year's use", scoreOf: uses }] : []),
    { name: 'age alone', scoreOf: (row: number) => grid.age[row]! || 0 },
  ];
  const { topPercent, frequentUse } = settings?.warning?.thresholds ?? {};
  const { name } = definition.outcome;
  const series: Series = {
    name: name.charAt(0).toUpperCase() + name.slice(1),
    grid,
    items: allRows(grid),
    baselines,
    thresholds: topThresholds(
      grid,
      { percents: WARNING_PERCENTS, risks: topRisks, inUse: topPercent },
      (row, isHigh) => isHigh || uses(row) >= (frequentUse ?? Infinity),
    ),
    exemplars,
    isForecast: true,
  };
  return {
    evidence: {
      kind: 'warning',
      model,
      grid,
      series: [series],
      attrition: [{ ...reader.attrition(), name: series.name }],
    },
    figures() {
      const all: typeof scored = [...scored, [baselines[0]!.name, Array.from(series.items, baselines[0]!.scoreOf)]];
      return { ...warningFigures(definition, grid, all, cases, timelinessOf(models, users.items, quiet.items)), rules };
    },
  };
}

function warningFigures(
  definition: Definition,
  grid: Scored,
  scored: readonly [string, number[]][],
  cases: readonly Case[],
  timeliness: ReturnType<typeof timelinessOf>,
): Omit<WarningFigures, 'rules'> {
  const ours = scored[0]![1];
  const hasUses = cases.some(({ stays, visits }) => stays + visits > 0);
  const paired = { people: Array.from(grid.person), truth: cases.map(({ occurred }) => Number(occurred)) };
  const outcomesOf = (scores: readonly number[]): ReturnType<typeof outcomesAt> =>
    outcomesAt(grid, scores.keys(), (row) => scores[row]!);

  const contenders = scored.map(([name, scores], index): Contender => {
    const outcomes = outcomesOf(scores);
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
  const outcomes = cases.filter(({ occurred }) => occurred).length;
  return {
    task: 'warning',
    rows: cases.length,
    outcomes,
    expectedOverObserved: outcomes > 0 ? ours.reduce((sum, risk) => sum + risk, 0) / outcomes : undefined,
    calibration: calibrationBands([outcomesOf(ours)], RISK_BANDS),
    contenders,
    hospitalUsers: timeliness.users,
    ...(hasUses && {
      assumptions: {
        ...definition.careManagement,
        breakEvenPrecision: breakEvenPrecision(cases, definition.careManagement),
      },
    }),
  };
}
