// What training a transformer is for any task: its recipe, its vocabulary, and starting from another one.

import { z } from 'zod';
import { fittedLabels, type NextVisitBundle } from '../bundle/next-visit.js';
import { architectureSchema } from '../bundle/sequence.js';
import { type Charted, contextOf, isTimeToken } from '../features/visit-tokens.js';
import { FIRST_CODE_ID, PRESETS, type Start, type TransformerArchitecture } from '../learners/transformer/index.js';
import type { Example } from '../tasks/task.js';
import { readParameters } from '../tensor/network.js';
import { rowMapOf } from '../tensor/transfer.js';
import { compareText } from '../timeline/timeline.js';
import { countPeople } from './design.js';
import { scheduleFields, type ScheduleRecipe } from './networks.js';

const PRESET_NAMES = Object.keys(PRESETS) as (keyof typeof PRESETS)[];

const architectureFields = {
  preset: z.enum(PRESET_NAMES).default('small'),
  /** In place of the preset's. */
  architecture: architectureSchema.partial().default({}),
};

type ArchitectureRecipe = z.output<z.ZodObject<typeof architectureFields>>;

export const hasWholeHeads = z.refine<ArchitectureRecipe>(
  (recipe) => architectureOf(recipe).width % architectureOf(recipe).heads === 0,
  { path: ['architecture', 'width'], error: 'must be a multiple of heads' },
);

type TransformerSchedule = Omit<ScheduleRecipe, 'learningRate'> & { readonly learningRate?: number };

export function transformerFields(
  defaults: Omit<ScheduleRecipe, 'learningRate'>,
): typeof architectureFields &
  Omit<ReturnType<typeof scheduleFields>, 'learningRate'> & { learningRate: z.ZodOptional<z.ZodNumber> } {
  const learningRate = z.number().positive().optional();
  return { ...architectureFields, ...scheduleFields({ ...defaults, learningRate: 1 }), learningRate };
}

/** Unless the recipe names a learning rate, `smallRate` is that of the small preset, and a wider model's is less in proportion. */
export function withLearningRate<T extends TransformerSchedule>(
  recipe: T,
  { width }: TransformerArchitecture,
  smallRate: number,
): T & ScheduleRecipe {
  return { ...recipe, learningRate: recipe.learningRate ?? smallRate * Math.min(1, PRESETS.small.width / width) };
}

/** A model to start from has settled it. */
export function architectureOf(recipe: ArchitectureRecipe, from?: NextVisitBundle): TransformerArchitecture {
  return from?.description.transformer?.architecture ?? { ...PRESETS[recipe.preset], ...recipe.architecture };
}

/** The tokens that enough people have, and those of `always`, commonest first. A person's examples come together. */
export function learnVisitTokens(
  examples: readonly Example[],
  chartOf: (row: number) => Charted,
  { minPeople, always, time }: { minPeople: number; always: readonly string[]; time: boolean },
): string[] {
  const people = countPeople(examples, (row) => {
    const chart = chartOf(row);
    return [...contextOf(chart).map(({ text }) => text), ...chart.trails.map(({ token }) => token)];
  });
  const common = [...people.keys()].filter((token) => people.get(token)! >= minPeople && (time || !isTimeToken(token)));
  return [...new Set([...common, ...always])].sort(
    (a, b) => (people.get(b) ?? 0) - (people.get(a) ?? 0) || compareText(a, b),
  );
}

/** Tokens and labels are matched by name. One that the other model lacks starts afresh. */
export function startFrom(
  from: NextVisitBundle | undefined,
  tokens: readonly string[],
  labels: readonly string[],
): Start | undefined {
  if (!from?.description.transformer) return undefined;
  const rows = rowMapOf(tokens, from.description.transformer.tokens);
  return {
    parameters: readParameters(from.graphs.transformer!),
    tokens: [...Array(FIRST_CODE_ID).keys(), ...rows.map((row) => (row < 0 ? row : FIRST_CODE_ID + row))],
    outputs: rowMapOf(labels, fittedLabels(from.description)),
  };
}
