import { z } from 'zod';
import { RECURRENCE_ASPECTS } from '../features/recurrence.js';
import type { Weights } from '../learners/predictor.js';
import { checkParameters } from '../learners/shared-network/predict.js';
import type { HostTensor } from '../tensor/graph.js';
import { readParameters } from '../tensor/network.js';
import { builtInFields, columnSchema, curveSchema, labelSchema, namesItsCurves, type StoredColumn } from './format.js';
import { recurrentSchema, transformerSchema } from './sequence.js';

const nextVisitLabelSchema = labelSchema.extend({
  /** The share of training rows where it came for the first time. */
  newPrevalence: z.number().optional(),
  /** It was added later, and has a linear model of its own over these. Such labels come last. */
  columns: z.array(columnSchema).optional(),
  /** By stratum, a site's correction of its calibrated log-odds. */
  local: z.tuple([curveSchema.nullable(), curveSchema.nullable()]).optional(),
});

const networkSchema = z.object({
  columns: z.array(columnSchema),
  /** By stratum, for where it speaks alone. */
  curves: z.tuple([curveSchema, curveSchema]),
});

/** The model's margin is the mean of its members': SCOPE's if there are `columns`, and each network that is described. */
export const nextVisitDescriptionSchema = z
  .object({
    task: z.literal('next-visit'),
    ...builtInFields,
    labels: z.array(nextVisitLabelSchema).min(1),
    network: networkSchema.optional(),
    transformer: transformerSchema.optional(),
    recurrent: recurrentSchema.optional(),
    /** It stands in for all the members once the visit has diagnoses. */
    recommender: networkSchema.optional(),
  })
  .check(namesItsCurves)
  .refine((model) => model.columns.length > 0 || model.network || model.transformer || model.recurrent, {
    error: 'it has no learner',
  })
  .refine(({ labels }) => labels.every((label, i) => label.columns || !labels[i - 1]?.columns), {
    error: 'the added labels must come last',
  });

export type NextVisitDescription = z.output<typeof nextVisitDescriptionSchema>;
export type NextVisitLabel = z.output<typeof nextVisitLabelSchema>;
export type NetworkDescription = z.output<typeof networkSchema>;

export interface NextVisitBundle {
  readonly description: NextVisitDescription;
  /** SCOPE's models. */
  readonly weights?: Weights;
  /** ONNX, for each network that the description has. */
  readonly graphs: Partial<Record<'network' | 'transformer' | 'recurrent' | 'recommender', Uint8Array>>;
  /** A model for each added label. */
  readonly added: readonly Weights[];
}

export function isNextVisit(bundle: { readonly description: { task: string } }): bundle is NextVisitBundle {
  return bundle.description.task === 'next-visit';
}

/** The labels that the members have outputs for. */
export function fittedLabels({ labels }: NextVisitDescription): string[] {
  return labels.filter(({ columns }) => !columns).map(({ code }) => code);
}

/** Throws unless they are a whole shared network over these columns and so many labels. */
export function networkParameters(
  onnx: Uint8Array,
  columns: readonly StoredColumn[],
  labels: number,
): Record<string, HostTensor> {
  const parameters = readParameters(onnx);
  checkParameters(parameters, { columns: columns.length, labels, aspects: RECURRENCE_ASPECTS });
  return parameters;
}
