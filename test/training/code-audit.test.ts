import { readFileSync, writeFileSync } from 'node:fs';
import { outOfFoldModels } from '../../bench/audit-folds.js';
import { join } from 'node:path';
import { readBundle } from '../../src/bundle/read.js';
import { f1At } from '../../src/evaluation/code-audit.js';
import { levelOf } from '../../src/features/stay/reference-ranges.js';
import { viewStay } from '../../src/features/view.js';
import { createEncoder } from '../../src/features/vocabulary.js';
import { seededRandom } from '../../src/learners/random.js';
import { shippedPath } from '../../src/platform/paths.js';
import { DAY_MS, YEAR_MS } from '../../src/platform/time.js';
import { auditLabelsOf } from '../../src/scoring/code-audit/labels.js';
import { readCohort } from '../../src/sources/population/cohort.js';
import { learnSummaries } from '../../src/training/code-audit/paper.js';
import { missingCut, unsupportedCut } from '../../src/training/code-audit/thresholds.js';
import { readRecipe } from '../../src/training/recipe.js';
import { commandsIn } from '../cli/commands.js';
import { audited, dayOf, type Row, scratchFolder, writeMeds } from './cohorts.js';

const scratch = scratchFolder();
const path = (...names: string[]) => join(scratch, ...names);
const { succeed, expectRefusal } = commandsIn(scratch);
const labelsOf = (model: string) => auditLabelsOf((readBundle(path(model)) as any).description);
const reportsOf = (model: string) => JSON.parse(readFileSync(path(model, 'metrics.json'), 'utf8')).reports;

describe('thresholds', () => {
  const outcomes = { positives: [0.95, 0.9, 0.7, 0.55, 0.2], negatives: [0.8, 0.6, 0.52, 0.3, 0.1, 0.05, 0.02] };

  test('missing is the least probability that reaches the precision, and never below even odds', () => {
    expect(missingCut(outcomes, { precision: 0.75 }, 2)).toEqual({
      probability: 0.7,
      visits: 4,
      precision: 0.75,
      shareOfCases: 0.6,
    });
    expect(missingCut(outcomes, { precision: 0.1 }, 2)).toMatchObject({ probability: 0.52 });
    expect(missingCut(outcomes, { precision: 0.9 }, 3)).toBeUndefined();
    expect(missingCut(outcomes, { probability: 0.85 }, 3)).toMatchObject({
      probability: 0.85,
      visits: 2,
      precision: 1,
    });
  });

  test('unsupported must spare the cases too, and needs enough of them', () => {
    expect(unsupportedCut(outcomes, { precision: 0.8 }, 2)).toMatchObject({ probability: 0.3, precision: 0.8 });
    const rare = { ...outcomes, negatives: [...outcomes.negatives, ...Array(100).fill(0.01)] };
    expect(unsupportedCut(rare, { precision: 0.95 }, 2)).toMatchObject({ probability: 0.1, shareOfCases: 0 });
    expect(unsupportedCut(outcomes, { probability: 0.15 }, 6)).toBeUndefined();
  });

  test('F1 is the harmonic mean of precision and recall', () => {
    expect(f1At(outcomes, 0.5)).toBeCloseTo(2 / (7 / 4 + 5 / 4), 12);
  });
});

describe("the paper's features", () => {
  const at = Date.UTC(2024, 0, 10);
  const visit = { id: 'v', code: 'Visit/IP', start: at - 5 * DAY_MS, end: at, state: 'finished' } as const;
  const results = (code: string, values: number[], more = {}) =>
    values.map((value, day) => {
      const time = visit.start + day * DAY_MS;
      return { kind: 'measurement', code, value, time, known: time, visit: 'v', ...more };
    });
  const example = (events: object[], isCase = false): any => ({
    timeline: { birth: at - 60 * YEAR_MS, sex: 'female', events, visits: [visit] },
    at,
    visit,
    truth: [isCase],
  });
  const featuresOf = (one: any) => viewStay(one.timeline, one, 'paper').features;
  const summaryOf = (name: string, events: object[]) =>
    Object.fromEntries(featuresOf(example(events)).flatMap((f) => (f.name === name ? [[f.aspect, f.value]] : [])));

  test('a test gives its count, median, extremes, change and abnormal counts', () => {
    expect(summaryOf('LOINC/2345-7', results('LOINC/2345-7', [86, 231, 60, 158]))).toEqual({
      count: 4,
      median: 122,
      min: 60,
      max: 231,
      change: 72,
      low: 1,
      normal: 1,
      high: 2,
    });
  });

  test('creatinine gives its timed changes and an eGFR', () => {
    const events = results('LOINC/2160-0', [1, 1.25, 1.5, 2]);
    expect(summaryOf('48-hour creatinine rise', events)).toEqual({ value: 0.75 });
    expect(summaryOf('7-day creatinine ratio', events)).toEqual({ value: 2 });
    expect(summaryOf('computed eGFR', events).max).toBeCloseTo(64.5, 1);
  });

  test.each([
    ['>', 60, 'normal'],
    ['>', 30, undefined],
    ['<', 60, 'low'],
    ['<', 90, undefined],
  ])('an eGFR of %s%d is %s', (comparator, value, level) => {
    expect(levelOf(results('LOINC/98979-8', [value], { comparator })[0] as any)).toBe(level);
  });

  test('a feature that few cases have is dropped, and a missing result is the median', () => {
    const cases = [1, 2, 9].map((value) => example(results('LOINC/4548-4', [value]), true));
    const others = [1, 2, 3].map((value) => example(results('LOINC/2951-2', [value])));
    const { columns } = learnSummaries([...cases, ...others], 1, 0.05);
    expect(columns.filter(({ name }) => name === 'LOINC/2951-2')).toEqual([]);
    const column = columns.findIndex(({ name, aspect }) => name === 'LOINC/4548-4' && aspect === 'max');
    // The standard deviation of 1, 2, 9, 2, 2, 2.
    expect(columns[column].standard).toEqual([2, expect.closeTo(Math.sqrt(44 / 6), 5)]);
    for (const one of [cases[1], others[0]])
      expect(createEncoder(columns).encode(featuresOf(one)).indices).not.toContain(column);
  });
});

describe("a site's own codes, with no label files", () => {
  /** Low sodium goes with E87.1, and allopurinol with gout. */
  function stays(first: number, people: number): Row[] {
    const random = seededRandom(first);
    return Array.from({ length: people }, (_, i) => first + i).flatMap((id) => {
      const [isLow, gout] = [random() < 0.3, random() < 0.3];
      const row = (day: number, code: string, more = {}): Row => ({
        subject_id: id,
        visit_id: id,
        time: dayOf(day),
        code,
        ...more,
      });
      return [
        { subject_id: id, time: '1950-01-01T00:00:00', code: 'MEDS_BIRTH' },
        row(0, 'Visit/IP', { end: dayOf(2) }),
        row(1, 'LOINC/2951-2', { numeric_value: (isLow ? 124 : 133) + 10 * random(), unit: 'mmol/L' }),
        row(1, gout ? 'RxNorm/519' : 'RxNorm/161'),
        ...['J18.9', ...(isLow ? ['E87.1'] : []), ...(gout ? ['M10.9'] : [])].map((code) => row(3, `ICD10CM/${code}`)),
      ];
    });
  }
  function recipe(name: string, more: object): void {
    const labels = { E87: { name: 'hyponatraemia', codes: ['E87.1', 'E22.2'] } };
    writeFileSync(path(name), JSON.stringify({ task: 'code-audit', inputs: 'paper', labels, ...more }));
  }
  beforeAll(async () => {
    const splits = { train: stays(1000, 300), tuning: stays(2000, 120), held_out: stays(3000, 100) };
    await writeMeds(
      path('site'),
      Object.fromEntries(Object.entries(splits).map(([split, rows]) => [`data/${split}/0.parquet`, rows])),
    );
    recipe('sodium.json', { network: { maxEpochs: 2 } });
  });

  test.each(['network', 'logistic', 'forest'])(
    "the paper's %s learns the group, and says what it relies on",
    (learner) => {
      succeed(`train site --recipe sodium.json --learner ${learner} --out ${learner}`);
      const [report] = reportsOf(learner);
      expect(report.labels[0].auroc).toBeGreaterThan(0.97);
      expect(JSON.parse(succeed(`evaluate site --model ${learner} --json`))).toMatchObject(report);
      const [{ thresholds, ...label }] = labelsOf(learner);
      expect(label).toMatchObject({ name: 'hyponatraemia', codes: ['ICD10CM/E87.1', 'ICD10CM/E22.2'] });
      expect(thresholds[0]).toEqual({});
      expect(thresholds[1].unsupported).toBeLessThan(thresholds[1].missing!);
      const [{ drivers, weights }] = JSON.parse(succeed(`explain site --model ${learner} --json`)).outcomes;
      expect(drivers.toSorted((a: any, b: any) => Math.abs(b.sum) - Math.abs(a.sum))[0].token).toBe('LOINC/2951-2');
      expect(weights?.[0].name).toBe(learner === 'forest' ? undefined : 'LOINC/2951-2');
    },
    60_000,
  );

  test('companions are the other categories, with their treatments', () => {
    recipe('companions.json', { companions: { cohorts: ['site'] } });
    succeed('train site --recipe companions.json --out companions');
    expect(labelsOf('companions').find(({ code }) => code === 'M10')).toEqual({
      code: 'M10',
      name: 'gout',
      codes: ['ICD10CM/M10'],
      reads: 'companions',
      thresholds: [{}, { missing: expect.any(Number) }],
      treatedBy: { 'RxNorm/519': 1 },
    });
  });

  test.each([
    [{ labels: { E87: { codes: ['nonsense'] } } }, /labels\.E87\.codes/],
    [{ labels: { E87: {} } }, /its codes, its folder, or both/],
    [{ labels: { I63: { codes: ['I63'] } } }, /All 300 training labels for I63 are false/],
    [{ inputs: 'clinical', labels: { E87: { codes: ['E87'], features: { sodum: 1 } } } }, /reads "sodum"/],
    [{ inputs: 'clinical', learner: 'network' }, /forest and network the paper's/],
    [{ surveys: ['site'] }, /a survey's codes label nothing/],
  ])('a recipe with %j is refused', (more, message) => {
    recipe('bad.json', more);
    expectRefusal('train site --recipe bad.json --out bad', message);
  });
});

describe('label files', () => {
  const released = shippedPath('test/bundle/audit-recipe-1.json');
  beforeAll(() => writeMeds(path('ward'), audited('Visit/IP', { train: 150 })));

  test("the first release's recipe still trains, and calling the cohort a survey takes away unsupported", () => {
    const recipe = JSON.parse(readFileSync(released, 'utf8'));
    const unsupported = [[], ['ward']].map((surveys) => {
      writeFileSync(path('first.json'), JSON.stringify(surveys.length > 0 ? { ...recipe, surveys } : recipe));
      succeed('train ward --recipe first.json --out first');
      return labelsOf('first')
        .filter(({ thresholds }) => thresholds[1].unsupported)
        .map(({ code }) => code);
    });
    // No stay has a drug, so none can be assessed for diabetes.
    expect(unsupported).toEqual([['N18', 'N17'], []]);
  }, 30_000);

  test("a fold's model owes nothing to its own people", async () => {
    const run: any = { engine: { device: 'cpu' }, progress() {} };
    const cohort = await readCohort(path('ward'));
    const models = await outOfFoldModels([cohort], readRecipe(released) as any, run);
    expect(models.map(({ examples }) => examples.length)).toEqual([30, 30, 30, 30, 30]);
    const own = new Set(models[0].examples.map(({ timeline }) => timeline));
    const emptied = cohort.splits.get('train')!.map((person) => (own.has(person) ? { ...person, events: [] } : person));
    const again = await outOfFoldModels(
      [{ ...cohort, splits: new Map([['train', emptied]]) }],
      readRecipe(released) as any,
      run,
    );
    expect(again[0].bundle).toEqual(models[0].bundle);
    expect(again[1].bundle.weights).not.toEqual(models[1].bundle.weights);
  });
});
