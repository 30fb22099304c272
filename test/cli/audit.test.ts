import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stated } from '../server/audit-cards.js';
import { ago, at, bundle, claim, encounter, kidneyInjury, lab, stayChart } from '../server/charts.js';
import { forechart, scratchDir } from '../server/harness.js';
import { commandsIn } from './commands.js';

const dir = scratchDir();
const { succeed, expectRefusal } = commandsIn(dir);
const write = (name: string, content: object) => writeFileSync(join(dir, name), JSON.stringify(content));
const score = (input: string, more: string, day = '2026-06-30') =>
  `score ${input} --task code-audit --at ${day} ${more}`;

/** Each finding's encounter, kind, rule and code. A query runs over several lines. */
function findingsIn(name: string): string[] {
  const rows = readFileSync(join(dir, name), 'utf8').matchAll(/^p,(\w+),[^,]+,([^,]+,[^,]+,[^,]+),/gm);
  return [...rows].map(([, visit, finding]) => `${visit},${finding}`);
}

const discharged = stayChart(...kidneyInjury(), stated('E03.9'));
const office = [encounter('office', ago(60, 1), ago(60)), lab('2951-2', 121, 'mmol/L', ago(60), at('office'))];
const finalCodes = (...codes: string[]) => claim(['J18.9', ...codes], { created: '2026-06-20' });
write('chart.json', bundle([...discharged, ...office, finalCodes()]));

const INJURY = 'stay,undocumented,kdigo-aki,N17';
const UNCODED = 'stay,uncoded,documented,E03';

test('--findings lists the findings of each stay, with their queries and codes', () => {
  const said = succeed(score('chart.json', '--findings stays.csv'));
  expect(said).toMatch(/Encounters audited: 1\. With final codes: 1\./);
  expect(findingsIn('stays.csv')).toEqual([INJURY, UNCODED]);
  const text = readFileSync(join(dir, 'stays.csv'), 'utf8');
  expect(text).toMatch(
    /^patient_id,encounter_id,encounter_at,kind,rule,code,priority,probability,summary,suggested_codes,query\n/,
  );
  expect(text).toMatch(/,,"Clinical indicators\n- Creatinine rose[^"]*"\n.*,E03\.9,\n$/);
});

test('--outpatient adds office visits, and --since leaves out the earlier ones', () => {
  succeed(score('chart.json', '--findings all.csv --outpatient'));
  expect(findingsIn('all.csv')).toEqual(['office,undocumented,hyponatraemia,E87.1', INJURY, UNCODED]);
  succeed(score('chart.json', '--findings late.csv --outpatient --since 2026-06-15'));
  expect(findingsIn('late.csv')).toEqual([INJURY, UNCODED]);
});

test('a Claim from after --at is not yet known', () => {
  expect(succeed(score('chart.json', '--findings early.csv', '2026-06-16'))).toContain('With no final codes');
  expect(findingsIn('early.csv')).toEqual([INJURY]);
});

test("--worklist reconciles a hook's finding with the final codes, while the server runs", async () => {
  const server = await forechart({}, { dataDir: join(dir, 'data') });
  const states = () => Object.fromEntries(server.rows('findings').map(({ code, state }) => [code, state]));
  await server.cards('code-audit', discharged);
  expect(states()).toEqual({ N17: 'open' });

  write('coded.json', bundle([...discharged, stated('N17.9'), finalCodes('N17.9')]));
  const line = score('coded.json', '--worklist --data-dir data');
  expect(succeed(line)).toContain('Worklist: 1 added, 0 updated, 1 closed.');
  expect(states()).toEqual({ N17: 'coded', E03: 'open' });
  expect(succeed(line)).toContain('Worklist: 0 added, 0 updated, 0 closed.');
  expect(server.rows('findings')).toHaveLength(2);
}, 30_000);

test.each([
  ['--worklist', /needs --data-dir/],
  ['--findings a.txt', /must name a \.csv file/],
  ['--findings a.csv --out a.csv', /the same file/],
  ['--findings a.csv --since 2026-07-01', /--since is after --at/],
  ['--findings a.csv --data-dir nowhere', /no folder nowhere/],
  ['--worklist --data-dir data --client https://ehr.example.org', /--client must be/],
])('%s is refused', (flags, message) => expectRefusal(score('chart.json', flags), message));
