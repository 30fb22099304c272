import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { shippedPath } from '../../src/platform/paths.js';
import { commandsIn } from '../cli/commands.js';
import { clinic, scratchFolder, writeMeds } from '../training/cohorts.js';
import { cohort, scoresIn, writeRecipe } from './cohort.js';

const scratch = scratchFolder();
const path = (...names: string[]) => join(scratch, ...names);
const { succeed, expectRefusal } = commandsIn(scratch);

function scoresOf(model: string, dir = 'local', at = '2021-01-01'): Map<string, string> {
  succeed(`score ${dir} --model ${model} --split held_out --at ${at} --out scores.csv`);
  return scoresIn(path('scores.csv'));
}
const apartFrom = (code: string, scores: Map<string, string>) => [...scores].filter(([key]) => !key.endsWith(code));
const meanOf = (code: string, scores: Map<string, string>) =>
  [...scores].filter(([key]) => key.endsWith(code)).reduce((sum, [, p], _, all) => sum + Number(p) / all.length, 0);

let before: Map<string, string>;
beforeAll(async () => {
  await writeMeds(path('origin'), cohort(10_000, 300, { gout: 0.05 }));
  await writeMeds(path('local'), cohort(20_000, 300, { gout: 0.4, other: 'K21.9' }));
  writeRecipe(scratch, 'small', { recommender: false });
  succeed('train origin --recipe small.json --learner network --out model');
  appendFileSync(path('model', 'MODEL_CARD.md'), 'Checked by our own committee.');
  before = scoresOf('model');
});

test('calibrate brings one label to the local rate, and leaves every other score as it was', () => {
  const output = succeed('calibrate local --model model --label m10 --out calibrated');
  const after = scoresOf('calibrated');
  expect(apartFrom('M10', after)).toEqual(apartFrom('M10', before));
  expect(meanOf('M10', before)).toBeLessThan(0.2);
  expect(Math.abs(meanOf('M10', after) - 0.4)).toBeLessThan(0.06);
  expect(output).toMatch(/M10 +\| new +\| \d+ +\| (\d+) +\| [\d.]+ +\| \1\.0/);
  expect(readFileSync(path('calibrated', 'MODEL_CARD.md'), 'utf8')).toMatch(
    /own committee.*Recalibrated M10 on local: tuning/s,
  );
});

test('calibrating again replaces the correction', () => {
  succeed('calibrate local --model calibrated --label M10 --out twice');
  expect(scoresOf('twice')).toEqual(scoresOf('calibrated'));
});

test('an added label is scored for everyone and reported on, and leaves every other score as it was', () => {
  succeed('train local --from model --add-label K21 --out extended');
  const after = scoresOf('extended');
  expect(apartFrom('K21', after)).toEqual(apartFrom('K21', before));
  expect([...after.keys()].filter((key) => key.endsWith('K21'))).toHaveLength(80);
  expect(JSON.parse(succeed('evaluate local --model extended --json')).labels).toBe(7);

  const ofEach = (isWanted: (id: string) => boolean) =>
    new Map([...after].filter(([key]) => isWanted(key.split(',')[0])));
  const hadIt = (id: string) => before.has(`${id},K21`);
  expect(meanOf('K21', ofEach(hadIt))).toBeGreaterThan(
    3 *
      meanOf(
        'K21',
        ofEach((id) => !hadIt(id)),
      ),
  );
});

test('a model with an added label can be recalibrated for it, in place', () => {
  succeed('calibrate local --model extended --label K21 --out extended');
  const { changes } = JSON.parse(readFileSync(path('extended', 'metrics.json'), 'utf8'));
  expect(changes.map(({ change }) => change.split(' ')[0])).toEqual(['Added', 'Recalibrated']);
});

test('a bundle of format 1 gives the scores that it gave, and takes a label', async () => {
  await writeMeds(path('clinic'), clinic());
  const old = shippedPath('test/bundle/format-1');
  const scores = scoresOf(old, 'clinic', '2020-12-25');
  expect([...scores].sort().slice(0, 6)).toEqual([
    ['3000,E11', '0.000201'],
    ['3000,I10', '0.011854'],
    ['3000,J06', '0.326444'],
    ['3000,J45', '0.726084'],
    ['3000,M54', '0.868257'],
    ['3001,E11', '0.993882'],
  ]);
  succeed(`train local --from ${old} --add-label M10 --out renewed`);
  expect(apartFrom('M10', scoresOf('renewed', 'clinic', '2020-12-25'))).toEqual([...scores]);
});

test.each([
  ['calibrate local --model model --label K21 --out x', /no label K21\. To add it/],
  ['calibrate local --model model --label J06 --out x', /0 new cases .* of J06\. Calibration needs 10/],
  ['calibrate local --model model --label E11.9 --out x', /not an ICD-10-CM category/],
  [`calibrate local --model ${shippedPath('models/onset-1y')} --label N18 --out x`, /has no label N18$/m],
  ['train local --from model --add-label I10 --out x', /already has I10/],
  ['train local --from model --add-label C25 --out x', /0 training people have C25/],
  ['train local --from model --add-label K21 --learner network --out x', /--learner is not for --add-label/],
])('%s is refused', (line, message) => expectRefusal(line, message));

test('a correction also reaches a code that is older than the lookback', () => {
  const [plain, corrected] = ['model', 'calibrated'].map((model) => scoresOf(model, 'local', '2030-01-01'));
  const unmoved = [...plain].filter(([key, probability]) => key.endsWith('M10') && corrected.get(key) === probability);
  expect(unmoved).toEqual([]);
});
