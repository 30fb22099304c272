import type { OnsetBundle } from '../../bundle/onset.js';
import type { Report, ReportOptions } from '../../evaluation/evaluate.js';
import { type Attrition, type OnsetExample, readOnsetExamples } from '../../tasks/onset/examples.js';
import { extrasOf } from '../memory/drawn.js';
import type { NetworkRun } from '../networks.js';
import { extraSplitter, heldOutReports, splitPeople, type TrainingCohort } from '../splits.js';
import type { Candidate } from './blend.js';
import { prepareData } from './data.js';
import { fitOnset } from './fit.js';
import { calibratedOnAll, withoutEnrichment } from './natural.js';
import type { OnsetRecipe } from './recipe.js';

export interface OnsetRecord {
  readonly recipe: OnsetRecipe;
  readonly people: number;
  readonly rows: number;
  readonly attrition: readonly Attrition[];
  readonly candidates: readonly Candidate[];
  readonly reports: readonly Report[];
  readonly notes: readonly string[];
}

export interface OnsetRun extends NetworkRun, ReportOptions {
  /** Told before any fitting, so that a cohort which the rules empty shows why. */
  readonly onAttrition?: (attrition: readonly Attrition[]) => void;
}

/** Fits each learner, chooses one or a blend on `tuning`, and reports on `held_out`. */
export async function trainOnset(
  cohorts: readonly TrainingCohort[],
  recipe: OnsetRecipe,
  run: OnsetRun,
): Promise<{ bundle: OnsetBundle; record: OnsetRecord }> {
  const read = [];
  for (const cohort of cohorts) read.push({ cohort, ...(await readOnsetExamples(cohort, recipe.onset, cohort.drawn)) });
  const attrition = read.flatMap((part) => part.attrition);
  run.onAttrition?.(attrition);

  const { people, notes } = splitPeople(cohorts, recipe.seed);
  const examples = read.flatMap((part) => part.examples);
  const extras = extrasOf<OnsetExample>(cohorts);
  const splitOfExtra = extraSplitter(cohorts, recipe.seed);
  const rowsOf = (split: 'train' | 'tuning'): OnsetExample[] => {
    const members = new Set(people[split]);
    return [
      ...examples.filter(({ timeline }) => members.has(timeline)),
      ...extras.filter((extra) => splitOfExtra(extra) === split),
    ];
  };
  const data = prepareData(rowsOf('train'), rowsOf('tuning'), recipe);
  const { candidates, kept, bundleOf } = await fitOnset(data, people.train, recipe, run);

  const bundle = await calibratedOnAll(withoutEnrichment(bundleOf(kept), cohorts), cohorts, run);
  const besides = recipe.learners.length > 1 ? [...recipe.learners.map((learner) => [learner]), recipe.learners] : [];
  const others = besides
    .filter((learners) => learners.length !== kept.length || learners.some((name) => !kept.includes(name)))
    .map(bundleOf);

  const reports = await heldOutReports(bundle, cohorts, { ...run, others });
  const rows = data.train.examples.length;
  return { bundle, record: { recipe, people: data.people, rows, attrition, candidates, reports, notes } };
}
