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
const FIGURES = [
  ['recallAt10', 'recall_at_10'],
  ['newRecallAt10', 'new_recall_at_10'],
  ['medianAuroc', 'median_auroc'],
  ['newMedianAuroc', 'new_median_auroc'],
];

describe('the next-visit starter on held_out', () => {
  let report: any;
  beforeAll(async () => {
    report = evaluate('meps-visits');
  });

  test("it is scored by the peers' method: the rows, the labels and both trivial baselines are theirs", () => {
    const { rows, labels } = peer('next-visit', 'logistic');
    expect(report).toMatchObject({ rows, labels });
    for (const [ours, theirs] of FIGURES) {
      expect(report.mostCommon[ours]).toBeCloseTo(peer('next-visit', 'most common')[theirs], 3);
      expect(report.ownHistory[ours]).toBeCloseTo(peer('next-visit', 'own history, then most common')[theirs], 3);
    }
  });

  test.each(FIGURES)(
    "its %s is at least scikit-learn's logistic regression's, and is what its card says",
    (ours, theirs) => {
      expect(report.model[ours]).toBeGreaterThanOrEqual(peer('next-visit', 'logistic')[theirs]);
      expect(report.model[ours]).toBeCloseTo(reportsIn(shippedPath('models/next-visit'))[0].model[ours], 3);
    },
  );

  test('in every well-filled band, what occurs is within a fifth of what was predicted', () => {
    const bands = [...report.calibration.new, ...report.calibration.recurring].filter(({ cases }) => cases > 4000);
    expect(bands.length).toBeGreaterThan(8);
    for (const { predicted, observed } of bands) expect(Math.abs(observed / predicted - 1)).toBeLessThan(0.2);
  });
});

// A starter goes stale when a feature or a mapping changes under it. Train it again, as docs/models.md shows.
test.each([
  ['next-visit', ['meps-visits']],
  ['code-audit', ['mimic-iv-demo', 'nhanes']],
])('training %s by its recipe gives the figures of the shipped starter', async (task, cohorts) => {
  await forechart('train', ...cohorts.map(cohort), '--task', task, '--out', `${scratch}/${task}`);
  const figures = (dir: string): number[] =>
    reportsIn(dir).flatMap(({ model, labels }) => (model ? Object.values(model) : labels.map((l: any) => l.auroc)));
  const shipped = figures(shippedPath('models', task));
  expect(figures(`${scratch}/${task}`)).toEqual(shipped.map((figure) => expect.closeTo(figure, 2)));
  expect(shipped).toHaveLength(5);
});

test('the code-audit starter is near the peers on nhanes, and expects as many cases as there are', async () => {
  const { labels } = evaluate('nhanes', '--task', 'code-audit');
  ['audit-diabetes', 'audit-ckd'].forEach((task, i) => {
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
