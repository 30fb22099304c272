const MAX_ENTRIES = 10_000;
const MAX_KEY_LENGTH = 300;

/** Defers a load until its first use, and keeps the result. */
export function once<T extends object>(load: () => T): () => T {
  let value: T | undefined;
  return () => (value ??= load());
}

/** Caches a function of chart text. Keys come from outside, so both their number and their length are bounded. */
export function memoize<T>(compute: (key: string) => T): (key: string) => T {
  const cache = new Map<string, T>();
  return (key) => {
    const cached = cache.get(key);
    if (cached !== undefined || cache.has(key)) return cached as T;
    const value = compute(key);
    if (key.length <= MAX_KEY_LENGTH) {
      if (cache.size >= MAX_ENTRIES) cache.clear();
      cache.set(key, value);
    }
    return value;
  };
}
