import type { TransformerDescription } from '../../bundle/sequence.js';
import { visitsOf } from '../../features/visit-tokens.js';
import { threadsFor } from '../../learners/bigru.js';
import { type Example, FIRST_CODE_ID, packVisits } from '../../learners/transformer/index.js';
import { trainTransformer } from '../../learners/transformer/train.js';
import { idsOf } from '../../scoring/visits.js';
import { type NetworkRun, scheduleFor, stageRun } from '../networks.js';
import { architectureOf, learnVisitTokens, startFrom, withLearningRate } from '../transformer.js';
import { type OnsetData, type Rows, UNKNOWN } from './data.js';
import type { OnsetRecipe } from './recipe.js';
import type { Fitted } from './tabular.js';

const LEARNING_RATE = 5e-4;

/** TransformEHR's fine-tuning: a new linear layer for the outcomes, on a pretrained transformer if the run has one. */
export async function fitTransformerMember(
  data: OnsetData,
  recipe: OnsetRecipe,
  run: NetworkRun,
): Promise<Fitted & { description: TransformerDescription }> {
  const { examples, charts } = data.train;
  const architecture = architectureOf(recipe.transformer, run.from);
  const always = run.from?.description.transformer?.tokens ?? [];
  const tokens = learnVisitTokens(examples, (row) => charts[row]!, {
    minPeople: recipe.minPeoplePerFeature,
    always,
    time: architecture.time,
  });
  const ids = idsOf(tokens);
  const outputs = [...data.outcomes.keys()];
  const encode = ({ charts, sampled }: Rows): Example[] =>
    charts.map((chart, row) => ({
      history: visitsOf(chart, ids),
      positives: outputs.filter((output) => sampled[row * outputs.length + output] === 1),
      unknown: outputs.filter((output) => sampled[row * outputs.length + output] === UNKNOWN),
    }));
  const [train, tuning] = [encode(data.train), encode(data.tuning)];
  const labelled = (rows: readonly Example[]): Example[] =>
    rows.filter(({ unknown }) => unknown!.length < outputs.length);

  const start = startFrom(run.from, tokens, []);
  const { onnx } = await trainTransformer(
    labelled(train),
    labelled(tuning),
    {
      ...scheduleFor(
        labelled(train).length,
        withLearningRate(recipe.transformer, architecture, LEARNING_RATE),
        recipe.seed,
      ),
      architecture,
      vocabularySize: FIRST_CODE_ID + tokens.length,
      outputTokens: outputs.map(() => 0),
      objective: 'labels',
      visitDrop: 0,
      start: start && { ...start, outputs: outputs.map(() => -1) },
    },
    stageRun(run, 'Transformer', threadsFor(architecture.width)),
  );
  const graph = await run.engine.load(onnx);
  const marginsOf = (rows: readonly Example[]): Promise<Float32Array> =>
    graph.run(rows.map(({ history }) => packVisits(history, architecture)));
  return {
    member: { learner: 'transformer', graph: onnx },
    train: await marginsOf(train),
    tuning: await marginsOf(tuning),
    description: { architecture, tokens, generates: false },
  };
}
