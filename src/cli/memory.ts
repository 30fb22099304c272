// The memory cap of the commands that hold charts.

import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import { InvalidArgumentError, Option } from 'commander';
import { ForechartError } from '../platform/errors.js';

export const MB = 2 ** 20;
/** Node, the terminology, and the buffers of reading. */
const PROGRAM_MB = 500;
const USUAL_CAP_MB = 4096;
const SHARE_OF_MACHINE = 0.75;

export interface MemoryFlags {
  /** In MB. */
  readonly memory?: number;
}

export function memoryOption(): Option {
  const about =
    'the most memory to use, such as 8GB; a larger cohort is sampled. Default: 4GB, or less on a small machine';
  return new Option('--memory <size>', about).argParser((text) => {
    const [, number, unit] = /^(\d+(?:\.\d+)?) ?([gm])(?:i?b)?$/i.exec(text.trim()) ?? [];
    if (unit) return Number(number) * (unit.toLowerCase() === 'g' ? 1024 : 1);
    throw new InvalidArgumentError('It must be a size like 800MB or 8GB.');
  });
}

/** The cap, and the bytes of it that are left for charts and rows beside the program and `fixedMb`. */
export function memoryFor({ memory }: MemoryFlags, fixedMb: number): { capMb: number; bytes: number } {
  const heapMb = getHeapStatistics().heap_size_limit / MB;
  const machineMb = Math.min(totalmem(), process.constrainedMemory() || Infinity) / MB;
  const capMb = memory ?? Math.floor(Math.min(USUAL_CAP_MB, heapMb, SHARE_OF_MACHINE * machineMb));
  const leastMb = PROGRAM_MB + fixedMb;
  if (capMb <= leastMb) {
    const message = `The program and these learners take ${leastMb} MB before any chart, and the cap is ${capMb} MB. Raise --memory`;
    throw new ForechartError('invalid-input', message);
  }
  if (capMb - leastMb > heapMb) {
    const message = `--memory is more than Node's heap of ${Math.floor(heapMb)} MB can use. Set NODE_OPTIONS=--max-old-space-size=${Math.ceil(capMb)} too`;
    throw new ForechartError('invalid-input', message);
  }
  return { capMb, bytes: (capMb - leastMb) * MB };
}
