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
import { product } from './shapes.js';

/**
 * The most weights that the optimiser takes as one vector, unless one parameter has more. A CPU is quickest when a
 * vector stays in its cache through all the passes, and a GPU when there are few passes to launch.
 */
const GROUP_SIZES = { cpu: 2 ** 16, gpu: 2 ** 24 };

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
  const groups = groupsOf(network, placement.device).map(({ shapes, from, to }, i) => {
    const before = mapState((name) => input(`${name}.${i}`, 'float32', [to - from]));
    const parts = split(
      before.weights,
      0,
      shapes.map((shape) => product(shape)),
    );
    return { ...before, from, to, parameters: parts.map((part, k) => variable(reshape(part, shapes[k]!))) };
  });
  const parameters = groups.flatMap((group) => group.parameters);
  const dropout = createDropout(settings.random);
  const { loss } = buildWith(network, parameters, dropout.drop);
  const found = gradients(loss, parameters, targetOf(placement));
  const { states, gradientNorm } = adamUpdate(
    groups.map((group) => ({ ...group, gradients: found.splice(0, group.parameters.length) })),
    settings,
  );

  /** The vectors of the state. `id` names one as an input, and `nextOf(id)` as an output. */
  const vectors = groups.flatMap(({ from, to }, i) =>
    STATE_NAMES.map((name) => ({ id: `${name}.${i}`, name, i, from, to })),
  );
  type Vector = (typeof vectors)[number];
  const asInputs = <T>(make: (vector: Vector) => T): Record<string, T> =>
    Object.fromEntries(vectors.map((vector) => [vector.id, make(vector)]));
  const asOutputs = (make: (vector: Vector) => Value): Record<string, Value> =>
    Object.fromEntries(vectors.map((vector) => [nextOf(vector.id), make(vector)]));

  const after = asOutputs(({ name, i }) => states[i]![name]);
  const model = serialize(network.name, { loss, gradientNorm, ...after });
  const session = await openSession(model, { ...placement, keepOnDevice: Object.keys(after) });

  // Under Node, getData() on a tensor in GPU memory aborts the process. A graph that copies it brings it to the host.
  const copier = serialize(
    'copy',
    asOutputs(({ name, i }) => elementwise('Identity', groups[i]![name])),
  );
  const reader = placement.device === 'webgpu' ? await openSession(copier, placement) : undefined;

  let state = await toTensors(
    asInputs(({ name, from, to }) => ({ data: start[name].subarray(from, to), shape: [to - from] })),
  );
  const discardState = (): void => Object.values(state).forEach((tensor) => tensor.dispose());
  return {
    async step(step, batch, random) {
      const feeds = await toTensors({
        ...batch,
        ...dropout.draw(random),
        ...adamFeeds(step, settings.totalSteps, settings),
      });
      const results = await session.run({ ...feeds, ...state });
      discardState();
      state = asInputs(({ id }) => results[nextOf(id)]!);
      return { loss: Number(results.loss!.data[0]), gradientNorm: Number(results.gradientNorm!.data[0]) };
    },
    async read() {
      const copies = await reader?.run(state);
      const whole = mapState(() => new Float32Array(start.weights.length));
      for (const { id, name, from } of vectors) {
        whole[name].set((copies?.[nextOf(id)] ?? state[id]!).data as Float32Array, from);
      }
      return whole;
    },
    async close() {
      discardState();
      await Promise.all([session.release(), reader?.release()]);
    },
  };
}

/** Consecutive parameters that are updated together, and where they lie among the weights. */
function groupsOf(network: Network, device: Device): { shapes: (readonly number[])[]; from: number; to: number }[] {
  const limit = GROUP_SIZES[device === 'cpu' ? 'cpu' : 'gpu'];
  const groups: ReturnType<typeof groupsOf> = [];
  for (const [, { shape, initial }] of learnedParameters(network)) {
    const last = groups.at(-1);
    const end = last?.to ?? 0;
    if (!last || end + initial.length - last.from > limit) groups.push({ shapes: [], from: end, to: end });
    groups.at(-1)!.shapes.push(shape);
    groups.at(-1)!.to += initial.length;
  }
  return groups;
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

function mapState<T>(make: (name: keyof AdamState<T>) => T): AdamState<T> {
  return { weights: make('weights'), means: make('means'), squares: make('squares') };
}
