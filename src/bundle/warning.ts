import { z } from 'zod';
import { attributeSchema, featureSchema, sourcesOf } from '../features/temporal/declared.js';
import { panelsSchema } from '../features/temporal/panels.js';
import { scaleSchema } from '../features/temporal/scales.js';
import type { Weights } from '../learners/predictor.js';
import { TASK_NAME } from '../tasks/task.js';
import { definitionSchema } from '../tasks/warning/definition.js';
import { builtInFields, curveSchema, originFields } from './format.js';

export const WARNING_LEARNERS = ['logistic', 'boosted', 'forest'] as const;
export type WarningLearner = (typeof WARNING_LEARNERS)[number];

/** A borrowed member was fitted on people outside the cohort. */
const MEMBER_NAMES = [...WARNING_LEARNERS, 'borrowed-logistic', 'borrowed-boosted'] as const;
export type MemberName = (typeof MEMBER_NAMES)[number];

/** The shares of the cohort, in percent, for which a bundle knows the least risk. */
export const WARNING_PERCENTS = [1, 2, 3, 5, 10, 20] as const;
export type WarningPercent = (typeof WARNING_PERCENTS)[number];

const share = z.number().min(0).max(1);

/** A feature by its name, at or beyond a value. */
const conditionSchema = z.object({ feature: z.string(), is: z.enum(['atLeast', 'atMost']), value: z.number() });

const ruleSchema = z.object({
  /** From its conditions alone, so that a rule which is mined again keeps its review. */
  id: z.string(),
  conditions: z.array(conditionSchema).min(1),
  /** Of the training rows with the outcome, the share that it matches. */
  commonality: share,
  /** Of the training rows that it matches, the share with the outcome. */
  confidence: share,
  /** The same among the tuning people, whom it was not mined on. */
  tuningConfidence: share,
  interventions: z.array(z.string()),
});

const { lookbackDays, ranges } = builtInFields;

export const warningDescriptionSchema = z
  .object({
    task: z.string().regex(TASK_NAME),
    ...originFields,
    warning: definitionSchema,
    lookbackDays,
    ranges,
    /** The model's margin is the mean of their log-odds. */
    members: z.array(z.enum(MEMBER_NAMES)).min(1),
    labels: z.tuple([
      z.object({
        code: z.string(),
        curve: curveSchema,
        prevalence: share,
        /** In the order of `WARNING_PERCENTS`. */
        topRisks: z.array(share).length(WARNING_PERCENTS.length),
      }),
    ]),
    attributes: z.record(z.string(), attributeSchema).readonly(),
    features: z.array(featureSchema).readonly(),
    /** By feature. `means` are those of its two columns, against which a linear member's SHAP values are taken. */
    scales: z.array(scaleSchema.extend({ means: z.array(z.number()).length(2) })),
    panels: panelsSchema,
    rules: z.array(ruleSchema),
  })
  .refine(
    ({ attributes, features, scales }) =>
      scales.length === features.length && features.flatMap(sourcesOf).every((key) => key in attributes),
    { error: 'a feature lacks its scale or its attribute' },
  )
  .refine(
    ({ features, rules }) => {
      const names = new Set(features.map(({ name }) => name));
      return rules.every(({ conditions }) => conditions.every(({ feature }) => names.has(feature)));
    },
    { error: 'a rule names a feature that is not there' },
  );

export type WarningDescription = z.output<typeof warningDescriptionSchema>;
export type Rule = z.output<typeof ruleSchema>;
export type Condition = z.output<typeof conditionSchema>;

export interface WarningMember {
  readonly name: MemberName;
  readonly weights: Weights;
}

export interface WarningBundle {
  readonly description: WarningDescription;
  readonly members: readonly WarningMember[];
}

export function isWarning(bundle: { readonly description: object }): bundle is WarningBundle {
  return 'warning' in bundle.description;
}

/** The least risk of the riskiest `percent` of the cohort. */
export function topRisk({ labels: [{ topRisks }] }: WarningDescription, percent: WarningPercent): number {
  return topRisks[WARNING_PERCENTS.indexOf(percent)]!;
}

/** Values are single precision, so a threshold is compared as one. An unknown value meets no condition. */
export function holds({ is, value: threshold }: Condition, value: number): boolean {
  return is === 'atLeast' ? value >= Math.fround(threshold) : value <= Math.fround(threshold);
}
