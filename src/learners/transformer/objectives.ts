// Turns a batch of examples into what each objective's loss reads.

import type { Feeds } from '../../tensor/batches.js';
import { raggedFeeds } from '../../tensor/sequences.js';
import { type Random, sample, seededRandom } from '../random.js';
import { MASKED_SHARE, type TransformerArchitecture } from './architecture.js';
import { type Batch, labelFeeds } from './examples.js';
import { DECODER_FIELDS, type TransformerDesign } from './network.js';
import { END, FIELDS, MASK, NO_VISIT, packVisits, START } from './visits.js';

export interface ObjectiveSettings extends TransformerDesign {
  /** Under the objective `visit`, the chance that a step leaves out each visit of a history. */
  readonly visitDrop: number;
}

/** Without `random`, which is in tuning, no visit is dropped, and a batch gets the same masks every time. */
export function objectiveFeeds(batch: Batch, settings: ObjectiveSettings, random?: Random): Feeds {
  const { architecture, objective, outputTokens, visitDrop } = settings;
  if (objective === 'codes')
    return maskedFeeds(batch, architecture, random ?? seededRandom(batch.rows[0]!.reduce((a, b) => a + b)));

  const dropping = objective === 'visit' && visitDrop > 0 && random;
  const rows = dropping
    ? batch.examples.map(({ history: { context, visits } }) =>
        packVisits({ context, visits: visits.filter(() => random() >= visitDrop) }, architecture),
      )
    : batch.rows;
  const feeds = {
    ...raggedFeeds('history', rows, FIELDS, architecture.heads),
    ...labelFeeds(batch, outputTokens.length),
  };
  if (objective === 'labels' || architecture.decoderLayers === 0) return feeds;
  const answers = batch.examples.map(({ next }) => (next ? [...next, END].slice(0, architecture.maxCodes) : []));
  return { ...feeds, ...decoderFeeds(answers, batch.weight, architecture) };
}

function maskedFeeds({ rows, weight }: Batch, architecture: TransformerArchitecture, random: Random): Feeds {
  const masks = rows.map((row) => chooseMasks(row, random));
  const answers = rows.map((row, i) => masks[i]!.map((position) => row[position * FIELDS]!));
  const hidden = rows.map((row, i) => {
    const copy = row.slice();
    for (const position of masks[i]!) copy[position * FIELDS] = MASK;
    return copy;
  });
  const feeds = raggedFeeds('history', hidden, FIELDS, architecture.heads);
  if (architecture.decoderLayers > 0) return { ...feeds, ...decoderFeeds(answers, weight, architecture) };

  const firsts = feeds['history.firsts']!.data as Int32Array;
  // The last has no answer. It keeps the tensors from being empty when no history has a code.
  const masked = Int32Array.from([
    ...masks.flatMap((positions, i) => positions.map((position) => firsts[i]! + position)),
    0,
  ]);
  return {
    ...feeds,
    masked: { data: masked, shape: [masked.length] },
    ...answerFeeds(answers.flat(), masked.length, weight),
  };
}

/** The positions of a quarter of the visits' codes, in order. The count is rounded at random, so that the share holds. */
function chooseMasks(row: Int32Array, random: Random): number[] {
  const codes = [...Array(row.length / FIELDS).keys()].filter((position) => row[position * FIELDS + 1] !== NO_VISIT);
  return sample(codes, Math.floor(codes.length * MASKED_SHARE + random()), random).sort((a, b) => a - b);
}

/** Teacher forcing: the decoder reads `START`, and then each answer but the last. */
function decoderFeeds(answers: readonly number[][], weight: number, { heads }: TransformerArchitecture): Feeds {
  const sequences = answers.map((ids) => [START, ...ids.slice(0, -1)].flatMap((id, position) => [id, position]));
  const feeds = raggedFeeds('decoder', sequences, DECODER_FIELDS, heads);
  const aligned = answers.flatMap((ids) => (ids.length > 0 ? ids : [0]));
  return { ...feeds, ...answerFeeds(aligned, feeds.decoder!.shape[0]!, weight) };
}

/** An answer of 0 is none, and so are the rows after the last. */
function answerFeeds(ids: readonly number[], rows: number, weight: number): Feeds {
  const [answers, weights] = [new Int32Array(rows), new Float32Array(rows)];
  answers.set(ids);
  ids.forEach((id, row) => (weights[row] = id === 0 ? 0 : weight));
  return { answers: { data: answers, shape: [rows, 1] }, answerWeights: { data: weights, shape: [rows, 1] } };
}
