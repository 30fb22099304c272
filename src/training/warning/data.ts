// From cohorts to the table that an early-warning model is chosen and fitted on.

import { fitRanges, type Range } from '../../features/ranges.js';
import { sourcesOf } from '../../features/temporal/declared.js';
import { fitPanels, panelFactsOf, type Panels } from '../../features/temporal/panels.js';
import { sample, seededRandom } from '../../learners/random.js';
import type { Environment } from '../../sources/environment/environment.js';
import { cohortFault } from '../../tasks/warning/cohort.js';
import { outsiderExamples } from '../../tasks/warning/examples.js';
import { lastRecordOf, type Timeline } from '../../timeline/timeline.js';
import { extrasOf, oddsOf } from '../memory/drawn.js';
import { extraSplitter, splitPeople, type TrainingCohort } from '../splits.js';
import { type Fold, stratifiedFolds } from './folds.js';
import type { WarningRecipe } from './recipe.js';
import { buildTable, expandLibrary, indexesTo, type Labelled, type Table } from './table.js';

const MAX_BORROWED_ROWS = 200_000;

/** The rows of the train and tuning people together. */
export interface WarningData {
  readonly table: Table;
  readonly folds: readonly Fold[];
  readonly people: number;
  readonly panels: Panels;
  readonly ranges: readonly Range[];
  readonly notes: readonly string[];
  isTuning(this: void, row: number): boolean;
}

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

/** `rows` are the cohorts', of every split. */
export function prepareData(
  cohorts: readonly TrainingCohort[],
  rows: readonly Labelled[],
  recipe: WarningRecipe,
  environment: Environment,
): WarningData {
  const { warning, seed, minPeoplePerFeature: minPeople } = recipe;
  const { library, notes: lacking } = measurable(recipe, environment);
  const { people, notes } = splitPeople(cohorts, seed);
  const [learning, tuning] = [new Set([...people.train, ...people.tuning]), new Set(people.tuning)];
  const even = rows.filter(({ timeline }) => learning.has(timeline));
  const [extras, splitOfExtra] = [extrasOf<Labelled>(cohorts), extraSplitter(cohorts, seed)];
  for (const extra of extras) if (splitOfExtra(extra) === 'tuning') tuning.add(extra.timeline);
  const examples = [...even, ...extras];
  const folds = stratifiedFolds(examples, recipe.search.folds, seed);

  const insiders = new Set(examples.map(({ timeline }) => timeline));
  const others = recipe.borrow ? [...learning].filter((timeline) => !insiders.has(timeline)) : [];
  const outsiders = sample(outsiderExamples(others, warning, environment), MAX_BORROWED_ROWS, seededRandom(seed));
  const everyone = cohorts.flatMap(({ splits }) => [...splits.values()].flat());
  const counted = panelsOf(recipe, everyone, examples, environment);
  const panels = cohorts[0]?.drawn ? [] : counted;
  if (panels.length < counted.length)
    notes.push("A sample would miscount each provider's patients, so the model does without those features.");
  const declared = expandLibrary(library, examples, minPeople);
  const { table, extents } = buildTable(declared, { examples, outsiders }, { environment, panels }, minPeople);
  const used = new Set(table.declared.features.map(({ name }) => name));
  const unused = library.own.filter((name) => !used.has(name));
  if (unused.length > 0) {
    notes.push(
      `These features of yours are left out, since they do not vary or are seldom known: ${unused.join('; ')}.`,
    );
  }
  return {
    table: { ...table, ...(extras.length > 0 && { enriched: { evenRows: even.length, odds: oddsOf(cohorts, 0) } }) },
    folds,
    people: insiders.size,
    panels,
    ranges: fitRanges(extents),
    notes: [...notes, ...lacking],
    isTuning: (row) => tuning.has(examples[row]!.timeline),
  };
}
