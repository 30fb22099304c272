import { AUDIT_LEARNERS } from '../bundle/code-audit.js';
import type { NextVisitBundle } from '../bundle/next-visit.js';
import { ONSET_LEARNERS } from '../bundle/onset.js';
import { WARNING_LEARNERS } from '../bundle/warning.js';
import { ForechartError } from '../platform/errors.js';
import { STARTER_TASKS } from '../tasks/task.js';
import { type AuditRecipe, INPUTS_OF } from '../training/code-audit/recipe.js';
import { LEARNERS, type NextVisitRecipe } from '../training/next-visit/recipe.js';
import type { OnsetRecipe } from '../training/onset/recipe.js';
import { readRecipe, type Recipe, starterRecipePath } from '../training/recipe.js';
import type { WarningRecipe } from '../training/warning/recipe.js';

/** The options of `train` that choose a recipe and change it. */
export interface RecipeFlags {
  readonly task?: string;
  readonly recipe?: string;
  readonly learner?: readonly string[];
  readonly calibration?: NextVisitRecipe['calibration'];
  readonly embeddings?: OnsetRecipe['bigru']['embeddings'];
  readonly underSample?: true;
  /** False for `--no-label-files`. */
  readonly labelFiles: boolean;
  readonly seed?: number;
  readonly preset?: NextVisitRecipe['transformer']['preset'];
  readonly pretrain?: readonly string[];
  readonly from?: string;
  readonly budget?: number;
  readonly essential?: true;
}

/** The paper's 60:40. */
const NEGATIVES_PER_POSITIVE = 1.5;

function invalid(message: string): never {
  throw new ForechartError('invalid-input', message);
}

/** Refuses the first of the flags that is set. */
export function refuse(what: string, misfits: Record<string, unknown>): void {
  const flag = Object.keys(misfits).find((name) => misfits[name]);
  if (flag) invalid(`${flag} is not for ${what}`);
}

function learnersAmong<Name extends string>(
  all: readonly Name[],
  task: string,
  { learner }: RecipeFlags,
): Name[] | undefined {
  const other = learner?.find((name) => !all.includes(name as Name));
  if (other !== undefined) invalid(`--learner ${other} is not for ${task}, which takes ${all.join(', ')}`);
  return learner as Name[] | undefined;
}

function withPreset<T extends { preset: string }>(
  transformer: T,
  learners: readonly string[],
  { preset }: RecipeFlags,
): T {
  if (preset && !learners.includes('transformer'))
    invalid("--preset is the transformer's size: add --learner transformer");
  return preset ? { ...transformer, preset, architecture: {} } : transformer;
}

function forOnset(recipe: OnsetRecipe, flags: RecipeFlags): OnsetRecipe {
  refuse(recipe.task, { '--calibration': flags.calibration });
  if (flags.pretrain)
    invalid(`--pretrain is not for ${recipe.task}. Pretrain a next-visit transformer, and give it to --from`);
  // A model to start from is there to be fine-tuned.
  const andFrom = (names: OnsetRecipe['learners']): OnsetRecipe['learners'] =>
    flags.from ? [...new Set([...names, 'transformer' as const])] : names;
  const learners = learnersAmong(ONSET_LEARNERS, recipe.task, flags) ?? andFrom(recipe.learners);
  const outcomes = Object.entries(recipe.onset.outcomes).map(
    ([code, outcome]) => [code, flags.labelFiles ? outcome : { ...outcome, labelFolder: undefined }] as const,
  );
  return {
    ...recipe,
    learners,
    keep: flags.learner ? undefined : recipe.keep && andFrom(recipe.keep),
    onset: { ...recipe.onset, outcomes: Object.fromEntries(outcomes) },
    negativesPerPositive: flags.underSample ? NEGATIVES_PER_POSITIVE : recipe.negativesPerPositive,
    bigru: { ...recipe.bigru, embeddings: flags.embeddings ?? recipe.bigru.embeddings },
    transformer: withPreset(recipe.transformer, learners, flags),
  };
}

function forNextVisit(recipe: NextVisitRecipe, flags: RecipeFlags): NextVisitRecipe {
  refuse(recipe.task, { '--no-label-files': !flags.labelFiles });
  const isScope = (name: string): boolean => name === 'logistic' || name === 'forest';
  const chosen = learnersAmong(LEARNERS, recipe.task, flags) ?? (flags.underSample && recipe.learner.filter(isScope));
  const learner = chosen ?? recipe.learner;
  const keep = chosen ? undefined : recipe.keep;
  const sampling = flags.underSample ? { method: 'under-sample' as const } : recipe.sampling;
  const calibration = flags.calibration ?? (flags.underSample ? 'per-label' : recipe.calibration);
  const isUnderSampled = sampling.method === 'under-sample' && learner.some(isScope);

  if (flags.underSample && !isUnderSampled) invalid('--under-sample is for the logistic and forest learners');
  if (isUnderSampled && calibration === 'pooled') {
    const reason = "it hides each label's prevalence, which one curve for all labels cannot restore";
    invalid(`Under-sampling needs per-label calibration: ${reason}`);
  }
  if (learner.length > 1 && (isUnderSampled || learner.includes('forest'))) {
    invalid('A forest or an under-sampled model gives no log-odds that others can be blended with: train it alone');
  }
  if (keep?.some((name) => !learner.includes(name))) invalid("The recipe's keep must be among its learners");
  if (flags.pretrain && !learner.includes('network') && !learner.includes('transformer')) {
    invalid('--pretrain is for the network and transformer learners');
  }
  return {
    ...recipe,
    sampling,
    calibration,
    learner,
    keep,
    // Otherwise a network that was not asked for would speak on the card in place of the learner that was.
    recommender: recipe.recommender && (!chosen || learner.includes('network')),
    transformer: withPreset(recipe.transformer, learner, flags),
  };
}

function forAudit(recipe: AuditRecipe, flags: RecipeFlags): AuditRecipe {
  refuse(recipe.task, {
    '--from': flags.from,
    '--pretrain': flags.pretrain,
    '--preset': flags.preset,
    '--calibration': flags.calibration,
    '--under-sample': flags.underSample,
  });
  const [learner = recipe.learner, ...others] = learnersAmong(AUDIT_LEARNERS, recipe.task, flags) ?? [];
  if (others.length > 0) invalid(`${recipe.task} takes one --learner`);
  const labels = Object.entries(recipe.labels).map(([code, label]) => {
    if (!flags.labelFiles && !label.codes) invalid(`--no-label-files needs the codes of ${code} in the recipe`);
    return [code, flags.labelFiles ? label : { ...label, folder: undefined }] as const;
  });
  return { ...recipe, learner, inputs: INPUTS_OF[learner] ?? recipe.inputs, labels: Object.fromEntries(labels) };
}

function forWarning(recipe: WarningRecipe, flags: RecipeFlags): WarningRecipe {
  const { from, pretrain, preset, calibration, embeddings } = flags;
  refuse(recipe.task, {
    '--from': from,
    '--pretrain': pretrain,
    '--preset': preset,
    '--calibration': calibration,
    '--embeddings': embeddings,
  });
  const { warning, search, elimination } = recipe;
  if (!flags.labelFiles && warning.outcome.settings.length === 0) {
    invalid(`--no-label-files is not for ${recipe.task}, whose outcome only label files give`);
  }
  return {
    ...recipe,
    warning: flags.labelFiles ? warning : { ...warning, outcome: { ...warning.outcome, labelFolder: undefined } },
    search: {
      ...search,
      budgetSeconds: flags.budget ?? search.budgetSeconds,
      learners: learnersAmong(WARNING_LEARNERS, recipe.task, flags) ?? search.learners,
      imbalance: flags.underSample ? ['under-sample'] : search.imbalance,
    },
    elimination: { ...elimination, keep: flags.essential ? 'essential' : elimination.keep },
  };
}

/** Throws unless the bundle has something that the recipe would start from. */
export function checkStart(recipe: Recipe, { description }: NextVisitBundle, flags: RecipeFlags): void {
  const has = (['network', 'transformer'] as const).filter((name) => description[name]);
  const learners: readonly string[] =
    'learner' in recipe ? [recipe.learner].flat() : 'onset' in recipe ? recipe.learners : [];
  if (!has.some((name) => learners.includes(name))) {
    const advice =
      has.length > 0 && !('onset' in recipe) ? `Add --learner ${has.join()}` : 'Name a model that has a transformer';
    invalid(
      `${flags.from} has ${has.length > 0 ? `a ${has.join(' and a ')}` : 'no network'}, and this run trains ${learners.join(', ')}. ${advice}`,
    );
  }
  if (flags.preset && description.transformer)
    invalid(`--preset is not for use with --from: the transformer keeps its size`);
}

export function chooseRecipe(flags: RecipeFlags): Recipe {
  const { task } = flags;
  const path = flags.recipe ?? (STARTER_TASKS.some((name) => name === task) ? starterRecipePath(task!) : undefined);
  if (path === undefined) {
    throw new ForechartError('invalid-input', `Give --task (${STARTER_TASKS.join(', ')}) or --recipe with a task file`);
  }
  const read = readRecipe(path);
  if (task !== undefined && task !== read.task) {
    throw new ForechartError('invalid-input', `${path} is a recipe for ${read.task}, not ${task}`);
  }
  const recipe = { ...read, seed: flags.seed ?? read.seed };
  if ('warning' in recipe) return forWarning(recipe, flags);
  refuse(recipe.task, { '--budget': flags.budget, '--essential': flags.essential });
  if ('onset' in recipe) return forOnset(recipe, flags);
  refuse(recipe.task, { '--embeddings': flags.embeddings });
  return recipe.task === 'next-visit' ? forNextVisit(recipe, flags) : forAudit(recipe, flags);
}
