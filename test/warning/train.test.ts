import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../../src/learners/random.js';
import { commandsIn } from '../cli/commands.js';
import { dayOf, type Row, scratchFolder, writeMeds } from '../training/cohorts.js';

const dir = scratchFolder();
const { succeed, expectRefusal } = commandsIn(dir);
const read = (path: string) => readFileSync(join(dir, path), 'utf8');

/** Everyone has asthma and a reliever. Those who refill it more and more through 2020 go to hospital for it in 2021. */
function asthmaRows(firstId: number, people: number): Row[] {
  const random = seededRandom(firstId);
  return Array.from({ length: people }, (_, i) => firstId + i).flatMap((subject_id) => {
    const worsens = random() < 0.15;
    const rows: Row[] = [
      { subject_id, time: null, code: subject_id % 2 ? 'Gender/F' : 'Gender/M' },
      { subject_id, time: `${1950 + (subject_id % 40)}-01-01T00:00:00`, code: 'MEDS_BIRTH' },
      { subject_id, time: null, code: `Provider/${subject_id % 7}` },
    ];
    const visit = (day: number, code: string, ...diagnoses: string[]) => {
      const at = { subject_id, time: dayOf(day), visit_id: 1000 * subject_id + day };
      rows.push({ ...at, code }, ...diagnoses.map((own, i) => ({ ...at, code: `ICD10CM/${own}`, rank: i + 1 })));
    };
    visit(10, 'Visit/OP', 'J45.909');
    visit(700, 'Visit/OP', 'Z00.00');
    for (let day = 10; day < 365; day += 20) {
      if (day === 10 || random() < (worsens && day > 200 ? 0.9 : 0.15))
        rows.push({ subject_id, time: dayOf(day), code: 'RxNorm/435' });
    }
    if (random() < (worsens ? 0.8 : 0.03))
      visit(370 + Math.floor(100 * random()), random() < 0.3 ? 'Visit/IP' : 'Visit/ER', 'J45.901');
    if (random() < 0.3) visit(500, 'Visit/ER', 'S52.501A', 'J45.909');
    return rows;
  });
}

let output: string;
beforeAll(async () => {
  const files = { train: asthmaRows(1000, 500), tuning: asthmaRows(2000, 200), held_out: asthmaRows(3000, 200) };
  await writeMeds(
    join(dir, 'site'),
    Object.fromEntries(Object.entries(files).map(([split, rows]) => [`data/${split}/0.parquet`, rows])),
    { rank: 'INTEGER' },
  );
  const task = JSON.parse(readFileSync('models/tasks/adult-asthma-hospital-use.json', 'utf8'));
  writeFileSync(join(dir, 'task.json'), JSON.stringify({ ...task, search: { trials: 5, folds: 3 } }));
  writeFileSync(join(dir, 'air.json'), JSON.stringify({ ...task, features: ['history', 'environment'] }));
  output = succeed('train site --recipe task.json --out model');
});

test('temporal features find the trend, warn sooner than a model without them, and the rules name it', () => {
  const { reports, elimination, groups, search } = JSON.parse(read('model/metrics.json'));
  const [{ contenders, rules, expectedOverObserved }] = reports;
  const [ours, plain] = ['this model', 'no temporal features'].map((name) =>
    contenders.find((one: any) => one.name === name),
  );
  expect(ours.auroc).toBeGreaterThan(0.8);
  expect(plain.auroc).toBeLessThan(0.65);
  expect(plain.lead.p).toBeLessThan(0.01);
  expect(ours.timeliness.warned).toBeGreaterThan(plain.timeliness.warned);
  expect(expectedOverObserved).toBeCloseTo(1, 0);
  expect(rules.rightExplained).toBe(rules.right);
  expect(search.trials).toHaveLength(5);
  expect(elimination.essential[0]).toMatch(/reliever/);
  expect(groups.find((row: any) => row.groups === 'without airway drugs').auroc).toBeLessThan(0.65);
  expect(succeed('rules --model model')).toMatch(/records of reliever inhalers .*: \d+ or more/);
  for (const text of [output, read('model/MODEL_CARD.md')])
    expect(text).toMatch(/days of early warning[^]*nothing here has measured/);
  expect(read('model/model.json')).toContain('panel-cohort');
});

test('a short budget still gives a model, and --essential a small one that can be tested against the first', () => {
  succeed('train site --recipe task.json --out lean --essential --budget 1 --learner logistic');
  expect(JSON.parse(read('lean/model.json')).features.length).toBeLessThan(10);
  const { contenders } = JSON.parse(succeed('evaluate site --model model --against lean --json'));
  expect(contenders[0].auroc).toBe(JSON.parse(read('model/metrics.json')).reports[0].contenders[0].auroc);
  expect(contenders[1]).toMatchObject({
    name: 'lean',
    lead: { p: expect.any(Number) },
    stays: { p: expect.any(Number) },
  });
});

test('score lists the flagged patients, riskiest first, with the same risks as it gives everyone', () => {
  expect(succeed('score site --split held_out --model model --at 2020-12-31 --out all.csv --findings top.csv')).toMatch(
    /200 of the 200 patients are in/,
  );
  const rows = read('top.csv').trim().split('\n').slice(1);
  const risks = rows.map((row) => Number(row.split(',')[2]));
  expect(rows.length).toBeGreaterThan(5);
  expect(risks).toEqual(risks.toSorted((a, b) => b - a));
  for (const row of rows) expect(read('all.csv')).toContain(row.split(',').slice(0, 3).join());
  expect(rows[0]).toMatch(/\(unreviewed\).*reliever inhalers.*inhaler technique/);
  expect(succeed('explain site --model model')).toMatch(/-\s\|\n\| relievers +\| reliever inhalers/);
});

test.each([
  ['train site --recipe air.json --out other', /The task reads ozone.*environment import/],
  ['train site --task copd-hospital-use --out other', /Give --task/],
  ['train site --recipe task.json --out other --learner bigru', /takes logistic, boosted, forest/],
  ['train site --task onset-1y --out other --budget 9', /--budget is not for onset-1y/],
  ['evaluate site --task onset-1y --against model', /--against is for early-warning models/],
  ['rules --task onset-1y', /not for an early warning/],
])('%s is refused', (line, message) => expectRefusal(line, message));
