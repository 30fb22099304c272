import { z } from 'zod';
import { exposureSchema } from '../tasks/splits.js';
import { EVENT_KINDS } from '../timeline/timeline.js';

/**
 * Raised whenever an older reader would score a bundle wrongly: a change to the schemas, or to a feature's meaning.
 * Each version has only added to the last, so one reader opens them all.
 */
export const FORMAT_VERSION = 3;
export const BUNDLE_KIND = 'forechart-model';

export const FILES = {
  manifest: 'manifest.json',
  description: 'model.json',
  weights: 'weights.onnx',
  logistic: 'logistic.onnx',
  boosted: 'boosted.onnx',
  bigru: 'bigru.onnx',
  network: 'network.onnx',
  recommender: 'recommender.onnx',
  transformer: 'transformer.onnx',
  recurrent: 'recurrent.onnx',
  companions: 'companions.onnx',
  forest: 'forest.onnx',
  'borrowed-logistic': 'borrowed-logistic.onnx',
  'borrowed-boosted': 'borrowed-boosted.onnx',
  embeddings: 'embeddings.f32',
  metrics: 'metrics.json',
  card: 'MODEL_CARD.md',
  report: 'validation.html',
} as const;

/** The model of a label that was added to a bundle. */
export const addedFile = (code: string): string => `added-${code}.onnx`;

export function isBundleFile(name: string): boolean {
  return Object.values<string>(FILES).includes(name) || /^added-[0-9A-Z]{3}\.onnx$/.test(name);
}

/** What every version of the manifest has. */
export const envelopeSchema = z.object({ kind: z.literal(BUNDLE_KIND), formatVersion: z.int().positive() });

/** The card has no checksum: a site adds its own monitoring and validation to it. */
export const manifestSchema = envelopeSchema.extend({
  sha256: z.record(z.string().refine(isBundleFile), z.string()),
});

const rises = (values: readonly number[]): boolean => values.every((value, i) => i === 0 || value > values[i - 1]!);

export const curveSchema = z
  .object({ margins: z.array(z.number()).min(1).readonly(), logOdds: z.array(z.number()).readonly() })
  .refine((curve) => curve.margins.length === curve.logOdds.length && rises(curve.margins) && rises(curve.logOdds), {
    error: 'a curve must rise, knot by knot',
  });

export const labelSchema = z.object({
  code: z.string(),
  /** By stratum, an index into `curves`. */
  curves: z.tuple([z.int().nonnegative(), z.int().nonnegative()]),
  /** The share of training rows with the label. Reports draw their baselines from it. */
  prevalence: z.number(),
});

export const columnSchema = z.object({
  name: z.string(),
  aspect: z.string().optional(),
  standard: z.tuple([z.number(), z.number().positive()]).readonly().optional(),
  /** The value against which a linear model's SHAP values are taken; 0 if missing. */
  background: z.number().optional(),
});

export const rangeSchema = z.object({ measure: z.string(), low: z.number(), high: z.number() });

/** Where a model of any kind came from. */
export const originFields = {
  /** It was trained on public cohorts, and no site has recalibrated the whole of it. */
  starter: z.boolean(),
  cohorts: z.array(z.string()),
  /** Whom it has learnt from, so that it is never judged on them. */
  exposures: z.array(exposureSchema).optional(),
  /** Only for a model that began as a starter: the outcomes whose probabilities a site has refitted. */
  recalibrated: z.array(z.string()).optional(),
};

/** How `recalibrated` names an audit's label in one setting. */
export const settingKey = (code: string, isStay: boolean): string => `${code} ${isStay ? 'stay' : 'outpatient'}`;

/** What the two built-in tasks' descriptions share. */
export const builtInFields = {
  ...originFields,
  lookbackDays: z.partialRecord(z.enum(EVENT_KINDS), z.number().positive()),
  ranges: z.array(rangeSchema),
  curves: z.array(curveSchema),
  /** The inputs of `weights.onnx`. */
  columns: z.array(columnSchema),
};

export const namesItsCurves = z.refine<{ labels: { curves: number[] }[]; curves: unknown[] }>(
  ({ labels, curves }) => labels.every((label) => label.curves.every((index) => index < curves.length)),
  { error: 'a label names a curve that is not there' },
);

export type StoredColumn = z.infer<typeof columnSchema>;
