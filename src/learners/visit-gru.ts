// Doctor AI (Choi et al. 2016): a GRU that takes a step for each visit, and a layer over its last state.
// B is the batch, T counts the tokens and V the steps, D is the embeddings' width and H the state's.

import { padRows } from '../tensor/batches.js';
import { apply, type Axis, indices, type Value } from '../tensor/graph.js';
import { gru, gruParameters, gruWeights } from '../tensor/gru.js';
import { labelLoss } from '../tensor/labels.js';
import { cast, concat, embed, positionsAlong, reshape, sumTo, transpose } from '../tensor/layout.js';
import { add, elementwise, log, matmul, relu, subtract } from '../tensor/math.js';
import { type Network, type Scope, uniformParameter } from '../tensor/network.js';
import { product } from '../tensor/shapes.js';
import {
  type Schedule,
  type TrainedNetwork,
  type TrainingPlan,
  type TrainingRun,
  trainNetwork,
} from '../tensor/train.js';
import { type Random, seededRandom } from './random.js';
import { baseMarginsOf, type Example, labelFeeds, planOver } from './transformer/examples.js';
import { NO_VISIT, packedInput } from './transformer/visits.js';

const EMBEDDING_BOUND = 0.1;
const MAX_BATCH_TOKENS = 32_768;

export interface VisitGruSettings extends Schedule {
  /** Including the special tokens. */
  readonly vocabularySize: number;
  readonly outputs: number;
  readonly embeddingSize: number;
  readonly hiddenSize: number;
  /** How many GRUs are stacked. By default 2, as in the paper's best model. */
  readonly layers?: number | undefined;
  /** As given to `packVisits`. */
  readonly maxTokens: number;
  /** Applies to the visits' vectors and to the last state. */
  readonly dropout: number;
}

/**
 * `onnx` maps `tokens`, the rows of `packVisits` with 0 after their ends, to the logits `margins` [batch, outputs].
 * A tuning loss is in nats an example: the sum over its known labels.
 */
export async function trainVisitGru(
  train: readonly Example[],
  tuning: readonly Example[],
  settings: VisitGruSettings,
  run: TrainingRun,
): Promise<TrainedNetwork> {
  return trainNetwork(planVisitGru(train, tuning, settings), run);
}

export function planVisitGru(
  train: readonly Example[],
  tuning: readonly Example[],
  settings: VisitGruSettings,
): TrainingPlan {
  const plan = planOver({ train, tuning }, { ...settings, batchTokens: MAX_BATCH_TOKENS }, settings, (batch) => ({
    tokens: padRows(batch.rows),
    ...labelFeeds(batch, settings.outputs),
  }));
  return { ...plan, network: networkOf(settings, baseMarginsOf(train, settings.outputs), seededRandom(settings.seed)) };
}

function layersOf({ layers = 2 }: VisitGruSettings): string[] {
  return Array.from({ length: layers }, (_, i) => `gru.${i}`);
}

function networkOf(settings: VisitGruSettings, baseMargins: Float32Array, random: Random): Network {
  const { vocabularySize, outputs, embeddingSize: D, hiddenSize: H } = settings;
  return {
    name: 'visit GRU',
    parameters: {
      embeddings: uniformParameter([vocabularySize, D], EMBEDDING_BOUND, random),
      ...Object.fromEntries(
        layersOf(settings).flatMap((name, i) => Object.entries(gruParameters(name, i === 0 ? D + 1 : H, H, random))),
      ),
      'output.weights': uniformParameter([H, outputs], Math.sqrt(1 / H), random),
      'output.bias': { shape: [outputs], initial: baseMargins },
    },
    build(scope) {
      const margins = marginsOf(settings, scope);
      return { outputs: { margins }, loss: labelLoss(margins) };
    },
  };
}

/** Steps are laid out as visits are numbered, so the GRU reads them in reverse: the oldest first, and the context last. */
function marginsOf(settings: VisitGruSettings, { weight, dropout }: Scope): Value {
  const { dropout: rate, hiddenSize: H } = settings;
  const { tokens, grid } = packedInput();
  const [B, T] = grid;
  const numbers = reshape(cast(tokens.visits, 'float32'), [B, 1, T]);
  const largest = apply('ReduceMax', [numbers], { type: 'float32', shape: [] }, { keepdims: 0 });
  const V: Axis = { name: 'steps', size: () => cast(reshape(largest, [1]), 'int64') };

  /** [B, V, T]: 1 where a token belongs to the visit `back` steps before each step's own. */
  const members = (back: number): Value => {
    const wanted = add(reshape(positionsAlong(V), [V, 1]), NO_VISIT + back);
    return cast(elementwise('Equal', numbers, wanted), 'float32');
  };
  const [own, previous] = [members(0), members(1)];
  const sizeOf = (visits: Value): Value => sumTo(visits, [B, V, 1]);
  const daysOf = (visits: Value): Value =>
    elementwise('Div', matmul(visits, reshape(tokens.days, [B, T, 1])), add(relu(subtract(sizeOf(visits), 1)), 1));
  // The first visit has no previous one, so its difference is not positive, and its gap is 0.
  const logGaps = log(add(relu(subtract(daysOf(previous), daysOf(own))), 1));
  const sums = matmul(own, embed(weight('embeddings'), reshape(tokens.ids, grid))); // [B, V, D]

  const byStep = (x: Value): Value => transpose(x, [1, 0, 2]);
  const padding = byStep(relu(subtract(1, sizeOf(own)))); // [V, B, 1]
  const states = layersOf(settings).reduce(
    (x, name) => gru(x, padding, gruWeights(name, weight), 'reverse'),
    byStep(concat([dropout(sums, rate), logGaps], 2)),
  ); // [V, B, H]
  const last = reshape(embed(reshape(states, [V, product([B, H])]), indices([0])), [B, H]);
  return matmul(dropout(last, rate), weight('output.weights'), { plus: weight('output.bias') });
}
