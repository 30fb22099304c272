import { NO_ENVIRONMENT } from '../../src/sources/environment/load.js';
import { cohortFault } from '../../src/tasks/warning/cohort.js';
import { definitionSchema } from '../../src/tasks/warning/definition.js';
import { readWarningExamples } from '../../src/tasks/warning/examples.js';
import { loadTerminology } from '../../src/terminology/terminology.js';
import { readRecipe, starterRecipePath } from '../../src/training/recipe.js';
import { checkWarningRecipe } from '../../src/training/warning/check.js';
import { AT, chart, DAY, event, visit } from './charts.js';

const recipeOf = (task: string): any => readRecipe(starterRecipePath(task));
const [copd, adult, child] = ['copd', 'adult-asthma', 'child-asthma'].map(
  (name) => recipeOf(`${name}-hospital-use`).warning,
);
const isIn = (definition: any, entries: any[], more = {}) =>
  !cohortFault(definition, NO_ENVIRONMENT)(chart(entries, more), AT);
const [TIOTROPIUM, ALBUTEROL, FLUTICASONE, PREDNISONE] = ['69120', '435', '41126', '8640'].map((id) => `RxNorm/${id}`);

test.each([
  'copd-hospital-use',
  'adult-asthma-hospital-use',
  'child-asthma-hospital-use',
  'airway-hospital-use',
  'airway-cause-specific',
  'icu-death',
])('every code of %s is one that a chart can have', (task) =>
  expect(() => checkWarningRecipe(recipeOf(task), loadTerminology(), NO_ENVIRONMENT)).not.toThrow(),
);

test.each<[string, boolean, any[]]>([
  ['one outpatient diagnosis', false, [visit('OP', 100, 'J44.9')]],
  ['with tiotropium soon after', true, [visit('OP', 100, 'J44.9'), event(TIOTROPIUM, 10)]],
  ['with tiotropium a year before', false, [visit('OP', 100, 'J44.9'), event(TIOTROPIUM, 465)]],
  ['with tiotropium not yet ordered', false, [visit('OP', 100, 'J44.9'), event(TIOTROPIUM, -10)]],
  ['two outpatient diagnoses', true, [visit('OP', 900, 'J43.9'), visit('OP', 100, 'J42')]],
  ['two codes at one visit', false, [visit('OP', 100, 'J43.9', 'J44.9')]],
  ['simple chronic bronchitis twice', false, [visit('OP', 900, 'J41.0'), visit('OP', 100, 'J41.0')]],
  ['an emergency diagnosis', true, [visit('ER', 100, 'R06.02#1', 'J44.9#2')]],
  ['a stay for COPD', true, [visit('IP', 100, 'J44.1#1', 'I10#2')]],
  ['a stay with COPD', false, [visit('IP', 100, 'I21.4#1', 'J44.9#2')]],
  ['a stay whose only diagnosis it is', true, [visit('IP', 100, 'J44.1')]],
  ['a stay with no ranks', false, [visit('IP', 100, 'I21.4', 'J44.9')]],
  ['respiratory failure with an exacerbation', true, [visit('IP', 100, 'J96.01#1', 'J44.1#2')]],
  ['respiratory failure with stable COPD', false, [visit('IP', 100, 'J96.01#1', 'J44.9#2')]],
  ['chronic respiratory failure', false, [visit('IP', 100, 'J96.11#1', 'J44.1#2')]],
  ['a stay still to come', false, [visit('IP', -1, 'J44.1#1')]],
])('COPD by %s: %s', (_, expected, entries) => expect(isIn(copd, entries)).toBe(expected));

test.each<[string, boolean, any[]]>([
  ['a diagnosis', true, [visit('OP', 300, 'J45.909')]],
  ['an old diagnosis', false, [visit('OP', 400, 'J45.909')]],
  ['a suspicion', false, [event('ICD10CM/J45.909', 9, { provisional: true })]],
  ['two supplies', true, [event(ALBUTEROL, 200), event(FLUTICASONE, 20)]],
  ['two records of one supply', false, [event(ALBUTEROL, 20), event(ALBUTEROL, 20)]],
  ['two supplies in COPD', false, [event(ALBUTEROL, 200), event(ALBUTEROL, 20), visit('OP', 900, 'J44.9')]],
  ['a nasal spray', false, [200, 20].map((days) => event(FLUTICASONE, days, { localForm: true }))],
  ['oral steroids', false, [event(PREDNISONE, 200), event(PREDNISONE, 20)]],
])('asthma by %s: %s', (_, expected, entries) => expect(isIn(adult, entries)).toBe(expected));

test('ages part the cohorts, and an unknown age is in none', () => {
  const entries = [visit('ER', 9, 'J45.901', 'J44.9')];
  const cohortsAt = (more: object) => [child, adult, copd].map((definition) => isIn(definition, entries, more));
  expect([17, 18, 40].map((age) => cohortsAt({ age }))).toEqual([
    [true, false, false],
    [false, true, false],
    [false, true, true],
  ]);
  expect(cohortsAt({ birth: undefined })).toEqual([false, false, false]);
});

test('the limit to the site needs a home near it and its own primary care', () => {
  const siteCare = { hospitals: [{ latitude: 47.65, longitude: -122.31 }], primaryCare: ['ours'] };
  const limited = definitionSchema.parse({ ...adult, cohort: { ...adult.cohort, siteCare } });
  const living = (latitude: number, id = 'ours') => ({
    homes: [{ position: { latitude, longitude: -122.31 } }],
    primaryCare: [{ id }],
  });
  const people = [living(47.72), living(47.73), living(47.66, 'theirs'), { primaryCare: [{ id: 'ours' }] }];
  expect(people.map((more) => isIn(limited, [visit('OP', 9, 'J45.909')], more))).toEqual([true, false, false, false]);
});

describe('labels', () => {
  const read = (definition: any, ...futures: any[][]) => {
    const people = futures.map((future) => chart([visit('OP', 30, 'J45.909'), ...future]));
    return readWarningExamples(
      { name: 'c', dir: '.', splits: new Map([['train', people]]) },
      definition,
      NO_ENVIRONMENT,
    );
  };
  const seen = visit('OP', -300, 'Z00.00');

  test('the outcome is hospital use with that primary diagnosis, within the horizon', async () => {
    const futures = [
      [visit('ER', -40, 'J45.901#1', 'J06.9#2'), seen],
      [visit('IP', -365, 'J45.902'), seen],
      [visit('IP', -366, 'J45.902')],
      [visit('ER', -40, 'S52.5#1', 'J45.909#2'), seen],
      [visit('OP', -40, 'J45.901#1'), seen],
      [visit('ER', -40, 'S52.5', 'J45.909'), seen],
      [],
      // The outcome is no follow-up, or only its rows would be kept among people who are seldom seen.
      [visit('ER', -300, 'J45.901')],
    ];
    const { examples, attrition } = await read(adult, ...futures);
    expect(examples.filter(({ at }) => at === AT).map(({ occurred }) => occurred)).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
    expect(attrition.unranked).toBe(1);
    expect(examples.every(({ at }) => at <= AT + 366 * DAY)).toBe(true);
  });

  test('data with no ranks is refused, unless the task says that each diagnosis is a reason', async () => {
    const future = [visit('ER', -40, 'J06.9', 'J45.909'), seen];
    await expect(read(adult, future)).rejects.toThrow(/no ranks.*rank column/);
    expect((await read({ ...adult, unranked: 'primary' }, future)).attrition.outcomes).toBe(1);
  });
});
