// A network is written once, as a function of its weights. Training feeds them, and inference holds them as constants.

import type { Random } from './batches.js';
import { constant, type Value } from './graph.js';
import type { Dropout } from './masks.js';
import { serialize } from './serialize.js';
import { product } from './shapes.js';

export interface Parameter {
  readonly shape: readonly number[];
  readonly initial: Float32Array;
  /** Keeps its initial values. */
  readonly frozen?: boolean | undefined;
}

export interface Scope {
  readonly weight: (name: string) => Value;
  /** Does nothing outside training. */
  readonly dropout: Dropout['drop'];
}

export interface Network {
  readonly name: string;
  readonly parameters: Readonly<Record<string, Parameter>>;
  /** `loss` is a scalar. The inputs that only it reads, such as labels, stay out of the inference graph. */
  readonly build: (scope: Scope) => { readonly outputs: Readonly<Record<string, Value>>; readonly loss: Value };
}

/** A parameter that starts uniform within ±`bound`. */
export function uniformParameter(shape: readonly number[], bound: number, random: Random): Parameter {
  return { shape, initial: new Float32Array(product(shape)).map(() => (2 * random() - 1) * bound) };
}

/** Those that are not frozen. Outside this file, "the weights" are their values end to end, in this order. */
export function learnedParameters({ parameters }: Network): [string, Parameter][] {
  return Object.entries(parameters).filter(([, { frozen }]) => !frozen);
}

export function initialWeights(network: Network): Float32Array {
  const parts = learnedParameters(network).map(([, { initial }]) => initial);
  const weights = new Float32Array(parts.reduce((total, part) => total + part.length, 0));
  parts.reduce((start, part) => (weights.set(part, start), start + part.length), 0);
  return weights;
}

/** `learned` holds a value for each of `learnedParameters`. */
export function buildWith(
  network: Network,
  learned: readonly Value[],
  dropout: Scope['dropout'],
): ReturnType<Network['build']> {
  const values = new Map(learnedParameters(network).map(([name], i) => [name, learned[i]!]));
  for (const [name, { frozen, initial, shape }] of Object.entries(network.parameters)) {
    if (frozen) values.set(name, constant({ data: initial, shape }));
  }
  const weight = (name: string): Value => {
    if (!values.has(name)) throw new TypeError(`${network.name} has no parameter named ${name}.`);
    return values.get(name)!;
  };
  return network.build({ weight, dropout });
}

/** The network's outputs as an ONNX model that holds its weights. */
export function inferenceModel(network: Network, weights: Float32Array): Uint8Array {
  return serialize(network.name, buildFixed(network, weights).outputs);
}

/** The same graph, with the one output `loss`. */
export function lossModel(network: Network, weights: Float32Array): Uint8Array {
  return serialize(network.name, { loss: buildFixed(network, weights).loss });
}

function buildFixed(network: Network, weights: Float32Array): ReturnType<Network['build']> {
  let end = 0;
  const learned = learnedParameters(network).map(([, { shape, initial }]) =>
    constant({ data: weights.subarray(end, (end += initial.length)), shape }),
  );
  return buildWith(network, learned, (x) => x);
}
