// A task file's `discovery`.

import { z } from 'zod';
import { duration, durationMs } from '../../features/temporal/declared.js';
import { DAY_MS } from '../../platform/time.js';

const MIN_STEPS = 4;
const MAX_STEPS = 200;

/** A window that is no whole number of steps is taken to the nearest. */
export const stepsOf = ({ window, step }: { window: string; step: string }): number =>
  Math.round(durationMs(window) / durationMs(step));

const streamSchema = (window: string, step: string, components: number): z.ZodType<StreamSettings, object> =>
  z
    .strictObject({
      window: duration.default(window),
      step: duration.default(step),
      components: z.int().min(1).max(32).default(components),
    })
    .refine(
      (stream) => !(stepsOf(stream) < MIN_STEPS || stepsOf(stream) > MAX_STEPS),
      `must have a window of ${MIN_STEPS} to ${MAX_STEPS} steps`,
    );

export interface StreamSettings {
  readonly window: string;
  readonly step: string;
  readonly components: number;
}

export const discoverySchema = z
  .strictObject({
    patient: streamSchema('12 months', '1 month', 6).prefault({}),
    environment: streamSchema('28 days', '1 day', 2)
      .refine(({ step }) => !(durationMs(step) < DAY_MS), 'must have a step of a day or more')
      .prefault({}),
    /** Of one component. */
    cells: z.int().min(1).max(32).default(4),
    maxAttributes: z.int().positive().default(5),
    penalties: z.array(z.number().nonnegative()).min(1).max(10).default([0.001, 0.003, 0.01]),
    maxEpochs: z.int().positive().default(24),
    /** A larger split is sampled down to this. */
    maxRows: z.int().min(100).default(20_000),
    /** How many rows to take from each end of a cell's activations. */
    topRows: z.int().min(11).max(200).default(40),
  })
  .prefault({});

export type DiscoverySettings = z.output<typeof discoverySchema>;
