// The learners that read visits in order: TransformEHR, and Doctor AI's recurrent network.

import type { NextVisitDescription } from '../../bundle/next-visit.js';
import type { TransformerDescription } from '../../bundle/sequence.js';
import { priorityOrder, type TokenIds, visitsOf } from '../../features/visit-tokens.js';
import { threadsFor } from '../../learners/bigru.js';
import { type Example, FIRST_CODE_ID, type Start } from '../../learners/transformer/index.js';
import { trainTransformer } from '../../learners/transformer/train.js';
import { trainVisitGru } from '../../learners/visit-gru.js';
import { idsOf } from '../../scoring/visits.js';
import { categoryOf } from '../../timeline/timeline.js';
import { type NetworkRun, scheduleFor, stageRun } from '../networks.js';
import { architectureOf, learnVisitTokens, startFrom, withLearningRate } from '../transformer.js';
import { type NextVisitData, type PretrainingExample, viewOf } from './data.js';
import { watchedRows } from './pretraining.js';
import type { NextVisitRecipe } from './recipe.js';

const LEARNING_RATE = 3e-3;

const tokenOf = (category: string): string => `ICD10CM/${category}`;

function tokensFor(
  examples: readonly PretrainingExample[],
  data: NextVisitData,
  recipe: NextVisitRecipe,
  { known = [], time = true }: { known?: readonly string[]; time?: boolean } = {},
): string[] {
  const always = [...data.labels.map(tokenOf), ...known];
  return learnVisitTokens(examples, (row) => viewOf(data, examples[row]!), {
    minPeople: recipe.minPeoplePerFeature,
    always,
    time,
  });
}

function encode(examples: readonly PretrainingExample[], data: NextVisitData, ids: TokenIds): Example[] {
  const outputs = new Map(data.labels.map((label, output) => [tokenOf(label), output]));
  return examples.map((example) => {
    const view = viewOf(data, example);
    const next = priorityOrder(example.diagnoses, ({ code }) => ids.get(tokenOf(categoryOf(code))));
    return {
      history: visitsOf(view, ids),
      next: next.length > 0 ? next : undefined,
      positives: example.positives,
      unknown: example.isMasked && view.trails.flatMap(({ token }) => outputs.get(token) ?? []),
    };
  });
}

/**
 * Under visit masking, pretraining and fitting are one objective on two sets of rows. Under code masking, as for BERT,
 * pretraining recovers codes of the histories, and fitting learns the labels alone.
 */
export async function fitTransformer(
  data: NextVisitData,
  recipe: NextVisitRecipe,
  run: NetworkRun,
): Promise<{ onnx: Uint8Array; description: TransformerDescription }> {
  const { seed } = recipe;
  const architecture = architectureOf(recipe.transformer, run.from);
  const settings = withLearningRate(recipe.transformer, architecture, LEARNING_RATE);
  run.progress('Tokens', 0, 1);
  const known = run.from?.description.transformer?.tokens;
  const tokens = tokensFor([...data.train, ...data.pretraining], data, recipe, { known, time: architecture.time });
  const ids = idsOf(tokens);
  const masksCodes = settings.masking === 'codes';
  const design = {
    architecture,
    vocabularySize: FIRST_CODE_ID + tokens.length,
    outputTokens: data.labels.map((label) => ids.get(tokenOf(label))!),
    visitDrop: settings.visitDrop,
  };
  const threads = threadsFor(architecture.width);

  let start: Start | undefined = startFrom(run.from, tokens, data.labels);
  if (data.pretraining.length > 0) {
    // Code masking hides codes itself, so it gets back those that a masked day had hidden.
    const rows = encode(data.pretraining, data, ids).map((row, i) =>
      masksCodes && data.pretraining[i]!.isMasked ? withNextRestored(row) : row,
    );
    const schedule = scheduleFor(rows.length, { ...settings, maxEpochs: settings.pretrainingEpochs }, seed);
    const { weights } = await trainTransformer(
      rows,
      watchedRows(rows),
      { ...design, ...schedule, objective: masksCodes ? 'codes' : 'visit', start },
      stageRun(run, 'Pretraining transformer', threads),
    );
    start = {
      parameters: weights,
      tokens: [...Array(design.vocabularySize).keys()],
      outputs: data.labels.map((_, output) => (masksCodes ? -1 : output)),
    };
  }
  const { onnx } = await trainTransformer(
    encode(data.train, data, ids),
    encode(data.tuning, data, ids),
    { ...design, ...scheduleFor(data.train.length, settings, seed), objective: masksCodes ? 'labels' : 'visit', start },
    stageRun(run, 'Transformer', threads),
  );
  return { onnx, description: { architecture, tokens, generates: !masksCodes && architecture.decoderLayers > 0 } };
}

function withNextRestored({ history: { context, visits }, next = [] }: Example): Example {
  const { codes, daysAgo } = visits[0] ?? { codes: [], daysAgo: 0 };
  return { history: { context, visits: [{ codes: [...next, ...codes], daysAgo }] } };
}

export async function fitRecurrent(
  data: NextVisitData,
  recipe: NextVisitRecipe,
  run: NetworkRun,
): Promise<{ onnx: Uint8Array; description: NonNullable<NextVisitDescription['recurrent']> }> {
  const { recurrent: settings, seed } = recipe;
  const tokens = tokensFor(data.train, data, recipe);
  const ids = idsOf(tokens);
  const { onnx } = await trainVisitGru(
    encode(data.train, data, ids),
    encode(data.tuning, data, ids),
    {
      ...settings,
      ...scheduleFor(data.train.length, settings, seed),
      vocabularySize: FIRST_CODE_ID + tokens.length,
      outputs: data.labels.length,
    },
    stageRun(run, 'Recurrent', threadsFor(settings.hiddenSize)),
  );
  return { onnx, description: { maxTokens: settings.maxTokens, tokens } };
}
