import { onsetChart } from '../../features/onset/chart.js';
import { type Bins, encodeTokens, FIRST_TOKEN_ID, tokenIds, tokensOf } from '../../features/onset/tokens.js';
import { type Sequences, threadsFor, trainBiGru } from '../../learners/bigru.js';
import { seededRandom } from '../../learners/random.js';
import { fitSkipGram } from '../../learners/skip-gram.js';
import type { Timeline } from '../../timeline/timeline.js';
import { countPeople } from '../design.js';
import { type NetworkRun, stageRun } from '../networks.js';
import type { Progress } from '../progress.js';
import { type OnsetData, type Rows, UNKNOWN } from './data.js';
import type { OnsetRecipe } from './recipe.js';
import type { Fitted } from './tabular.js';

export interface Vocabulary {
  readonly bins: Bins;
  readonly tokens: readonly string[];
}

export function learnTokens({ train }: OnsetData, bins: Bins, recipe: OnsetRecipe): string[] {
  const counts = countPeople(train.examples, (row) => tokensOf(train.charts[row]!, bins).map(({ text }) => text));
  return [...counts.keys()].filter((text) => counts.get(text)! >= recipe.minPeoplePerFeature).sort();
}

/**
 * What skip-gram may read of each training person: their chart up to their first index time, so that no outcome
 * that is being predicted is in it. Whoever has no row is cut off at the last index time of all.
 */
export function cutOffs({ train }: OnsetData, people: readonly Timeline[]): Map<Timeline, number> {
  const last = train.examples.reduce((latest, { at }) => Math.max(latest, at), -Infinity);
  const times = new Map(people.map((timeline) => [timeline, last]));
  for (const { timeline, at } of train.examples) times.set(timeline, Math.min(at, times.get(timeline) ?? at));
  return times;
}

export function pretrain(
  times: ReadonlyMap<Timeline, number>,
  { bins, tokens }: Vocabulary,
  recipe: OnsetRecipe,
  progress: Progress,
): Float32Array {
  const ids = tokenIds(tokens);
  const random = seededRandom(recipe.seed);
  const sentences = [...times].map(([timeline, at]) =>
    encodeTokens(tokensOf(onsetChart(timeline, at, recipe.inputs), bins, random), ids),
  );
  const settings = { ...recipe.skipGram, size: recipe.bigru.embeddingSize, seed: recipe.seed };
  return fitSkipGram(sentences, FIRST_TOKEN_ID + tokens.length, settings, (done, total) =>
    progress('Skip-gram', done, total),
  );
}

/** One network for all the outcomes, so that the rare ones borrow from the rest. */
export async function fitBiGruMember(
  data: OnsetData,
  { bins, tokens }: Vocabulary,
  embeddings: Float32Array | undefined,
  recipe: OnsetRecipe,
  run: NetworkRun,
): Promise<Fitted> {
  const outputs = data.outcomes.length;
  const ids = tokenIds(tokens);
  const encode = ({ charts }: Rows): Int32Array[] => charts.map((chart) => encodeTokens(tokensOf(chart, bins), ids));
  const [train, tuning] = [encode(data.train), encode(data.tuning)];
  const sampledOf = (sequences: readonly Int32Array[], { sampled }: Rows): Sequences => {
    const labelsAt = (row: number): Int8Array => sampled.subarray(row * outputs, (row + 1) * outputs);
    const rows = [...sequences.keys()].filter((row) => labelsAt(row).some((label) => label !== UNKNOWN));
    return {
      tokens: rows.map((row) => sequences[row]!),
      labels: Int8Array.from(rows.flatMap((row) => [...labelsAt(row)])),
    };
  };

  const { embeddings: mode, ...settings } = recipe.bigru;
  const { onnx } = await trainBiGru(
    sampledOf(train, data.train),
    sampledOf(tuning, data.tuning),
    {
      ...settings,
      vocabularySize: FIRST_TOKEN_ID + tokens.length,
      outputs,
      seed: recipe.seed,
      embeddings,
      frozen: mode === 'frozen',
    },
    stageRun(run, 'BiGRU', threadsFor(settings.hiddenSize)),
  );
  const graph = await run.engine.load(onnx);
  return {
    member: { learner: 'bigru', graph: onnx },
    train: await graph.run(train),
    tuning: await graph.run(tuning),
  };
}
