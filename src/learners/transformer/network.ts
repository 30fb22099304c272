// The transformer's margins, and the loss of each objective. B is the batch, T the length and O counts the outputs.

import { causalMask } from '../../tensor/attention.js';
import { indices, input, type Value } from '../../tensor/graph.js';
import { labelLoss } from '../../tensor/labels.js';
import { embed, expand, reshape, split, sumIntoBins, sumTo, transpose } from '../../tensor/layout.js';
import { add, clamp, exp, log, matmul, multiply } from '../../tensor/math.js';
import type { Network } from '../../tensor/network.js';
import { crossEntropy } from '../../tensor/normalize.js';
import { type Layout, paddedLayout, raggedLayout } from '../../tensor/sequences.js';
import type { TransformerArchitecture } from './architecture.js';
import { decode, encode, type Encoded, type Model, tokenLogits } from './layers.js';
import { FIELDS, packedInput, START, tokensOf } from './visits.js';

/**
 * `visit`: generate the next visit, and predict the labels. `codes`: recover masked codes of the history.
 * `labels`: predict the labels alone.
 */
export type Objective = 'visit' | 'codes' | 'labels';

export interface TransformerDesign {
  readonly architecture: TransformerArchitecture;
  /** Including the special tokens. */
  readonly vocabularySize: number;
  /** The input token that each output stands for, or 0 for none. */
  readonly outputTokens: readonly number[];
  readonly objective: Objective;
  /** Applies to the embeddings, and to what each block adds. */
  readonly dropout: number;
}

/** A decoder's token is its id and its position. */
export const DECODER_FIELDS = 2;

/** Keeps odds and their reciprocals within float32. */
const MAX_LOG_ODDS = 40;

/** It maps `tokens`, which is packed rows, to `margins` [B, O]. Its loss reads `objectiveFeeds`. */
export function transformerNetwork(design: TransformerDesign, parameters: Network['parameters']): Network {
  const { architecture } = design;
  return {
    name: 'transformer',
    parameters,
    build({ weight, dropout }) {
      const served: Model = { architecture, weight, drop: (x) => x };
      const encoded = encodePacked(served);
      return {
        outputs: { margins: marginsOf(served, design, encoded, summaryOf(served, encoded)) },
        loss: lossOf({ ...served, drop: (x) => dropout(x, design.dropout) }, design),
      };
    },
  };
}

/** Encodes the input `tokens`. */
export function encodePacked(model: Model): Encoded {
  const { tokens, grid } = packedInput();
  return encode(model, tokens, paddedLayout(...grid, model.architecture.heads));
}

function lossOf(model: Model, design: TransformerDesign): Value {
  const { heads, decoderLayers } = model.architecture;
  const history = raggedLayout('history', FIELDS, heads);
  const encoded = encode(model, tokensOf(history.rows), history.layout);
  const onLabels = (summary: Value): Value => labelLoss(marginsOf(model, design, encoded, summary));

  if (design.objective === 'codes' && decoderLayers === 0) {
    return tokenLoss(model, embed(encoded.states, input('masked', 'int32', ['masks'])));
  }
  if (design.objective === 'labels' || decoderLayers === 0) return onLabels(summaryOf(model, encoded));

  const { rows, layout } = raggedLayout('decoder', DECODER_FIELDS, heads);
  const [ids, positions] = split(rows, 1, [1, 1]) as [Value, Value];
  const states = decodeAtOnce(model, encoded, ids, positions, layout);
  const generation = tokenLoss(model, states);
  return design.objective === 'codes' ? generation : add(generation, onLabels(layout.firsts(states)));
}

/** Decodes every position in one pass, each seeing those before it. */
export function decodeAtOnce(model: Model, encoded: Encoded, ids: Value, positions: Value, layout: Layout): Value {
  const mask = causalMask(layout.grid[1]);
  return decode(model, encoded, ids, positions, layout, (current) => ({ ...current, mask }));
}

function tokenLoss(model: Model, states: Value): Value {
  const column = states.shape.with(1, 1);
  const losses = crossEntropy(tokenLogits(model, states), input('answers', 'int32', column));
  return sumTo(multiply(losses, input('answerWeights', 'float32', column)), []);
}

/** [B, D]: the decoder's first state, or with no decoder the summary token's. */
function summaryOf(model: Model, encoded: Encoded): Value {
  const { heads, decoderLayers } = model.architecture;
  if (decoderLayers === 0) return encoded.layout.firsts(encoded.states);
  const [B] = encoded.layout.grid;
  const starts = expand(indices([START]), [B, 1]);
  return decodeAtOnce(model, encoded, starts, indices([0], [1, 1]), paddedLayout(B, 1, heads));
}

/**
 * An output's odds are those of a linear layer, plus those of being copied from each occurrence of its token. Adding
 * odds, not margins, lets a code that training hardly saw repeat as readily as a common one, whatever its base rate.
 */
function marginsOf(
  { weight }: Model,
  design: TransformerDesign,
  { tokens, states, layout }: Encoded,
  summary: Value,
): Value {
  const margins = matmul(summary, weight('output.weights'), { transposeB: true, plus: weight('output.bias') });
  if (design.outputTokens.every((token) => token === 0)) return margins;

  const oddsOf = (logOdds: Value): Value => exp(clamp(logOdds, MAX_LOG_ODDS));
  const { count, ofToken, ofOutput } = copyBins(design);
  const odds = layout.toGrid(oddsOf(matmul(states, weight('copy.weights'), { plus: weight('copy.bias') }))); // [B, T]
  const bins = reshape(embed(ofToken, layout.toGrid(tokens.ids)), layout.grid);
  const copied = embed(sumIntoBins(transpose(odds), transpose(bins), count), ofOutput); // [O, B]
  return log(add(oddsOf(margins), transpose(copied)));
}

/** A bin for each token that an output stands for. The other tokens fall in bin 0, and the other outputs read bin 1. */
function copyBins({ vocabularySize, outputTokens }: TransformerDesign): {
  count: number;
  ofToken: Value;
  ofOutput: Value;
} {
  const bins = new Int32Array(vocabularySize);
  let count = 2;
  for (const token of outputTokens) if (token !== 0) bins[token] ||= count++;
  const ofOutput = indices(outputTokens.map((token) => bins[token] || 1));
  return { count, ofToken: indices(bins, [vocabularySize, 1]), ofOutput };
}
