import type { Example } from '../tasks/task.js';
import type { Model, Scores } from './model.js';

/** Enough calls at once to fill a device's batches, and few enough that their features fit in little memory. */
const AT_ONCE = 1024;

/** Scores many charts, in order. */
export async function* scoreEach<T extends Example>(
  model: Pick<Model, 'score'>,
  examples: readonly T[],
): AsyncGenerator<(readonly [T, Scores])[]> {
  for (let start = 0; start < examples.length; start += AT_ONCE) {
    const some = examples.slice(start, start + AT_ONCE);
    yield Promise.all(some.map(async (example) => [example, await model.score(example.timeline, example)] as const));
  }
}
