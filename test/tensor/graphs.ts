import { seededRandom } from '../../src/learners/random.js';
import type { Feeds } from '../../src/tensor/batches.js';
import type { HostTensor, Value } from '../../src/tensor/graph.js';
import { openSession } from '../../src/tensor/runtime.js';
import { serialize } from '../../src/tensor/serialize.js';
import { product } from '../../src/tensor/shapes.js';
import { toTensors } from '../../src/tensor/steps.js';

export type Run = (feeds: Feeds) => Promise<Record<string, Float32Array>>;

/** Uniform within ±`bound`. */
export function noise(shape: readonly number[], seed: number, bound = 1): HostTensor & { data: Float32Array } {
  const random = seededRandom(seed);
  return { data: new Float32Array(product(shape)).map(() => (2 * random() - 1) * bound), shape };
}

/** Opens models or graphs on the CPU, and releases them when the file's tests end. Feeds that one lacks are ignored. */
export function runner(): (model: Uint8Array | Record<string, Value>, threads?: number) => Promise<Run> {
  const sessions: { release(): Promise<void> }[] = [];
  afterAll(() => Promise.all(sessions.map((session) => session.release())));
  return async (model, threads = 1) => {
    const bytes = ArrayBuffer.isView(model) ? model : serialize('test', model);
    const session = await openSession(bytes, { device: 'cpu', threads, spin: false });
    sessions.push(session);
    return async (feeds) => {
      const needed = Object.fromEntries(session.inputNames.map((name) => [name, feeds[name]]));
      const results = await session.run(await toTensors(needed));
      return Object.fromEntries(Object.entries(results).map(([name, { data }]) => [name, data as Float32Array]));
    };
  };
}
