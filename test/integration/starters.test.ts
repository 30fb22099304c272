import { readFileSync } from 'node:fs';
import { shippedPath } from '../../src/platform/paths.js';
import { commandsIn } from '../cli/commands.js';
import { run } from '../demo/programs.js';
import { scratchFolder } from '../training/cohorts.js';

const scratch = scratchFolder();
const cohort = (name: string) => shippedPath('../shared/cohorts', name);
const forechart = (...args: string[]) => run(process.execPath, [shippedPath('dist/cli/main.js'), ...args]);
const evaluate = (name: string, ...args: string[]) =>
  JSON.parse(commandsIn(scratch).succeed(['evaluate', cohort(name), ...args, '--json'].join(' ')));
const reportsIn = (dir: string): any[] => JSON.parse(readFileSync(`${dir}/metrics.json`, 'utf8')).reports;
const PEERS = readFileSync(shippedPath('../shared/peers/held_out.jsonl'), 'utf8')
  .trim()
  .split('\n')
  .map((line) => JSON.parse(line));
const peer = (task: string, name: string) => PEERS.find((row) => row.task === task && row.peer === name);
const retraining = process.env.SHORT_CHECKS ? test.skip : test;
const FIGURES = [
  ['recallAt10', 'recall_at_10'],
  ['newRecallAt10', 'new_recall_at_10'],
  ['medianAuroc', 'median_auroc'],
  ['newMedianAuroc', 'new_median_auroc'],
];

describe.each([
  ['next-visit', 'lightgbm'],
  ['next-visit-transformer', 'logistic'],
])('the %s starter on held_out', (name, rival) => {
  const dir = shippedPath('models', name);
  let report: any;
  beforeAll(() => {
    report = evaluate('meps-visits', '--model', dir);
  });

  test("it is scored by the peers' method: the rows, the labels and both trivial baselines are theirs", () => {
    const { rows, labels } = peer('next-visit', 'logistic');
    expect(report).toMatchObject({ rows, labels });
    for (const [ours, theirs] of FIGURES) {
      expect(report.mostCommon[ours]).toBeCloseTo(peer('next-visit', 'most common')[theirs], 3);
      expect(report.ownHistory[ours]).toBeCloseTo(peer('next-visit', 'own history, then most common')[theirs], 3);
    }
  });

  // A starter goes stale when a feature or a mapping changes under it. Train it again, as docs/models.md shows.
  test.each(FIGURES)(`its %s is above the ${rival} peer's, and is what its card says`, (ours, theirs) => {
    expect(report.model[ours]).toBeGreaterThan(peer('next-visit', rival)[theirs]);
    expect(report.model[ours]).toBeCloseTo(reportsIn(dir)[0].model[ours], 3);
  });

  test('in every well-filled band, what occurs is within a fifth of what was predicted, and within five points', () => {
    const bands = [...report.calibration.new, ...report.calibration.recurring].filter(({ cases }) => cases > 2000);
    expect(bands.length).toBeGreaterThan(12);
    for (const { predicted, observed } of bands) {
      expect(Math.abs(observed - predicted)).toBeLessThan(Math.min(0.05, predicted / 5));
    }
  });
});

test("on a hospital's stays, the next-visit starter recalls at least what the patient's own history does", () => {
  const { model, ownHistory, anyCategory } = evaluate('mimic-iv-demo', '--split', 'train');
  expect(model.recallAt10).toBeGreaterThanOrEqual(ownHistory.recallAt10);
  expect(anyCategory.model.recallAt10).toBeGreaterThanOrEqual(anyCategory.ownHistory.recallAt10);
});

retraining(
  "with no pretraining, the next-visit recipe still beats LightGBM's recall@10 and AUROCs",
  async () => {
    await forechart('train', cohort('meps-visits'), '--task', 'next-visit', '--out', `${scratch}/next-visit`);
    const [{ model }] = reportsIn(`${scratch}/next-visit`);
    for (const [ours, theirs] of FIGURES.toSpliced(1, 1)) {
      expect(model[ours]).toBeGreaterThan(peer('next-visit', 'lightgbm')[theirs]);
    }
  },
  300_000,
);

retraining(
  'training code-audit by its recipe gives the figures of the shipped starter',
  async () => {
    await forechart(
      'train',
      cohort('mimic-iv-demo'),
      cohort('nhanes'),
      '--task',
      'code-audit',
      '--out',
      `${scratch}/audit`,
    );
    const figures = (dir: string): number[] => reportsIn(dir).flatMap(({ labels }) => labels.map((l: any) => l.auroc));
    const shipped = figures(shippedPath('models/code-audit'));
    expect(figures(`${scratch}/audit`)).toEqual(shipped.map((figure) => expect.closeTo(figure, 2)));
    expect(shipped).toHaveLength(9);
    const [diabetes, ckd, aki] = shipped;
    expect((diabetes + ckd + aki) / 3).toBeGreaterThanOrEqual(0.936);
  },
  300_000,
);

test('the code-audit starter is at least the best peer on nhanes, and expects as many cases as there are', async () => {
  const { labels } = evaluate('nhanes', '--task', 'code-audit');
  const tasks = ['audit-diabetes', 'audit-ckd', 'audit-hypertension', 'audit-heart-failure'];
  const total = (scores: { auroc: number }[]): number => scores.reduce((sum, { auroc }) => sum + auroc, 0);
  expect(total(labels)).toBeGreaterThanOrEqual(total(tasks.map((task) => peer(task, 'lightgbm'))));
  tasks.forEach((task, i) => {
    const { rows, positives, auroc } = peer(task, 'logistic');
    expect(labels[i]).toMatchObject({ rows, positives });
    expect(labels[i].auroc).toBeGreaterThan(auroc - 0.02);
    expect(Math.abs(labels[i].meanPrediction / labels[i].prevalence - 1)).toBeLessThan(0.15);
  });
});

test.each([
  ['onset-1y', 'meps-years', 'lightgbm', ['diabetes', 'hypertension', 'copd', 'mi']],
  ['onset-3y', 'olmsted', 'forest', ['diabetes', 'hypertension', 'mi']],
])(
  "the %s starter is at least its best peer on the peer's rows, is calibrated, and is what its card says",
  async (task, name, best, diseases) => {
    const { outcomes, comparison, expectedOverObserved } = evaluate(name, '--task', task);
    const theirs = diseases.map((disease) => peer(`onset-${disease}-${task.slice(-2)}`, best));
    expect(outcomes).toMatchObject(theirs.map(({ rows, positives }) => ({ rows, onsets: positives })));
    expect(comparison[0].meanAuroc).toBeGreaterThanOrEqual(
      theirs.reduce((sum, { auroc }) => sum + auroc, 0) / theirs.length,
    );
    expect(comparison[0].meanAuroc).toBeCloseTo(reportsIn(shippedPath('models', task))[0].comparison[0].meanAuroc, 4);
    expect(expectedOverObserved).toBeGreaterThan(0.8);
    expect(expectedOverObserved).toBeLessThan(1.25);
  },
);

test("the airway starter is at least its best peer on the peer's rows, is calibrated, and its rules explain its warnings", () => {
  const { rows, outcomes, contenders, expectedOverObserved, rules } = evaluate(
    'meps-years',
    '--task',
    'airway-hospital-use',
  );
  const forest = peer('airway-hospital-use-1y', 'forest');
  const dir = shippedPath('models/airway-hospital-use');
  expect([rows, outcomes]).toEqual([forest.rows, forest.positives]);
  expect(contenders[0].auroc).toBeGreaterThanOrEqual(forest.auroc);
  expect(contenders[0].auroc).toBeCloseTo(reportsIn(dir)[0].contenders[0].auroc, 4);
  expect(Math.abs(expectedOverObserved - 1)).toBeLessThan(0.1);
  expect(rules.rightExplained / rules.right).toBeGreaterThanOrEqual(0.97);

  const read = (name: string) => JSON.parse(readFileSync(`${dir}/${name}.json`, 'utf8'));
  const least = Math.min(...read('model').rules.map((rule: any) => rule.tuningConfidence));
  expect(least).toBeGreaterThanOrEqual(1.5 * read('metrics').rules.tuningRate);
});
