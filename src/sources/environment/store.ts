// A folder holds one file, so that a rename replaces all of it at once: a line of JSON that lists the stations and
// postal codes, then each station's days as little-endian float32.

import { closeSync, mkdirSync, openSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import type { Position } from '../../timeline/timeline.js';
import { ENVIRONMENT_VARIABLES, type EnvironmentVariable } from './environment.js';

const FORMAT_VERSION = 1;
const DATA_FILE = 'environment.bin';
const LOCK_FILE = 'import.lock';
const BYTES = Float32Array.BYTES_PER_ELEMENT;

export const VARIABLES = Object.keys(ENVIRONMENT_VARIABLES) as EnvironmentVariable[];

export interface Station extends Position {
  readonly id: string;
  /** A state's FIPS code, or the file's own word. It may be empty. */
  readonly region: string;
}

/** One variable at one station. */
export interface Series extends Station {
  /** The day of `values[0]`, counted from the epoch. */
  readonly first: number;
  /** NaN on a day with no value. */
  readonly values: Float32Array;
}

export interface Stored {
  readonly series: ReadonlyMap<EnvironmentVariable, readonly Series[]>;
  readonly postalCodes: ReadonlyMap<string, Position>;
}

const headerSchema = z.object({
  series: z.array(
    z.object({
      variable: z.enum(VARIABLES),
      id: z.string(),
      region: z.string(),
      latitude: z.number(),
      longitude: z.number(),
      first: z.int(),
      days: z.int().min(0),
    }),
  ),
  postalCodes: z.array(z.tuple([z.string(), z.number(), z.number()])),
});

/** Changes with every import. Undefined where there has been none. */
export function revisionOf(dir: string): string | undefined {
  const stats = statSync(join(dir, DATA_FILE), { throwIfNoEntry: false });
  return stats && `${stats.ino}:${stats.mtimeMs}:${stats.size}`;
}

export function readStored(dir: string): Stored {
  if (revisionOf(dir) === undefined) {
    throw new ForechartError(
      'invalid-input',
      `${dir} holds no air quality or weather. Fill it with: forechart environment import FILE --out ${dir}`,
    );
  }
  const path = join(dir, DATA_FILE);
  const damaged = new ForechartError('invalid-input', `${path} is damaged. Delete it and import the files again.`);
  const bytes = readFileSync(path);
  const start = bytes.indexOf('\n') + 1;
  let json: { formatVersion?: unknown } | null;
  try {
    json = JSON.parse(bytes.toString('utf8', 0, start)) as typeof json;
  } catch {
    throw damaged;
  }
  const version = json?.formatVersion;
  if (typeof version === 'number' && version > FORMAT_VERSION) {
    throw new ForechartError(
      'invalid-input',
      `${path} has format ${version}, and this Forechart reads up to ${FORMAT_VERSION}. Upgrade Forechart.`,
    );
  }
  const header = headerSchema.safeParse(json).data;
  const count = header?.series.reduce((sum, { days }) => sum + days, 0) ?? 0;
  if (!header || version !== FORMAT_VERSION || bytes.length !== start + count * BYTES) throw damaged;

  const all = new Float32Array(count);
  bytes.copy(new Uint8Array(all.buffer), 0, start);
  const series = new Map<EnvironmentVariable, Series[]>();
  let offset = 0;
  for (const { variable, days, ...station } of header.series) {
    if (!series.has(variable)) series.set(variable, []);
    series.get(variable)!.push({ ...station, values: all.subarray(offset, (offset += days)) });
  }
  const postalCodes = new Map(header.postalCodes.map(([code, latitude, longitude]) => [code, { latitude, longitude }]));
  return { series, postalCodes };
}

function encode({ series, postalCodes }: Stored): Buffer {
  const all = VARIABLES.flatMap((variable) => (series.get(variable) ?? []).map((one) => ({ variable, ...one })));
  const header = {
    formatVersion: FORMAT_VERSION,
    series: all.map(({ values, ...station }) => ({ ...station, days: values.length })),
    postalCodes: [...postalCodes].map(([code, { latitude, longitude }]) => [code, latitude, longitude]),
  };
  return Buffer.concat([
    Buffer.from(`${JSON.stringify(header)}\n`),
    ...all.map(({ values }) => new Uint8Array(values.buffer, values.byteOffset, values.byteLength)),
  ]);
}

/** Replaces the folder's contents, wholly or not at all. Of two imports at once, one is refused and neither is lost. */
export function updateStored(dir: string, update: (stored: Stored) => Stored): Stored {
  mkdirSync(dir, { recursive: true });
  const lock = join(dir, LOCK_FILE);
  try {
    closeSync(openSync(lock, 'wx'));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    throw new ForechartError('conflict', `Another import is writing to ${dir}. If none is running, delete ${lock}.`);
  }
  const partial = join(dir, `${DATA_FILE}.partial`);
  try {
    const stored = update(revisionOf(dir) ? readStored(dir) : { series: new Map(), postalCodes: new Map() });
    writeFileSync(partial, encode(stored), { flush: true });
    renameSync(partial, join(dir, DATA_FILE));
    return stored;
  } finally {
    rmSync(partial, { force: true });
    rmSync(lock, { force: true });
  }
}
