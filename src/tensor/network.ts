// A network is written once, as a function of its weights. Training feeds them, and inference holds them as constants.

import type { Random } from './batches.js';
import { constant, type HostTensor, type Value } from './graph.js';
import type { Dropout } from './masks.js';
import { serialize } from './serialize.js';
import { product } from './shapes.js';

export { readParameters } from './serialize.js';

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

/** Every parameter by name: those that are learned as views of `weights`, and the frozen ones as they started. */
export function namedWeights({ parameters }: Network, weights: Float32Array): Record<string, HostTensor> {
  let end = 0;
  return Object.fromEntries(
    Object.entries(parameters).map(([name, { shape, initial, frozen }]) => [
      name,
      { data: frozen ? initial : weights.subarray(end, (end += initial.length)), shape },
    ]),
  );
}

/** `learned` holds a value for each of `learnedParameters`. */
export function buildWith(
  network: Network,
  learned: readonly Value[],
  dropout: Scope['dropout'],
): ReturnType<Network['build']> {
  const values = Object.fromEntries(learnedParameters(network).map(([name], i) => [name, learned[i]!]));
  for (const [name, { frozen, initial, shape }] of Object.entries(network.parameters)) {
    if (frozen) values[name] = constant({ data: initial, shape });
  }
  return network.build(scopeOf(network.name, values, dropout));
}

export function constantsOf(tensors: Readonly<Record<string, HostTensor>>): Record<string, Value> {
  return Object.fromEntries(Object.entries(tensors).map(([name, tensor]) => [name, constant(tensor)]));
}

export function scopeOf(
  network: string,
  values: Readonly<Record<string, Value>>,
  dropout: Scope['dropout'] = (x) => x,
): Scope {
  const weight = (name: string): Value => {
    if (!Object.hasOwn(values, name)) throw new TypeError(`${network} has no parameter named ${name}.`);
    return values[name]!;
  };
  return { weight, dropout };
}

/** The network's outputs as an ONNX model. It holds every parameter, even one that only the loss needs, for `readParameters`. */
export function inferenceModel(network: Network, weights: Float32Array): Uint8Array {
  const parameters = constantsOf(namedWeights(network, weights));
  return serialize(network.name, network.build(scopeOf(network.name, parameters)).outputs, parameters);
}

/** The same graph, with the one output `loss`. */
export function lossModel(network: Network, weights: Float32Array): Uint8Array {
  const { loss } = network.build(scopeOf(network.name, constantsOf(namedWeights(network, weights))));
  return serialize(network.name, { loss });
}
