/** Enough calls at once to fill a device's batches, and few enough that their features fit in little memory. */
const AT_ONCE = 1024;

/** Scores many charts, in order. */
export async function* scoreEach<T, Result>(
  examples: readonly T[],
  score: (example: T) => Promise<Result>,
): AsyncGenerator<(readonly [T, Result])[]> {
  for (let start = 0; start < examples.length; start += AT_ONCE) {
    const some = examples.slice(start, start + AT_ONCE);
    yield Promise.all(some.map(async (example) => [example, await score(example)] as const));
  }
}
