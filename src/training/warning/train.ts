import type { Rule, WarningBundle } from '../../bundle/warning.js';
import type { Report } from '../../evaluation/evaluate.js';
import { evaluateWarning, type Rival } from '../../evaluation/warning/evaluate.js';
import type { Extent, Lookback } from '../../features/feature.js';
import { fitRanges } from '../../features/ranges.js';
import { type Declared, kindsOf, nonTemporal, reachOf, sourcesOf } from '../../features/temporal/declared.js';
import { fitPanels, type Panels } from '../../features/temporal/panels.js';
import { COLUMNS_PER_FEATURE } from '../../features/temporal/scales.js';
import { sample, seededRandom } from '../../learners/random.js';
import { columnMeans } from '../../learners/sparse.js';
import { DAY_MS } from '../../platform/time.js';
import type { Environment } from '../../sources/environment/environment.js';
import { NO_ENVIRONMENT } from '../../sources/environment/load.js';
import type { Cohort } from '../../sources/meds/meds.js';
import { cohortFault } from '../../tasks/warning/cohort.js';
import { type Attrition, outsiderExamples, readWarningExamples } from '../../tasks/warning/examples.js';
import { lastRecordOf, type Timeline } from '../../timeline/timeline.js';
import type { Progress } from '../progress.js';
import { splitPeople } from '../splits.js';
import { eliminate, type Elimination, importanceOf, withoutSelection } from './elimination.js';
import { borrowedCandidates, compareBlends, type Fit, fitBlend, ownCandidate, refit } from './fit.js';
import { stratifiedFolds } from './folds.js';
import { groupTable, type GroupRow } from './groups.js';
import type { WarningFile, WarningRecipe } from './recipe.js';
import { fitRules, type RulesRecord } from './rules.js';
import { search, type SearchRecord } from './search.js';
import { buildTable, expandLibrary, indexesTo, type Labelled, narrowed } from './table.js';
import { describeTrial } from './trial.js';

export interface WarningRecord {
  readonly recipe: WarningFile;
  readonly people: number;
  readonly rows: number;
  readonly borrowedRows: number;
  readonly attrition: readonly Attrition[];
  readonly search: SearchRecord;
  /** The best trial of each learner. */
  readonly chosen: readonly string[];
  /** Each member alone and the best blend, by AUROC out of fold. */
  readonly blends: readonly { readonly members: readonly string[]; readonly auroc: number }[];
  readonly elimination: { readonly path: Elimination['path']; readonly essential: readonly string[] };
  readonly rules: RulesRecord;
  readonly groups: readonly GroupRow[];
  readonly reports: readonly Report[];
  readonly notes: readonly string[];
}

export interface WarningRun {
  readonly progress: Progress;
  readonly environment?: Environment;
  /** Told before any fitting, so that a cohort which the rules empty shows why. */
  readonly onWarningAttrition?: (attrition: Attrition) => void;
}

const MAX_BORROWED_ROWS = 200_000;

function lookbackOf({ attributes, features }: Declared): Lookback {
  const lookback: Lookback = {};
  for (const feature of features) {
    for (const kind of sourcesOf(feature).flatMap((key) => kindsOf(attributes[key]!))) {
      if (kind !== 'visit') lookback[kind] = Math.max(lookback[kind] ?? 0, Math.ceil(reachOf(feature) / DAY_MS));
    }
  }
  return lookback;
}

const panelFactsOf = ({ attributes }: Declared): string[] =>
  Object.values(attributes).flatMap(({ fact }) => (fact?.startsWith('panel-') ? fact : []));

/** As of the end of each year of the data, and of its last day. */
function panelsOf(
  { library, warning }: WarningRecipe,
  everyone: readonly Timeline[],
  examples: readonly Labelled[],
  environment: Environment,
): Panels {
  const facts = panelFactsOf(library);
  if (facts.length === 0 || !everyone.some(({ primaryCare }) => primaryCare?.length)) return [];
  const end = everyone.reduce((last, timeline) => Math.max(last, lastRecordOf(timeline)), -Infinity);
  const firstYear = new Date(examples.reduce((first, { at }) => Math.min(first, at), end)).getUTCFullYear();
  const yearEnds = indexesTo(new Date(end).getUTCFullYear() - firstYear + 1).map(
    (year) => Date.UTC(firstYear + year, 0) - 1,
  );
  const faultOf = cohortFault(warning, environment);
  return fitPanels(everyone, [...yearEnds, end], {
    isInCohort: (timeline, at) => faultOf(timeline, at) === undefined,
    withRace: facts.includes('panel-same-race'),
  });
}

function bundler(
  { task, warning }: WarningRecipe,
  extents: readonly Extent[],
  panels: Panels,
): (fit: Fit, rules?: Rule[]) => WarningBundle {
  const allRanges = fitRanges(extents);
  return ({ table: { declared, scales, x }, members, label }, rules = []) => {
    const means = Array.from(columnMeans(x), (mean) => Number(mean.toPrecision(4)));
    const measures = ['age', 'sex', ...declared.features.map(({ name }) => name)];
    const description: WarningBundle['description'] = {
      task,
      starter: false,
      cohorts: [],
      warning,
      lookbackDays: lookbackOf(declared),
      ranges: allRanges.filter(({ measure }) => measures.includes(measure)),
      members: members.map(({ name }) => name),
      labels: [{ code: warning.outcome.code, ...label }],
      ...declared,
      scales: scales.map((scale, feature) => ({
        ...scale,
        means: means.slice(COLUMNS_PER_FEATURE * feature, COLUMNS_PER_FEATURE * (feature + 1)),
      })),
      panels: panelFactsOf(declared).length > 0 ? panels : [],
      rules,
    };
    return { description, members };
  };
}

/** The libraries' features, less those of air and weather that the site has not imported. */
function measurable(
  { library }: WarningRecipe,
  environment: Environment,
): { library: WarningRecipe['library']; notes: string[] } {
  const lacking = Object.entries(library.attributes).filter(
    ([, attribute]) => attribute.environment && !environment.variables.includes(attribute.environment),
  );
  const features = library.features.filter((feature) => !lacking.some(([key]) => sourcesOf(feature).includes(key)));
  const names = lacking.map(([, { name }]) => name).join(', ');
  return {
    library: { ...library, features },
    notes: names ? [`No station has measured ${names}, so the model does without.`] : [],
  };
}

/** Chooses a model by cross-validation over `train` and `tuning`, explains it with rules, and reports on `held_out`. */
export async function trainWarning(
  cohorts: readonly Cohort[],
  recipe: WarningRecipe,
  { progress, environment = NO_ENVIRONMENT, onWarningAttrition }: WarningRun,
): Promise<{ bundle: WarningBundle; record: WarningRecord }> {
  const { warning, seed, minPeoplePerFeature } = recipe;
  const { library, notes: lacking } = measurable(recipe, environment);
  const read = [];
  for (const cohort of cohorts) {
    read.push({ cohort, ...(await readWarningExamples(cohort, warning, environment)) });
    onWarningAttrition?.(read.at(-1)!.attrition);
  }
  const { people, notes } = splitPeople(cohorts, seed);
  const [learning, tuning] = [new Set([...people.train, ...people.tuning]), new Set(people.tuning)];
  const examples = read.flatMap((part) => part.examples).filter(({ timeline }) => learning.has(timeline));
  const folds = stratifiedFolds(examples, recipe.search.folds, seed);

  progress('Features', 0, 1);
  const insiders = new Set(examples.map(({ timeline }) => timeline));
  const others = recipe.borrow
    ? outsiderExamples(
        [...learning].filter((one) => !insiders.has(one)),
        warning,
        environment,
      )
    : [];
  const outsiders = sample(others, MAX_BORROWED_ROWS, seededRandom(seed));
  const panels = panelsOf(
    recipe,
    cohorts.flatMap(({ splits }) => [...splits.values()].flat()),
    examples,
    environment,
  );
  const declared = expandLibrary(library, examples, minPeoplePerFeature);
  const { table, extents } = buildTable(
    declared,
    { examples, outsiders },
    { environment, panels },
    minPeoplePerFeature,
  );
  const bundleOf = bundler(recipe, extents, panels);
  progress('Features', 1, 1);

  const { best, record: searched } = search(table, folds, recipe, progress);
  const trials = best.map(({ trial }) => trial);
  const { path, essential } = eliminate(trials[0]!, table, folds, { ...recipe.elimination, seed }, progress);
  const essentials = essential.map((index) => table.declared.features[index]!);
  const plain = nonTemporal(table.declared);

  progress('Final models', 0, 3);
  const own = best.map((validated) => ownCandidate(validated, table, seed));
  const blends = compareBlends([...own, ...borrowedCandidates(table, seed)], table.y);
  const whole = fitBlend(blends[0]!, table);
  progress('Final models', 1, 3);
  const leanTrials = trials.map((trial) => withoutSelection(trial, essentials.length));
  const lean = refit(leanTrials, narrowed(table, essentials), folds, seed);
  progress('Final models', 2, 3);
  const conventional = plain.length > 0 ? refit(trials, narrowed(table, plain), folds, seed) : undefined;
  progress('Final models', 3, 3);

  progress('Rules', 0, 1);
  const kept = recipe.elimination.keep === 'all' ? whole : lean;
  const importance = importanceOf(kept.members, kept.table, seed);
  const { rules, record: mined } = fitRules(
    kept,
    importance,
    (row) => tuning.has(examples[row]!.timeline),
    recipe.rules,
  );
  const bundle = bundleOf(kept, rules);
  progress('Rules', 1, 1);

  const rivals: Rival[] = [
    kept === whole
      ? { name: `its ${essentials.length} essential features`, bundle: bundleOf(lean) }
      : { name: `all ${table.declared.features.length} features`, bundle: bundleOf(whole) },
    ...(conventional ? [{ name: 'no temporal features', bundle: bundleOf(conventional) }] : []),
  ];
  const heldOut = read.map((part) => ({
    ...part,
    examples: part.examples.filter(({ split }) => split === 'held_out'),
  }));
  const reports = heldOut.flatMap(({ cohort, examples }): Report[] => {
    if (examples.length === 0) return [];
    progress('Scoring held_out', 0, 1);
    const figures = evaluateWarning(bundle, rivals, { examples, people: cohort.splits.get('held_out')! }, environment);
    progress('Scoring held_out', 1, 1);
    return [{ cohort: cohort.name, split: 'held_out', ...figures }];
  });
  const tested = heldOut.flatMap((part) => part.examples);
  const groups = recipe.groupTable
    ? groupTable(trials[0]!, table, tested, { warning, seed, environment, panels, progress })
    : [];

  const record = {
    recipe: { ...recipe, library: undefined },
    people: insiders.size,
    rows: examples.length,
    borrowedRows: outsiders.length,
    attrition: read.map(({ attrition }) => attrition),
    search: searched,
    chosen: trials.map(describeTrial),
    blends: blends
      .filter(({ candidates }, index) => index === 0 || candidates.length === 1)
      .map(({ candidates, auroc }) => ({ members: candidates.map(({ name }) => name), auroc })),
    elimination: { path, essential: essentials.map(({ name }) => name) },
    rules: mined,
    groups,
    reports,
    notes: [...notes, ...lacking],
  };
  return { bundle, record };
}
