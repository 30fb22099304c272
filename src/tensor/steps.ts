// Runs a network's graphs on a device. A training step, with its backward pass and its update, is one run of one graph.

import { adamFeeds, type AdamSettings, type AdamState, adamUpdate, STATE_NAMES } from './adamw.js';
import type { Feeds, Random } from './batches.js';
import { gradients } from './gradients.js';
import { input, type Target, typeOf, type Value, variable } from './graph.js';
import { reshape, split } from './layout.js';
import { createDropout } from './masks.js';
import { elementwise } from './math.js';
import { buildWith, learnedParameters, lossModel, type Network } from './network.js';
import { type Device, loadRuntime, openSession, type Tensor } from './runtime.js';
import { serialize } from './serialize.js';

export interface Placement {
  readonly device: Device;
  readonly threads?: number | undefined;
}

export interface StepSettings extends AdamSettings {
  /** The length of the learning rate's schedule. */
  readonly totalSteps: number;
  /** Makes the noise that dropout draws from. */
  readonly random: Random;
}

export interface Stepper {
  /** Takes step number `step`, counting from 0. `random` draws its dropout masks. */
  step(step: number, batch: Feeds, random: Random): Promise<{ loss: number; gradientNorm: number }>;
  /** Copies the state to the host. Otherwise it stays on the device. */
  read(): Promise<AdamState<Float32Array>>;
  close(): Promise<void>;
}

export function targetOf({ device, threads }: Placement): Target {
  return { serial: device === 'cpu' && threads === 1 };
}

export async function toTensors(feeds: Feeds): Promise<Record<string, Tensor>> {
  const { Tensor } = await loadRuntime();
  return Object.fromEntries(
    Object.entries(feeds).map(([name, feed]) => [name, new Tensor(typeOf(feed), feed.data, feed.shape)]),
  );
}

export async function openStepper(
  network: Network,
  start: AdamState<Float32Array>,
  settings: StepSettings,
  placement: Placement,
): Promise<Stepper> {
  const shape = [start.weights.length];
  const before = mapState((name) => input(name, 'float32', shape));
  const learned = learnedParameters(network).map(([, parameter]) => parameter);
  const sizes = learned.map(({ initial }) => initial.length);
  const parameters = split(before.weights, 0, sizes).map((part, i) => variable(reshape(part, learned[i]!.shape)));
  const dropout = createDropout(settings.random);
  const { loss } = buildWith(network, parameters, dropout.drop);
  const after = adamUpdate(before, parameters, gradients(loss, parameters, targetOf(placement)), settings);
  const model = serialize(network.name, { loss, gradientNorm: after.gradientNorm, ...asOutputs(after) });
  const session = await openSession(model, { ...placement, keepOnDevice: STATE_NAMES.map(nextOf) });

  // Under Node, getData() on a tensor in GPU memory aborts the process. A graph that copies it brings it to the host.
  const copier = serialize('copy', asOutputs(mapState((name) => elementwise('Identity', before[name]))));
  const reader = await openSession(copier, { device: placement.device, threads: 1 });

  let state = (await toTensors(mapState((name) => ({ data: start[name], shape })))) as AdamState<Tensor>;
  const discardState = (): void => STATE_NAMES.forEach((name) => state[name].dispose());
  return {
    async step(step, batch, random) {
      const feeds = await toTensors({
        ...batch,
        ...dropout.draw(random),
        ...adamFeeds(step, settings.totalSteps, settings),
      });
      const results = await session.run({ ...feeds, ...state });
      discardState();
      state = mapState((name) => results[nextOf(name)]!);
      return { loss: Number(results.loss!.data[0]), gradientNorm: Number(results.gradientNorm!.data[0]) };
    },
    async read() {
      const copies = await reader.run(state);
      return mapState((name) => copies[nextOf(name)]!.data as Float32Array);
    },
    async close() {
      discardState();
      await Promise.all([session.release(), reader.release()]);
    },
  };
}

/** Each batch's loss under fixed weights, with no dropout. */
export async function* lossesOf(
  network: Network,
  weights: Float32Array,
  batches: Iterable<Feeds>,
  placement: Placement,
): AsyncGenerator<number> {
  const session = await openSession(lossModel(network, weights), placement);
  try {
    for (const batch of batches) yield Number((await session.run(await toTensors(batch))).loss!.data[0]);
  } finally {
    await session.release();
  }
}

function nextOf(name: string): string {
  return `next.${name}`;
}

function asOutputs(state: AdamState<Value>): Record<string, Value> {
  return Object.fromEntries(STATE_NAMES.map((name) => [nextOf(name), state[name]]));
}

function mapState<T>(make: (name: keyof AdamState<T>) => T): AdamState<T> {
  return { weights: make('weights'), means: make('means'), squares: make('squares') };
}
