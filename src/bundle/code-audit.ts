import { z } from 'zod';
import { STAY_INPUTS } from '../features/stay/features.js';
import { needsSchema } from '../features/stay/needs.js';
import type { Perceptron } from '../learners/perceptron/network.js';
import type { Weights } from '../learners/predictor.js';
import { builtInFields, columnSchema, curveSchema, labelSchema, namesItsCurves } from './format.js';

/** `boosted` is logistic regression, blended with boosted trees for outpatient visits. */
export const AUDIT_LEARNERS = ['logistic', 'boosted', 'forest', 'network'] as const;
export type AuditLearner = (typeof AUDIT_LEARNERS)[number];

const share = z.number().min(0).max(1);

/** A threshold, and what it did on the visits that it was set on. */
const cutSchema = z.object({
  probability: share,
  /** The visits at or beyond it. */
  visits: z.int().nonnegative(),
  /** The share of those that had the label; for `unsupported`, that lacked it. Missing if there were none. */
  precision: share.optional(),
  /** The share of all the visits with the label that were among them. */
  shareOfCases: share.optional(),
});
const cutsSchema = z.object({ missing: cutSchema.optional(), unsupported: cutSchema.optional() });

/** A bundle of format 1 has none of these. */
const meaningSchema = z.object({
  name: z.string(),
  codes: z.array(z.string()),
  /** By stratum. */
  thresholds: z.tuple([cutsSchema, cutsSchema]),
  treatedBy: z.record(z.string(), share),
});

const mainLabelSchema = labelSchema.extend(meaningSchema.partial().shape).extend({
  /** Holds its label files, under a cohort's `tasks/`. */
  labelFolder: z.string().optional(),
  /** Where there are no label files, the visit's `codes` give the truth. */
  isCoded: z.boolean().optional(),
  needs: needsSchema.optional(),
});

const companionSchema = meaningSchema.extend({ code: z.string(), curve: curveSchema, prevalence: share });

export const auditDescriptionSchema = z
  .object({
    task: z.literal('code-audit'),
    ...builtInFields,
    inputs: z.enum(STAY_INPUTS).default('basic'),
    learner: z.enum(AUDIT_LEARNERS).default('logistic'),
    /** The cohorts whose codes never label a visit for the main labels. */
    surveys: z.array(z.string()).optional(),
    labels: z.array(mainLabelSchema).min(1),
    /** The outputs and inputs of `companions.onnx`. */
    companions: z.array(companionSchema).optional(),
    companionColumns: z.array(columnSchema).optional(),
  })
  .check(namesItsCurves);

export type AuditDescription = z.output<typeof auditDescriptionSchema>;
export type MainLabel = z.output<typeof mainLabelSchema>;
export type Companion = z.output<typeof companionSchema>;
export type Cut = z.output<typeof cutSchema>;
export type Cuts = z.output<typeof cutsSchema>;

/** What gives the main labels' margins: `weights` or `perceptrons`. */
export interface AuditWeights {
  readonly weights?: Weights;
  /** Added to an outpatient visit's margins. */
  readonly boosted?: Weights;
  readonly perceptrons?: readonly Perceptron[];
}

export interface AuditBundle extends AuditWeights {
  readonly description: AuditDescription;
  readonly companions?: Weights;
}

export function isAudit(bundle: { readonly description: { task: string } }): bundle is AuditBundle {
  return bundle.description.task === 'code-audit' && !('onset' in bundle.description);
}
