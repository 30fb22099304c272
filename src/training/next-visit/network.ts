// The shared network, and the recommender, which is the same network told what the visit has so far.

import type { StoredColumn } from '../../bundle/format.js';
import { fittedLabels, type NextVisitBundle } from '../../bundle/next-visit.js';
import type { Feature } from '../../features/feature.js';
import { networkFeatures } from '../../features/network.js';
import { DENSITY, SEASON } from '../../features/next-visit.js';
import { RECURRENCE_ASPECTS, recurrencesOf } from '../../features/recurrence.js';
import type { HistoryView } from '../../features/view.js';
import { type Column, createEncoder } from '../../features/vocabulary.js';
import { sample, seededRandom } from '../../learners/random.js';
import { type Answer, type SharedRows, trainSharedNetwork } from '../../learners/shared-network/train.js';
import { stackRows } from '../../learners/sparse.js';
import { seenOf } from '../../scoring/next-visit/judges.js';
import { categoriesOf, type NextVisitExample, partlyEntered } from '../../tasks/next-visit.js';
import { readParameters } from '../../tensor/network.js';
import { rowMapOf } from '../../tensor/transfer.js';
import { categoryOf } from '../../timeline/timeline.js';
import { learnColumns, storedColumns } from '../design.js';
import { type NetworkRun, scheduleFor, stageRun } from '../networks.js';
import { type NextVisitData, type PretrainingExample, viewOf } from './data.js';
import { watchedRows } from './pretraining.js';
import type { NextVisitRecipe } from './recipe.js';

export interface FittedNetwork {
  readonly onnx: Uint8Array;
  readonly columns: StoredColumn[];
  readonly labels: readonly string[];
}

const keyOf = ({ name, aspect }: Column): string => `${name} ${aspect}`;

/** The network of a bundle, as a starting point. */
export function networkIn({ description, graphs }: NextVisitBundle): FittedNetwork | undefined {
  const { network } = description;
  return network && { onnx: graphs.network!, columns: network.columns, labels: fittedLabels(description) };
}

/** Pretrains, if there is anything to pretrain on, and then fits. */
export async function fitNetwork(
  data: NextVisitData,
  recipe: NextVisitRecipe,
  run: NetworkRun,
): Promise<FittedNetwork> {
  const { pretraining } = data;
  let start = run.from && networkIn(run.from);
  run.progress('Features', 0, 1);
  const columns = columnsFor([...data.train, ...pretraining], data, recipe, start);
  if (pretraining.length > 0) {
    const rows = { train: [...pretraining, ...data.train], tuning: watchedRows(pretraining), columns };
    const settings = { ...recipe.network, maxEpochs: recipe.network.pretrainingEpochs };
    start = await fitStage('Pretraining network', rows, data, { ...recipe, network: settings }, start, run);
  }
  const train = [...data.train, ...denseRows(data)];
  return fitStage('Network', { ...data, train, columns }, data, recipe, start, run);
}

/**
 * The pretraining visits that follow denser records than this cohort has. Fitting would otherwise forget that where a
 * record lists all that a person has, as a hospital's does, the chronic diagnoses come again.
 */
function denseRows(data: NextVisitData): PretrainingExample[] {
  const { high } = data.ranges.find(({ measure }) => measure === DENSITY)!;
  return data.pretraining.filter((example) => !example.isMasked && viewOf(data, example).extent[DENSITY]! > high);
}

/** A visit passes through each number of codes as it is filled in. The network fills the gaps between these. */
const ENTERED_COUNTS = [1, 2, 3, 4, 6, 9, 13, 20, 30];

/** Each visit once for each count that it reaches, with that many of its categories entered, drawn at random. */
export function withEntered(
  examples: readonly NextVisitExample[],
  labels: readonly string[],
  seed: number,
): NextVisitExample[] {
  const random = seededRandom(seed);
  return examples.flatMap((example) => {
    const categories = categoriesOf(example.diagnoses);
    const counts = ENTERED_COUNTS.filter((count) => count <= categories.length);
    return counts.map((count) => partlyEntered(example, labels, sample(categories, count, random)));
  });
}

/** `data`'s rows must have `entered`. From a fitted network, it needs half the epochs. */
export function fitRecommender(
  data: NextVisitData,
  recipe: NextVisitRecipe,
  start: FittedNetwork | undefined,
  run: NetworkRun,
): Promise<FittedNetwork> {
  const columns = columnsFor(data.train, data, recipe, start);
  const network = { ...recipe.network, maxEpochs: Math.ceil(recipe.network.maxEpochs / (start ? 2 : 1)) };
  return fitStage('Recommender', { ...data, columns }, data, { ...recipe, network }, start, run);
}

/** All of the starting network's columns stay, since it may know a code that these people hardly have. */
function columnsFor(
  examples: readonly PretrainingExample[],
  data: NextVisitData,
  { minPeoplePerFeature: minPeople }: NextVisitRecipe,
  start: FittedNetwork | undefined,
): Column[] {
  const view = (example: PretrainingExample): { features: Feature[] } => ({
    features: networkFeatures(viewOf(data, example)),
  });
  const old = start?.columns ?? [];
  const known = new Set(old.map(keyOf));
  return [
    ...old,
    ...learnColumns(examples, { view, isWanted: () => true, minPeople }).filter((column) => !known.has(keyOf(column))),
  ];
}

interface Stage {
  readonly train: readonly PretrainingExample[];
  readonly tuning: readonly PretrainingExample[];
  readonly columns: readonly Column[];
}

async function fitStage(
  name: string,
  { train, tuning, columns }: Stage,
  data: NextVisitData,
  { network, seed }: NextVisitRecipe,
  start: FittedNetwork | undefined,
  run: NetworkRun,
): Promise<FittedNetwork> {
  const { labels } = data;
  const encoder = createEncoder(columns);
  const indexes = new Map(labels.map((label, index) => [label, index]));
  function rowsOf(examples: readonly PretrainingExample[]): SharedRows {
    const answers: Answer[] = [];
    const x = stackRows(examples.length, columns.length, (row) => {
      const view = viewOf(data, examples[row]!);
      answers.push(answerOf(examples[row]!, view, indexes));
      // A cohort that is dated by the year would teach that everything happens in its one month.
      const isRead = ({ name }: Feature): boolean => name !== SEASON || !examples[row]!.isFromOtherCohort;
      return encoder.encode(networkFeatures(view).filter(isRead));
    });
    return { x, answers };
  }

  const rows = rowsOf(train);
  const parameters = start && readParameters(start.onnx);
  const [hiddenSize = network.hiddenSize, headSize = network.headSize] = parameters?.['head.hidden']!.shape ?? [];
  const settings = {
    ...scheduleFor(train.length, network, seed),
    columns: columns.length,
    labels: labels.length,
    aspects: RECURRENCE_ASPECTS,
    hiddenSize,
    headSize,
    // Only a code's name has its vocabulary before it.
    inputDropout: columns.map(({ name, aspect }) =>
      name.includes('/') && aspect !== 'entered' ? network.codeDropout : 0,
    ),
    start: start && {
      parameters: parameters!,
      columns: rowMapOf(columns.map(keyOf), start.columns.map(keyOf)),
      labels: rowMapOf(labels, start.labels),
    },
  };
  const { onnx } = await trainSharedNetwork(rows, rowsOf(tuning), settings, stageRun(run, name, 1));
  return { onnx, columns: storedColumns(columns, rows.x), labels };
}

function answerOf(example: PretrainingExample, view: HistoryView, indexes: ReadonlyMap<string, number>): Answer {
  const recurrences = recurrencesOf(view);
  const [came, entered] = [categoriesOf(example.diagnoses), categoriesOf(example.entered ?? [])];
  return {
    ...seenOf(recurrences, indexes),
    repeated: recurrences.trails
      .map(({ token }) => categoryOf(token))
      .map((category) => (example.isMasked || entered.includes(category) ? -1 : Number(came.includes(category)))),
    positives: example.positives,
    unknown: entered.flatMap((category) => indexes.get(category) ?? []),
  };
}
