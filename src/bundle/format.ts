import { z } from 'zod';
import type { Weights } from '../learners/predictor.js';
import { TASKS } from '../tasks/task.js';
import { EVENT_KINDS } from '../timeline/timeline.js';

/** Raised whenever an older reader would score a bundle wrongly: a change to these schemas, or to a feature's meaning. */
export const FORMAT_VERSION = 1;
export const BUNDLE_KIND = 'forechart-model';

export const FILES = {
  manifest: 'manifest.json',
  description: 'model.json',
  weights: 'weights.onnx',
  logistic: 'logistic.onnx',
  boosted: 'boosted.onnx',
  bigru: 'bigru.onnx',
  embeddings: 'embeddings.f32',
  metrics: 'metrics.json',
  card: 'MODEL_CARD.md',
} as const;

/** What every version of the manifest has. */
export const envelopeSchema = z.object({ kind: z.literal(BUNDLE_KIND), formatVersion: z.int().positive() });

/** The card has no checksum: a site adds its own monitoring and validation to it. */
export const manifestSchema = envelopeSchema.extend({
  sha256: z.partialRecord(z.enum(Object.values(FILES)), z.string()),
});

const rises = (values: readonly number[]): boolean => values.every((value, i) => i === 0 || value > values[i - 1]!);

export const curveSchema = z
  .object({ margins: z.array(z.number()).min(1).readonly(), logOdds: z.array(z.number()).readonly() })
  .refine((curve) => curve.margins.length === curve.logOdds.length && rises(curve.margins) && rises(curve.logOdds), {
    error: 'a curve must rise, knot by knot',
  });

const labelSchema = z.object({
  code: z.string(),
  /** By stratum, an index into `curves`. */
  curves: z.tuple([z.int().nonnegative(), z.int().nonnegative()]),
  /** The share of training rows with the label. Reports draw their baselines from it. */
  prevalence: z.number(),
  /** Next visit: the share of training rows where it came for the first time. */
  newPrevalence: z.number().optional(),
  /** Code audit: its folder of label files under a cohort's `tasks/`. */
  labelFolder: z.string().optional(),
});

export const columnSchema = z.object({
  name: z.string(),
  aspect: z.string().optional(),
  standard: z.tuple([z.number(), z.number().positive()]).readonly().optional(),
  /** The value against which a linear model's SHAP values are taken; 0 if missing. */
  background: z.number().optional(),
});

export const rangeSchema = z.object({ measure: z.string(), low: z.number(), high: z.number() });

export const descriptionSchema = z
  .object({
    task: z.enum(TASKS),
    starter: z.boolean(),
    cohorts: z.array(z.string()),
    lookbackDays: z.partialRecord(z.enum(EVENT_KINDS), z.number().positive()),
    ranges: z.array(rangeSchema),
    labels: z.array(labelSchema).min(1),
    curves: z.array(curveSchema),
    columns: z.array(columnSchema),
  })
  .refine(({ labels, curves }) => labels.every((label) => label.curves.every((index) => index < curves.length)), {
    error: 'a label names a curve that is not there',
  });

export type Description = z.infer<typeof descriptionSchema>;

/** All that scoring needs. */
export interface Bundle {
  readonly description: Description;
  readonly weights: Weights;
}
