import { availableParallelism, totalmem } from 'node:os';

const BYTES_A_THREAD = 2 ** 29;

/** One a core, as far as the memory goes. */
export function defaultThreads(): number {
  const memory = Math.min(totalmem(), process.constrainedMemory() || Infinity);
  return Math.max(1, Math.min(availableParallelism(), Math.floor(memory / BYTES_A_THREAD)));
}
