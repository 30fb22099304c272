import { ONSET_LEARNERS, type OnsetLearner } from '../bundle/onset.js';
import { ForechartError } from '../platform/errors.js';
import { STARTER_TASKS } from '../tasks/task.js';
import type { OnsetRecipe } from '../training/onset/recipe.js';
import { type NextVisitRecipe, readRecipe, type Recipe, starterRecipePath } from '../training/recipe.js';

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
}

/** The paper's 60:40. */
const NEGATIVES_PER_POSITIVE = 1.5;

function refuse(task: string, misfits: Record<string, unknown>): void {
  const flag = Object.keys(misfits).find((name) => misfits[name]);
  if (flag) throw new ForechartError('invalid-input', `${flag} is not for ${task}`);
}

function forOnset(recipe: OnsetRecipe, flags: RecipeFlags): OnsetRecipe {
  const isOurs = (name: string): name is OnsetLearner => ONSET_LEARNERS.some((learner) => learner === name);
  refuse(recipe.task, { '--calibration': flags.calibration, '--learner forest': flags.learner?.includes('forest') });
  const learners = flags.learner && [...new Set(flags.learner.filter(isOurs))];
  const outcomes = Object.entries(recipe.onset.outcomes).map(
    ([code, outcome]) => [code, flags.labelFiles ? outcome : { ...outcome, labelFolder: undefined }] as const,
  );
  return {
    ...recipe,
    ...(learners && { learners, keep: undefined }),
    onset: { ...recipe.onset, outcomes: Object.fromEntries(outcomes) },
    negativesPerPositive: flags.underSample ? NEGATIVES_PER_POSITIVE : recipe.negativesPerPositive,
    bigru: { ...recipe.bigru, embeddings: flags.embeddings ?? recipe.bigru.embeddings },
  };
}

function forNextVisit(recipe: NextVisitRecipe, flags: RecipeFlags): NextVisitRecipe {
  const [learner = recipe.learner, ...more] = flags.learner ?? [];
  if ((learner !== 'logistic' && learner !== 'forest') || more.length > 0) {
    throw new ForechartError('invalid-input', 'next-visit takes one --learner: logistic or forest');
  }
  const sampling = flags.underSample ? { method: 'under-sample' as const } : recipe.sampling;
  const calibration = flags.calibration ?? (flags.underSample ? 'per-label' : recipe.calibration);
  if (sampling.method === 'under-sample' && calibration === 'pooled') {
    const reason = "it hides each label's prevalence, which one curve for all labels cannot restore";
    throw new ForechartError('invalid-input', `Under-sampling needs per-label calibration: ${reason}`);
  }
  return { ...recipe, sampling, calibration, learner };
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
  if ('onset' in recipe) return forOnset(recipe, flags);
  refuse(recipe.task, { '--embeddings': flags.embeddings, '--no-label-files': !flags.labelFiles });
  if (recipe.task === 'next-visit') return forNextVisit(recipe, flags);
  const other = flags.learner?.find((name) => name !== 'logistic');
  refuse(recipe.task, {
    [`--learner ${other}`]: other,
    '--calibration': flags.calibration,
    '--under-sample': flags.underSample,
  });
  return recipe;
}
