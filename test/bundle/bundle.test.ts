import { appendFileSync, cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { decodeWeights, encodeWeights } from '../../src/bundle/onnx.js';
import { readBundle, sha256 } from '../../src/bundle/read.js';
import { writeBundle } from '../../src/bundle/write.js';
import { fitForest } from '../../src/learners/forest.js';
import { seededRandom } from '../../src/learners/random.js';
import { shippedPath } from '../../src/platform/paths.js';
import { problem } from '../learners/problems.js';
import { scratchFolder } from '../training/cohorts.js';

const STARTER = shippedPath('models/code-audit');
const RECORD = { metrics: {}, card: '# Card\n' };
const scratch = scratchFolder();
let folders = 0;

function copyOfStarter(): string {
  const dir = join(scratch, `${++folders}`, 'model');
  cpSync(STARTER, dir, { recursive: true });
  return dir;
}

function editJson(path: string, edit: (json: any) => unknown): void {
  const json = JSON.parse(readFileSync(path, 'utf8'));
  edit(json);
  writeFileSync(path, JSON.stringify(json));
}

/** As a faulty writer would: with a checksum to match. */
function editDescription(dir: string, edit: (json: any) => unknown): void {
  editJson(join(dir, 'model.json'), edit);
  editJson(join(dir, 'manifest.json'), (m) => (m.sha256['model.json'] = sha256(readFileSync(join(dir, 'model.json')))));
}

test('a bundle that is read and written again is the same, and its card may be edited', () => {
  const dir = copyOfStarter();
  const bundle = readBundle(dir);
  writeBundle(dir, bundle, RECORD);
  appendFileSync(join(dir, 'MODEL_CARD.md'), 'Checked on our own data.');
  expect(readBundle(dir)).toMatchObject({ description: bundle.description, weights: bundle.weights });
  expect(readdirSync(join(dir, '..'))).toEqual(['model']);
});

test('forests survive ONNX, and one whose branches loop is refused', () => {
  const options = { trees: 2, maxDepth: 4, minLeafRows: 2, columnShare: 1 };
  const forests = [4, 0].map((maxDepth) => fitForest(problem(1, 80, 4), { ...options, maxDepth }, seededRandom(1)));
  const weights = { kind: 'trees' as const, columns: 4, forests };
  expect(decodeWeights(encodeWeights(weights), 2, 4)).toEqual(weights);
  forests[0][0].right[0] = 0;
  expect(() => decodeWeights(encodeWeights(weights), 2, 4)).toThrow(/a tree is malformed/);
});

test.each<[string, (dir: string) => unknown, RegExp]>([
  ['no manifest', (dir) => rmSync(join(dir, 'manifest.json')), /not a model bundle/],
  ['a cut manifest', (dir) => writeFileSync(join(dir, 'manifest.json'), '{"kind"'), /Cannot read .*manifest\.json/],
  ['no weights', (dir) => rmSync(join(dir, 'weights.onnx')), /weights\.onnx: it is missing/],
  ['changed weights', (dir) => appendFileSync(join(dir, 'weights.onnx'), '0'), /weights\.onnx: its checksum/],
  ['changed labels', (dir) => editJson(join(dir, 'model.json'), (m) => m.labels.pop()), /model\.json: its checksum/],
  ['a newer format', (dir) => editJson(join(dir, 'manifest.json'), (m) => (m.formatVersion = 99)), /newer: upgrade/],
  ['too few columns', (dir) => editDescription(dir, (m) => m.columns.pop()), /not as wide as the model's columns/],
  ['a falling curve', (dir) => editDescription(dir, (m) => m.curves[0].logOdds.reverse()), /a curve must rise/],
])('a bundle with %s is refused, and the cause is named', (_, damage, message) => {
  const dir = copyOfStarter();
  damage(dir);
  const refusal = { code: 'invalid-bundle', message: expect.stringMatching(message) };
  expect(() => readBundle(dir)).toThrow(expect.objectContaining(refusal));
});

test('weights that are not numbers leave the bundle that was there', () => {
  const dir = copyOfStarter();
  const bundle: any = readBundle(dir);
  bundle.weights.intercepts[0] = NaN;
  expect(() => writeBundle(dir, bundle, RECORD)).toThrow(/a weight is not a number/);
  expect(readBundle(dir).version).toBe(bundle.version);
  expect(readdirSync(join(dir, '..'))).toEqual(['model']);
});

test("neither a bundle that holds other files nor another program's manifest is replaced", () => {
  const [withNotes, foreign] = [copyOfStarter(), join(scratch, 'foreign')];
  writeFileSync(join(withNotes, 'notes.txt'), 'mine');
  mkdirSync(foreign);
  writeFileSync(join(foreign, 'manifest.json'), '{"name": "an app"}');
  for (const dir of [withNotes, foreign, join(withNotes, 'notes.txt')]) {
    expect(() => writeBundle(dir, readBundle(STARTER), RECORD)).toThrow(/something other than a model bundle/);
  }
  expect(readFileSync(join(withNotes, 'notes.txt'), 'utf8')).toBe('mine');
  expect(readdirSync(foreign)).toEqual(['manifest.json']);
});
