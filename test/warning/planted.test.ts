// From stations and charts to rules, through the command line. With PLANTED_SEEDS=N, every shape is tried on N seeds.

import { appendFileSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shippedPath } from '../../src/platform/paths.js';
import type { Discovery } from '../../src/training/discovery/discover.js';
import { commandsIn } from '../cli/commands.js';
import { scratchFolder } from '../training/cohorts.js';
import { AIR, LABS, type Planted, writeSite } from './planted.js';

const TIMEOUT_MS = 180_000;
const DISCOVER = 'discover meds --recipe task.json --config config.json --device cpu --out found';
const TRENDS = ['slope', 'change', 'falls', 'rises'];
const root = scratchFolder();

const seeds = Array.from({ length: Number(process.env.PLANTED_SEEDS ?? 0) }, (_, index) => 101 + index);
const SHAPES = [
  { course: 'fall', exposure: 'mean' },
  { course: 'rise', exposure: 'peaks' },
  { course: 'dip', exposure: 'mean' },
] as const;
const PLANTED = [{ ...SHAPES[0], seed: 1 }, ...SHAPES.flatMap((shape) => seeds.map((seed) => ({ ...shape, seed })))];

/** Runs discovery on a fresh site before the tests of the block that calls it. */
function discovered(planted: Planted) {
  const dir = join(root, Object.values(planted).join('-'));
  const read = (path: string) => readFileSync(join(dir, path), 'utf8');
  const site = { dir, read, ...commandsIn(dir), output: '', discovery: {} as Discovery, features: [] as any[] };
  beforeAll(async () => {
    await writeSite(dir, planted);
    site.succeed('environment import stations.csv --out air');
    site.output = site.succeed(DISCOVER);
    site.discovery = JSON.parse(read('found/discovery.json'));
    site.features = JSON.parse(read('found/features.json')).features;
  }, TIMEOUT_MS);
  return site;
}

describe.each(PLANTED)('a planted $course and $exposure of PM2.5, seed $seed', (planted) => {
  const site = discovered(planted);
  const trends = () => site.features.filter((f) => f.of === 'lab0' && (TRENDS.includes(f.measure) || f.minusPrevious));
  const exposures = () =>
    site.features.filter((f) => f.of === 'pm2.5' && f.risk === 'high' && !f.until && parseInt(f.last) <= 16);

  test('MCLSTM drops the noise', () => {
    expect(site.discovery.dropped).toEqual(['colds', ...LABS.slice(1), ...Object.values(AIR).slice(1)]);
    expect(site.output).toMatch(/environment \d +\| PM2.5 100%/);
  });

  test('it beats last values', () => {
    expect(site.discovery.gain!.low).toBeGreaterThan(0);
    expect(site.output).toMatch(/\| MCLSTM +\| 0\.\d+ +\| 0\.\d+/);
  });

  test('discovery drafts both, and nothing of the noise', () => {
    expect(trends()).not.toEqual([]);
    expect(exposures()).not.toEqual([]);
    expect(new Set(site.features.map(({ of }) => of))).toEqual(new Set(['lab0', 'pm2.5']));
  });

  test(
    'the rules name them',
    () => {
      const task = { ...JSON.parse(site.read('task.json')), features: ['library.json', 'found/features.json'] };
      writeFileSync(join(site.dir, 'final.json'), JSON.stringify(task));
      site.succeed('train meds --recipe final.json --config config.json --device cpu --out model');
      const rules = site.succeed('rules --model model').toLowerCase();
      for (const drafts of [trends(), exposures()]) {
        expect(drafts.filter(({ name }) => rules.includes(name.toLowerCase()))).not.toEqual([]);
      }
    },
    TIMEOUT_MS,
  );

  if (planted !== PLANTED[0]) return;

  test("the page stands alone, names nobody, and is the owner's", () => {
    const page = site.read('found/index.html');
    expect(page).toContain('<svg');
    expect(page).toContain(`<h3>${trends()[0].name}</h3>`);
    expect(page).not.toMatch(/<script|https?:|src=|NaN|undefined|\b700\d{4}\b/);
    expect(site.read('found/discovery.json')).not.toMatch(/"plots"|[^.]\b700\d{4}\b/);
    const files = readdirSync(join(site.dir, 'found'));
    expect(files).toEqual(['discovery.json', 'features.json', 'index.html']);
    for (const file of ['', ...files]) expect(statSync(join(site.dir, 'found', file)).mode & 0o077).toBe(0);
  });

  test('edited drafts, other folders and other tasks are refused', () => {
    appendFileSync(join(site.dir, 'found/features.json'), '\n');
    site.expectRefusal(DISCOVER, /features.json has been edited/);
    mkdirSync(join(site.dir, 'found-notes'));
    writeFileSync(join(site.dir, 'found-notes/index.html'), 'mine');
    site.expectRefusal(`${DISCOVER}-notes`, /something other than a discovery/);
    writeFileSync(join(site.dir, 'onset.json'), readFileSync(shippedPath('models/tasks/onset-1y.json')));
    site.expectRefusal('discover meds --recipe onset.json --out new', /no early-warning task/);
  });
});

describe.each([1, ...seeds])('no effect, seed %i', (seed) => {
  const site = discovered({ seed });

  test('nothing is drafted', () => {
    expect(site.features).toEqual([]);
    expect(site.output).toContain('no feature is drafted');
  });
});
