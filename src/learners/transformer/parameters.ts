// The transformer's weights as they start: at random, or taken from another model.

import type { HostTensor } from '../../tensor/graph.js';
import { type Parameter, uniformParameter } from '../../tensor/network.js';
import { transferred } from '../../tensor/transfer.js';
import type { Random } from '../random.js';
import { decoderPositions, type TransformerArchitecture } from './architecture.js';
import { FIRST_CODE_ID, NO_VISIT } from './visits.js';

/** Another model of the same architecture, whose vocabulary and outputs may differ. */
export interface Start {
  readonly parameters: Readonly<Record<string, HostTensor>>;
  /** For each id, the other model's id, or -1 for a fresh row. The special tokens always keep theirs. */
  readonly tokens: readonly number[];
  /** For each output, the other model's output, or -1 for a fresh one. */
  readonly outputs: readonly number[];
}

/** The log-odds at which one occurrence of a token first makes its output likely. */
const COPY_BIAS = -2;

export function freshParameters(
  architecture: TransformerArchitecture,
  vocabularySize: number,
  baseMargins: Float32Array,
  random: Random,
): Record<string, Parameter> {
  const { width: D, feedForward: F, encoderLayers, decoderLayers, maxTokens } = architecture;
  const vector = (initial: Float32Array): Parameter => ({ shape: [initial.length], initial });
  // An embedding starts with a length of about 1, and so does what a block adds to it.
  const table = (rows: number): Parameter => uniformParameter([rows, D], Math.sqrt(3 / D), random);
  const reading = (columns: number): Parameter => uniformParameter([D, columns], Math.sqrt(1 / D), random);
  const writing = (rows: number): Parameter => uniformParameter([rows, D], Math.sqrt(4 / (rows * D)), random);

  const parameters: Record<string, Parameter> = {
    'tokens.embeddings': table(vocabularySize),
    'tokens.bias': vector(new Float32Array(vocabularySize)),
    visits: table(NO_VISIT + maxTokens),
    ...(decoderLayers > 0 && { positions: table(decoderPositions(architecture)) }),
  };
  function addLayer(layer: string, attentions: readonly string[]): void {
    for (const name of attentions) {
      for (const part of ['query', 'key', 'value']) parameters[`${layer}.${name}.${part}`] = reading(D);
      parameters[`${layer}.${name}.out`] = writing(D);
    }
    parameters[`${layer}.hidden.weights`] = reading(F);
    parameters[`${layer}.hidden.bias`] = vector(new Float32Array(F));
    parameters[`${layer}.hidden.out`] = writing(F);
  }
  for (let i = 0; i < encoderLayers; i++) addLayer(`encoder.${i}`, ['self']);
  for (let i = 0; i < decoderLayers; i++) addLayer(`decoder.${i}`, ['self', 'cross']);
  return {
    ...parameters,
    'output.weights': uniformParameter([baseMargins.length, D], 1 / D, random),
    'output.bias': vector(baseMargins),
    'copy.weights': uniformParameter([D, 1], 1 / D, random),
    'copy.bias': vector(Float32Array.of(COPY_BIAS)),
  };
}

/** `fresh`, with everything that `start` has for it. The names `tokens.*` and `output.*` have a row for each of those. */
export function transferParameters(
  fresh: Readonly<Record<string, Parameter>>,
  start: Start,
): Record<string, Parameter> {
  const tokens = start.tokens.map((old, id) => (id < FIRST_CODE_ID ? id : old));
  return transferred(fresh, start.parameters, { tokens, output: start.outputs });
}
