import { dotted } from '../../src/terminology/icd10cm.js';
import { readRows } from '../../src/terminology/tables.js';
import { loadTerminology } from '../../src/terminology/terminology.js';
import { readValueSetMembers, readValueSets } from '../../src/terminology/value-sets.js';

const [isSelfHarm, isSequela] = ['intentional', 'sequelae'].map(readValueSets('self-harm'));
const release = readRows('icd10cm.tsv.gz').map((row) => ({ code: dotted(row[0]), title: row.at(-1)! }));
const titled = release.filter(
  ({ code, title }) =>
    (/^T(3[6-9]|[45]\d|6[0-5]|71)/.test(code) && /\bintentional self-harm/.test(title)) ||
    (/^X(7[1-9]|8[0-3])/.test(code) && /\bintentional\b/i.test(title)) ||
    title.startsWith('Suicide attempt'),
);
const within = (has: (token: string) => boolean) => release.filter(({ code }) => has(`ICD10CM/${code}`));

test('the sets hold just the codes whose titles say so', () => {
  expect(titled.length).toBeGreaterThan(1000);
  expect(within(isSelfHarm)).toEqual(titled);
  expect(within(isSequela)).toEqual(titled.filter(({ title }) => title.endsWith(', sequela')));
  const tokens = new Set(titled.map(({ code }) => `ICD10CM/${code}`));
  const members = ['intentional', 'sequelae'].flatMap(readValueSetMembers('self-harm'));
  expect(members.filter((token) => !tokens.has(token))).toEqual([]);
});

test('accidents, assaults, undetermined intent, ideation and history are not self-harm', () => {
  const others = ['T39.1X1A', 'T39.1X3A', 'T39.1X4A', 'T39.1X5A', 'T40.2', 'T14.90XA', 'X92', 'R45.851', 'Z91.51'];
  expect(others.filter((code) => isSelfHarm(`ICD10CM/${code}`))).toEqual([]);
});

test.each(['E950', 'E950.0', 'E952.0', 'E953.0', 'E954', 'E955.0', 'E956', 'E957.1', 'E958.9'])(
  'ICD-9-CM %s is read as self-harm',
  (code) => {
    const { codes } = loadTerminology().diagnosis([{ system: 'ICD9CM', code }])!;
    expect(codes.filter((token) => isSelfHarm(token) && !isSequela(token))).toHaveLength(1);
  },
);

test.each(['E959', '978.1'])('ICD-9-CM %s is no new act of self-harm', (code) => {
  const { codes } = loadTerminology().diagnosis([{ system: 'ICD9CM', code }])!;
  expect(codes.filter((token) => isSelfHarm(token) && !isSequela(token))).toEqual([]);
});
