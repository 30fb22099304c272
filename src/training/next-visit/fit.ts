import { fittedLabels, type NextVisitBundle, type NextVisitDescription } from '../../bundle/next-visit.js';
import { fitRanges } from '../../features/ranges.js';
import { ForechartError } from '../../platform/errors.js';
import { type Judge, networkJudge, scopeJudge } from '../../scoring/next-visit/judges.js';
import { visitsJudge } from '../../scoring/visits.js';
import { commonCategories } from '../../tasks/next-visit.js';
import { EVENT_KINDS, type Timeline } from '../../timeline/timeline.js';
import { storedColumns } from '../design.js';
import type { NetworkRun } from '../networks.js';
import type { People } from '../splits.js';
import {
  type Candidate,
  compareBlends,
  type Grid,
  meanOf,
  perLabelCurves,
  pooledCurves,
  tuningMargins,
} from './blend.js';
import { type NextVisitData, ratesOf, rowsOf, viewOf } from './data.js';
import { fitNetwork, fitRecommender, type FittedNetwork, networkIn, withEntered } from './network.js';
import { pretrainingExamples } from './pretraining.js';
import type { Learner, NextVisitRecipe } from './recipe.js';
import { fitScope, pilot, targetsOf } from './scope.js';
import { fitRecurrent, fitTransformer } from './sequence.js';
import { chooseWindows, type WindowTrial } from './windows.js';

export interface NextVisitFit {
  readonly bundle: NextVisitBundle;
  readonly rows: number;
  readonly windowTrials: readonly WindowTrial[];
  /** Best first. None if there was one learner. */
  readonly candidates: readonly Candidate[];
  readonly kept: readonly Learner[];
}

/** One learner's share of a bundle. */
interface Part {
  readonly description: Partial<NextVisitDescription>;
  readonly graphs?: NextVisitBundle['graphs'];
  readonly weights?: NextVisitBundle['weights'];
}

interface Member extends Part {
  readonly margins: Grid;
  readonly network?: FittedNetwork;
}

/** Fits each of the recipe's learners, and keeps the one or the blend that is best on `tuning`. The caller adds where the data came from. */
export async function fitNextVisit(
  people: People & { readonly pretraining?: readonly (readonly Timeline[])[] },
  recipe: NextVisitRecipe,
  run: NetworkRun,
): Promise<NextVisitFit> {
  const labels = labelsOf(people, recipe, run);
  const rows = rowsOf(people, labels);
  const { lookback, trials } = chooseWindows(people.train, recipe, pilot(people, rows, recipe), run.progress);
  const ranges = fitRanges(rows.train.map((example) => viewOf({ lookback }, example).extent));
  const data = {
    ...rows,
    lookback,
    ranges,
    pretraining: pretrainingExamples(people.pretraining ?? [], labels, recipe),
  };

  const members = new Map<Learner, Member>();
  for (const learner of recipe.learner) members.set(learner, await fitMember(learner, data, recipe, run));
  const recommender = recipe.recommender
    ? [await recommenderPart(data, recipe, members.get('network')?.network, run)]
    : [];

  run.progress('Calibrating', 0, 1);
  const grids = new Map([...members].map(([learner, { margins }]) => [learner, margins]));
  const candidates = grids.size > 1 ? compareBlends(grids, data) : [];
  const { keep = recipe.learner } = recipe;
  const kept =
    candidates.find(({ learners }) => learners.every((name) => keep.includes(name)))?.learners ?? recipe.learner;
  const margins = meanOf(kept.map((learner) => grids.get(learner)!));
  const pooled = recipe.calibration === 'pooled';
  const curves = pooled ? pooledCurves(margins, data) : perLabelCurves(margins, data);
  run.progress('Calibrating', 1, 1);

  const parts: Part[] = [...kept.map((learner) => members.get(learner)!), ...recommender];
  const common: NextVisitDescription = {
    task: 'next-visit',
    starter: false,
    cohorts: [],
    lookbackDays: Object.fromEntries(
      EVENT_KINDS.filter((kind) => kind in lookback).map((kind) => [kind, lookback[kind]]),
    ),
    ranges,
    labels: ratesOf(rows).map((rates, j) => ({ code: labels[j]!, curves: pooled ? [0, 1] : [j, j], ...rates })),
    curves,
    columns: [],
  };
  const bundle = {
    description: parts.reduce((all, { description }) => ({ ...all, ...description }), common),
    graphs: parts.reduce((all, { graphs }) => ({ ...all, ...graphs }), {}),
    weights: parts.find(({ weights }) => weights)?.weights,
    added: [],
  };
  return { bundle, rows: rows.train.length, windowTrials: trials, candidates, kept };
}

/** A model to start from keeps its labels, which a small cohort could not have learnt alone. */
function labelsOf({ train }: People, { minPeoplePerLabel }: NextVisitRecipe, { from }: NetworkRun): string[] {
  const inherited = from ? fittedLabels(from.description) : [];
  const labels = [...new Set([...commonCategories(train, minPeoplePerLabel), ...inherited])].sort();
  if (labels.length > 0) return labels;
  const message =
    `No diagnosis category is shared by ${minPeoplePerLabel} of the ${train.length} training people. ` +
    "Add people, map their codes, or lower the recipe's minPeoplePerLabel";
  throw new ForechartError('cannot-train', message);
}

async function fitMember(
  learner: Learner,
  data: NextVisitData,
  recipe: NextVisitRecipe,
  run: NetworkRun,
): Promise<Member> {
  const { engine, progress } = run;
  const judged = async (part: Part, judge: Judge): Promise<Member> => ({
    ...part,
    margins: await tuningMargins(judge, data),
  });
  if (learner === 'network') {
    const network = await fitNetwork(data, recipe, run);
    return { ...(await sharedPart('network', network, data)), network };
  }
  if (learner === 'transformer') {
    const { onnx, description } = await fitTransformer(data, recipe, run);
    const judge = await visitsJudge(onnx, { ...description, ...description.architecture }, engine);
    return judged({ description: { transformer: description }, graphs: { transformer: onnx } }, judge);
  }
  if (learner === 'recurrent') {
    const { onnx, description } = await fitRecurrent(data, recipe, run);
    const judge = await visitsJudge(onnx, description, engine);
    return judged({ description: { recurrent: description }, graphs: { recurrent: onnx } }, judge);
  }
  const { train, labels, lookback } = data;
  const onLabel = (done: number): void => progress('Fitting labels', done, labels.length);
  const { design, weights } = fitScope(train, targetsOf(train, labels), lookback, recipe, onLabel);
  const columns = storedColumns(design.columns, design.x);
  return judged({ description: { columns }, weights }, await scopeJudge(weights, columns, engine));
}

async function recommenderPart(
  data: NextVisitData,
  recipe: NextVisitRecipe,
  network: FittedNetwork | undefined,
  run: NetworkRun,
): Promise<Part> {
  const [train, tuning] = [data.train, data.tuning].map((rows) => withEntered(rows, data.labels, recipe.seed));
  const entered = { ...data, train: train!, tuning: tuning! };
  const start = network ?? (run.from && networkIn(run.from));
  return sharedPart('recommender', await fitRecommender(entered, recipe, start, run), entered);
}

async function sharedPart(
  name: 'network' | 'recommender',
  { onnx, columns, labels }: FittedNetwork,
  data: NextVisitData,
): Promise<Member> {
  const margins = await tuningMargins(networkJudge(onnx, columns, labels), data);
  return {
    margins,
    description: { [name]: { columns, curves: pooledCurves(margins, data) } },
    graphs: { [name]: onnx },
  };
}
