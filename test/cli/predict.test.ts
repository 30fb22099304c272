import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { shippedPath } from '../../src/platform/paths.js';
import {
  ago,
  bundle,
  concept,
  condition,
  ICD10,
  kidneyInjury,
  officeChart,
  patient,
  stayChart,
} from '../server/charts.js';
import { scratchDir, withoutUuids } from '../server/harness.js';

function folderOf(files: Record<string, string | Buffer>) {
  const dir = scratchDir();
  for (const [name, content] of Object.entries(files)) writeFileSync(join(dir, name), content);
  return dir;
}
const fileOf = (content: unknown) => join(folderOf({ 'chart.json': JSON.stringify(content) }), 'chart.json');
const lines = (resources: any[], ending = '\n') =>
  resources.map((resource) => JSON.stringify(resource) + ending).join('');
const predict = (...args: string[]) =>
  spawnSync(process.execPath, [shippedPath('dist/cli/main.js'), 'predict', ...args], { encoding: 'utf8' });
const json = (...args: string[]) => JSON.parse(predict(...args, '--json').stdout);

const chart = [...stayChart(...kidneyInjury()), ...officeChart().slice(2)];

test('it prints the cards of a Bundle, and what was not mapped, with no control characters', () => {
  const local = condition('', ago(20), { code: { ...concept('urn:local', 'X1'), text: 'Odd \u001b[2Jthing' } });
  const { stdout, status } = predict(fileOf(bundle([...chart, local])), '--encounter', 'stay');
  expect(status).toBe(0);
  expect(stdout).toMatch(/Likely diagnoses: E11[^]*Suspected acute kidney injury \(N17\)/);
  expect(stdout).toContain('Not mapped: 1 diagnosis (Odd  [2Jthing [urn:local|X1])');
  expect(stdout).not.toMatch(/\*\*|\\/);
  expect(stdout).not.toContain('\u001b');
});

test('--at sees only what was known by then', () => {
  const file = fileOf(bundle(chart));
  expect(json(file, '--at', ago(250).slice(0, 10)).events).toMatchObject({ diagnosis: 2, measurement: 0 });
  expect(predict(file, '--at', '2001-01-01').stdout).toMatch(
    /No cards[^]*Entries from 2025-08-19 on were not yet known/,
  );
});

describe('an NDJSON folder', () => {
  const stranger = [patient({ id: 'q' }), condition('N17.9', ago(2), { subject: { reference: 'Patient/q' } })];
  const files = {
    'a.NDJSON.gz': gzipSync(lines([...chart.slice(4), stranger[1]])),
    'b.ndjson': `\uFEFF${lines([stranger[0], ...chart.slice(0, 4)], '\r\n\r\n')}`,
    'log.ndjson': '{"eventId":"kickoff"}\n',
  };

  test("gives the Bundle's cards", () => {
    const expected = withoutUuids(json(fileOf(bundle(chart)), '--encounter', 'stay').cards);
    expect(expected).toHaveLength(3);
    expect(withoutUuids(json(folderOf(files), '--encounter', 'stay').cards)).toEqual(expected);
  });

  test('with a broken line gives cards that name it', () => {
    const { unread, cards } = json(
      folderOf({ ...files, 'c.ndjson': '\n{"resourceType":"Cond\n' }),
      '--patient',
      'p',
      '--at',
      ago(0),
    );
    expect(unread).toEqual([expect.stringContaining('c.ndjson line 2')]);
    expect(cards[0].summary).toMatch(/incomplete chart/);
  });

  test.each([
    [files, [], /holds 2 patients: choose one with --patient/],
    [files, ['--patient', 'z'], /no Patient with that id/],
    [files, ['--patient', 'q', '--encounter', 'stay'], /no valid, dated Encounter/],
    [files, ['--patient', 'p', '--at', '01/02/2026'], /--at must be a date like/],
    [{ 'a.ndjson.gz': files['a.NDJSON.gz'].subarray(0, 99) }, [], /Cannot read .*a.ndjson.gz: unexpected end/],
    [{ 'a.json': '<Bundle/>' }, [], /a.json is not JSON/],
    [{ 'a.json': '{\n"id": 1,\n}' }, [], /syntax error at line 3/],
    [{ 'a.json': lines(chart) }, [], /name it .ndjson/],
    [{}, [], /holds no .ndjson or .json file/],
  ])('or its options, when wrong, give one line that says why (%#)', (content, args, cause) => {
    const { stderr, status } = predict(folderOf(content), ...args);
    expect([status, stderr.trim().split('\n')]).toEqual([1, [expect.stringMatching(cause)]]);
  });
});

test("a ConceptMap beside the config maps a site's codes, but not to something narrower", () => {
  const element = [
    { code: 'DM', target: [{ code: 'E11.9', equivalence: 'equivalent' }] },
    { code: 'LUNG', target: [{ code: 'J45.909', equivalence: 'narrower' }] },
  ];
  const dir = folderOf({
    'map.json': JSON.stringify({
      resourceType: 'ConceptMap',
      group: [{ source: 'urn:local', target: ICD10, element }],
    }),
    'config.json': JSON.stringify({ terminology: { conceptMaps: ['map.json'] } }),
  });
  const local = ['DM', 'LUNG'].map((code) => condition('', ago(20), { code: concept('urn:local', code) }));
  const result = json(fileOf(bundle([patient(), ...local])), '--config', join(dir, 'config.json'), '--at', ago(0));
  expect(result.cards[0].summary).toMatch(/^Likely diagnoses: E11/);
  expect(result.unmapped).toMatchObject([{ coding: 'urn:local|LUNG' }]);
});
