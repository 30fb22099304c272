import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { ratesWithin } from '../../src/training/memory/rates.js';
import { commandsIn } from '../cli/commands.js';
import { writeExport } from '../validation/export.js';
import { seededRandom } from '../../src/learners/random.js';
import { dayOf, type Row, scratchFolder, writeMeds } from './cohorts.js';

const dir = scratchFolder();
const { succeed, expectRefusal } = commandsIn(dir);
const read = (path: string) => readFileSync(join(dir, path), 'utf8');
const numberIn = (text: string, pattern: RegExp) => Number(pattern.exec(text)![1].replaceAll(',', ''));

/** Everyone has asthma and two visits. One in 25 has diabetes at the second, in hospital; most of those were obese. */
function rows(people: number): Row[] {
  const random = seededRandom(1);
  return Array.from({ length: people }, (_, i) => i + 1).flatMap((subject_id) => {
    const isObese = random() < 0.2;
    const isCase = random() < (isObese ? 0.14 : 0.015);
    const visit = (day: number, code: string, ...diagnoses: (string | false)[]): Row[] => {
      const at = { subject_id, time: dayOf(day), visit_id: 1000 * subject_id + day };
      const own = diagnoses.filter(Boolean).map((one, i) => ({ ...at, code: `ICD10CM/${one}`, rank: i + 1 }));
      return [{ ...at, code, end: dayOf(day) }, ...own];
    };
    return [
      { subject_id, time: null, code: subject_id % 2 ? 'Gender/F' : 'Gender/M' },
      { subject_id, time: `${1950 + (subject_id % 40)}-01-01T00:00:00`, code: 'MEDS_BIRTH' },
      ...visit(300, 'Visit/OP', 'J45.909', isObese && 'E66.9'),
      ...visit(500, isCase ? 'Visit/ER' : 'Visit/OP', 'J45.909', isCase && 'E11.9'),
      ...visit(731, 'Visit/OP', 'Z00.00'),
    ];
  });
}

beforeAll(() => writeMeds(join(dir, 'site'), { 'data/0.parquet': rows(6000) }, { rank: 'INTEGER' }));

const starter = (task: string) => JSON.parse(readFileSync(`models/tasks/${task}.json`, 'utf8'));
const outcomes = { E11: { name: 'diabetes', codes: ['ICD10CM/E11'] } };
const audit = starter('code-audit');
const RECIPES = {
  onset: { task: 'ours', onset: { horizonDays: 365, indexDates: ['2020-12-31'], outcomes }, learners: ['logistic'] },
  warning: {
    ...starter('airway-hospital-use'),
    borrow: false,
    groupTable: false,
    search: { trials: 1, folds: 3, learners: ['logistic'] },
  },
  audit: { ...audit, learner: 'logistic', labels: { E11: audit.labels.E11 }, companions: undefined },
};

test.each([
  ['onset', 506],
  ['warning', 510],
  ['audit', 512],
] as const)('%s: a draw keeps the rare outcome, and the probabilities are still those of everyone', (kind, cap) => {
  writeFileSync(join(dir, 'task.json'), JSON.stringify(RECIPES[kind]));
  const output = succeed(`train site --recipe task.json --memory ${cap}MB --out ${kind}`);
  const evenShare = numberIn(output, /who have a row \(([\d.]+)%/) / 100;
  const [kept, cases] = /each outcome: \S+ (\d+) of (\d+)/.exec(output)!.slice(1).map(Number);
  expect(evenShare).toBeLessThan(0.25);
  expect(kept / cases).toBeGreaterThan(3 * evenShare);
  expect(read(`${kind}/MODEL_CARD.md`)).toMatch(/Of the [\d,]+ people of site in .*, [\d,]+ were drawn by lot/);

  // Uncorrected, it would expect over three times the cases.
  const summary = output.split('\n').findLast((line) => /^\| (E11 |An emergency).*\(0\.\d+ to /.test(line))!;
  const ratio = parseFloat(summary.split('|')[5]);
  expect(ratio).toBeGreaterThan(0.6);
  expect(ratio).toBeLessThan(1.6);
  expect(numberIn(output, /site: [\d,]+ \w+ of ([\d,]+) people/)).toBeGreaterThan(850);
  if (kind !== 'warning') return;
  const { rules, labels } = JSON.parse(read('warning/model.json'));
  expect(Math.abs(labels[0].prevalence - 0.04)).toBeLessThan(0.015);
  expect(Math.abs(rules[0].confidence - 0.14)).toBeLessThan(0.06);
});

test('next visit draws evenly from FHIR, by its seed, and a label that is added keeps its cases', () => {
  writeExport(join(dir, 'fhir'), 1200);
  writeFileSync(
    join(dir, 'task.json'),
    JSON.stringify({ ...starter('next-visit'), learner: ['logistic'], recommender: false }),
  );
  const line = 'train fhir --recipe task.json --memory 504MB --out';
  const output = succeed(`${line} drawn`);
  expect(numberIn(output, /who have a row \(([\d.]+)%/)).toBeLessThan(40);
  succeed(`${line} again`);
  expect(read('again/model.json')).toBe(read('drawn/model.json'));

  const added = succeed('train site --add-label E11 --from drawn --memory 506MB --out added');
  expect(added).toMatch(/each outcome: E11 (\d+) of \1\./);
  const label = JSON.parse(read('added/model.json')).labels.at(-1);
  expect(Math.abs(label.prevalence - 0.04)).toBeLessThan(0.015);
});

test('a cap that cannot be kept is refused before anything is read', () => {
  expectRefusal('train site --task onset-1y --memory 600MB --out no', /take 700 MB before any chart.*Raise --memory/);
  expectRefusal('train site --task onset-1y --memory 900GB --out no', /NODE_OPTIONS=--max-old-space-size=921600/);
  expect(readdirSync(dir)).not.toContain('no');
});

test('the rates spend no more than there is, and all of it unless everyone is kept', () => {
  const size = fc.integer({ min: 0, max: 1e9 });
  fc.assert(
    fc.property(
      size,
      size,
      fc.array(fc.nat(100), { maxLength: 5 }),
      fc.integer({ min: 1, max: 2e9 }),
      (active, idle, percents, bytes) => {
        const cases = percents.map((percent) => (active * percent) / 100);
        const rates = ratesWithin(bytes, { active, idle, cases }, 0.05);
        const extra = cases.reduce((sum, one, j) => sum + one * (rates.cases[j] - rates.active), 0);
        const spent = active * rates.active + idle * rates.idle + extra;
        expect(spent).toBeLessThanOrEqual(bytes * (1 + 1e-9));
        expect(spent).toBeGreaterThanOrEqual(0.999 * Math.min(bytes, active + idle));
        for (const rate of rates.cases) expect(rate >= rates.active && rate <= 1).toBe(true);
      },
    ),
    { seed: 1 },
  );
});
