// Pretrains or fine-tunes the transformer.

import {
  type Schedule,
  type TrainedNetwork,
  type TrainingPlan,
  type TrainingRun,
  trainNetwork,
} from '../../tensor/train.js';
import { seededRandom } from '../random.js';
import { checkArchitecture } from './architecture.js';
import { baseMarginsOf, type Example, planOver } from './examples.js';
import { transformerNetwork } from './network.js';
import { objectiveFeeds, type ObjectiveSettings } from './objectives.js';
import { freshParameters, type Start, transferParameters } from './parameters.js';
import { FIRST_CODE_ID } from './visits.js';

/** Tokens × width. Batches of long rows are cut short, to bound the memory that the backward pass keeps. */
const MAX_BATCH_CELLS = 4096 * 768;

export interface TransformerSettings extends ObjectiveSettings, Schedule {
  readonly start?: Start | undefined;
}

/**
 * `onnx` maps `tokens`, the rows of `packVisits` with 0 after their ends, to the logits `margins` [batch, outputs].
 * A tuning loss is in nats an example: the sum over its known labels and its answers.
 */
export async function trainTransformer(
  train: readonly Example[],
  tuning: readonly Example[],
  settings: TransformerSettings,
  run: TrainingRun,
): Promise<TrainedNetwork> {
  return trainNetwork(planTransformer(train, tuning, settings), run);
}

export function planTransformer(
  train: readonly Example[],
  tuning: readonly Example[],
  settings: TransformerSettings,
): TrainingPlan {
  const { start, ...plain } = settings;
  const { architecture, vocabularySize, outputTokens, seed } = settings;
  checkArchitecture(architecture);
  const isToken = (id: number): boolean =>
    id === 0 || (Number.isInteger(id) && id >= FIRST_CODE_ID && id < vocabularySize);
  if (outputTokens.length === 0 || !outputTokens.every(isToken)) {
    throw new TypeError(
      `There must be outputs, each with the token 0 or one from ${FIRST_CODE_ID} to ${vocabularySize - 1}.`,
    );
  }
  const sizes = {
    vocabularySize,
    outputs: outputTokens.length,
    maxTokens: architecture.maxTokens,
    batchTokens: MAX_BATCH_CELLS / architecture.width,
  };
  const plan = planOver({ train, tuning }, sizes, plain, (batch, random) => objectiveFeeds(batch, settings, random));
  const fresh = freshParameters(architecture, vocabularySize, baseMarginsOf(train, sizes.outputs), seededRandom(seed));
  return { ...plan, network: transformerNetwork(settings, start ? transferParameters(fresh, start) : fresh) };
}
