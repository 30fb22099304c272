import { z } from 'zod';
import { WARNING_LEARNERS } from '../../bundle/warning.js';
import { type Library, readLibraries } from '../../features/temporal/library.js';
import { definitionSchema } from '../../tasks/warning/definition.js';
import { discoverySchema } from '../discovery/settings.js';
import { taskFileFields } from '../recipe-fields.js';

export const SELECTIONS = ['none', 'correlation', 'ridge'] as const;
export const IMBALANCE_METHODS = ['none', 'under-sample', 'over-sample'] as const;

const count = z.int().positive();
const share = z.number().positive().max(1);
const someOf = <const Names extends readonly [string, ...string[]]>(
  names: Names,
): z.ZodDefault<z.ZodType<Names[number][]>> =>
  z
    .array(z.enum(names))
    .min(1)
    .default([...names]);

/** An early-warning task's file: its definition, under `warning`, and how to train for it. */
export const warningFileSchema = z.strictObject({
  ...taskFileFields,
  warning: definitionSchema,
  /** Shipped libraries by name, and a site's own by their path from this file. */
  features: z.array(z.string().min(1)).min(1),
  /** Also learn from the people who are not in the cohort, if that proves better. */
  borrow: z.boolean().default(false),
  search: z
    .strictObject({
      budgetSeconds: z.number().positive().default(300),
      /** The most settings to try. When they all fit in the budget, the result is the same on every machine. */
      trials: count.default(40),
      folds: z.int().min(2).max(20).default(5),
      learners: someOf(WARNING_LEARNERS),
      selection: someOf(SELECTIONS),
      imbalance: someOf(IMBALANCE_METHODS),
    })
    .prefault({}),
  elimination: z
    .strictObject({
      /** How much AUROC may be lost. */
      tolerance: z.number().min(0).max(0.5).default(0.02),
      /** Whether the bundle is the model of all the features, or of those that are left. */
      keep: z.enum(['all', 'essential']).default('all'),
    })
    .prefault({}),
  rules: z
    .strictObject({
      /** How many of the model's most important features they may use. */
      features: count.max(200).default(60),
      maxConditions: count.max(4).default(3),
      minCommonality: share.default(0.02),
      /** The least confidence, as a multiple of the base rate, among the training people and the tuning people alike. */
      minLift: z.number().min(1).default(1.5),
      /** A rule is pruned unless its confidence is this many times that of every shorter rule within it. */
      minGain: z.number().min(1).default(1.1),
      maxRules: count.max(1000).default(60),
    })
    .prefault({}),
  /** The table by variable group takes two fits for each. */
  groupTable: z.boolean().default(true),
  /** `forechart discover` reads this. */
  discovery: discoverySchema,
});

export type WarningFile = z.output<typeof warningFileSchema>;

export interface WarningRecipe extends WarningFile {
  readonly library: Library;
}

/** `folder` is the task file's. */
export function withLibrary(file: WarningFile, folder: string): WarningRecipe {
  return { ...file, library: readLibraries(file.features, folder) };
}
