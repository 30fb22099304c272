// Rebuilds the gzipped tables in mappings/. Needs pip and xz. Usage: npm run build && node scripts/mappings/build.js
import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath, URL } from 'node:url';
import { TextDecoder } from 'node:util';
import { gzipSync } from 'node:zlib';
import { parse } from 'csv-parse/sync';
import { dotted } from '../../dist/terminology/icd10cm.js';
import { readCodeList } from '../../dist/terminology/import/code-list.js';
import { readTabular } from '../../dist/terminology/import/tabular.js';
import { chooseTargets } from './gems.js';
import { openWheels } from './wheels.js';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const EXTERNAL_CAUSE = /^[V-Y]/;

const bytesOf = openWheels(join(ROOT, '.cache', 'wheels'));
const textOf = (name) => new TextDecoder().decode(bytesOf(name));
const linesOf = (name) => textOf(name).trim().split(/\r?\n/);

const { codes, notes, blocks } = readTabular(textOf('icd10c-tabular-April-1-2026.xml'));

/** The billable codes of each release that a wheel carries, oldest first. */
function readReleases() {
  const gemSources = parse(textOf('icd10cmtoicd9gem.csv'), { columns: true }).map((row) => row.icd10cm);
  const codeList2024 = readCodeList(textOf('icd10cm-codes-2024.txt'), 'icd10cm-codes', 'FY2024').keys();
  const complete = (date, billable) => ({ date, billable: new Set(billable), covers: () => true });
  // The MS-DRG grouper lists every billable code but the external causes. Version 36 is FY2019.
  const grouper = (version) => {
    const json = execFileSync('xz', ['--decompress'], { input: bytesOf(`v${version}.json.xz`), maxBuffer: 2 ** 28 });
    const billable = new Set(Object.keys(JSON.parse(json).dxmap));
    return { date: `${1982 + version}-10-01`, billable, covers: (key) => !EXTERNAL_CAUSE.test(key) };
  };
  return [
    complete('2015-10-01', gemSources),
    ...[36, 37, 38, 39, 40].map(grouper),
    complete('2023-10-01', codeList2024),
    grouper(42),
    // The April 2026 update changed notes and no codes.
    complete(
      '2025-10-01',
      [...codes.keys()].filter((key) => codes.get(key).billable),
    ),
  ];
}

/** From the first release that lists a code to the end of the last one's fiscal year: a gap errs towards "no". */
function billablePeriod(key, releases) {
  const listing = releases.filter((release) => release.covers(key) && release.billable.has(key));
  if (listing.length === 0) return ['', ''];
  const last = listing.at(-1);
  return [listing[0].date, last === releases.at(-1) ? '' : `${Number(last.date.slice(0, 4)) + 1}-10-01`];
}

/** AHRQ rates billable codes. A heading takes the rating that all its codes share; a newer code, the one it split from. */
function readChronicIndicator() {
  const rows = parse(textOf('CCIR_v2023-1.csv'), { from_line: 4, relax_quotes: true });
  const rated = new Map(rows.map(([code, , rating]) => [code.replaceAll("'", ''), rating]));
  const ancestors = (key) => Array.from({ length: key.length - 3 }, (_, cut) => key.slice(0, -1 - cut));
  const shared = new Map();
  for (const [key, rating] of rated) {
    for (const heading of ancestors(key))
      shared.set(heading, (shared.get(heading) ?? rating) === rating ? rating : '9');
  }
  return (key) => {
    const rating =
      rated.get(key) ??
      shared.get(key) ??
      ancestors(key)
        .map((up) => rated.get(up))
        .find(Boolean);
    return rating === '0' || rating === '1' ? rating : '';
  };
}

function buildIcd9Map() {
  const titles = new Map(linesOf('CMS32_DESC_LONG_DX.txt').map((line) => [line.slice(0, 6).trim(), line.slice(6)]));
  const chosen = chooseTargets(parse(textOf('icd9toicd10cmgem.csv'), { columns: true }), titles, codes);
  const targets = new Map([...chosen].map(([icd9, keys]) => [icd9, keys.map(dotted).join('; ')]));
  const choices = readFileSync(join(ROOT, 'scripts', 'mappings', 'icd9cm-choices.tsv'));
  for (const row of parse(choices, { columns: true, delimiter: '\t', comment: '#' })) {
    targets.set(row.icd9cm.replace('.', ''), row.icd10cm);
  }
  return [...targets].sort(([a], [b]) => (a < b ? -1 : 1));
}

function write(name, text) {
  writeFileSync(join(ROOT, 'mappings', name), gzipSync(text, { level: 9 }));
}

function writeTable(name, header, rows) {
  write(name, [header, ...rows].map((row) => `${row.join('\t')}\n`).join(''));
}

const releases = readReleases();
const chronic = readChronicIndicator();
writeTable(
  'icd10cm.tsv.gz',
  ['code', 'chapter', 'billable_from', 'billable_until', 'chronic', 'title'],
  [...codes].map(([key, { chapter, title }]) => [key, chapter, ...billablePeriod(key, releases), chronic(key), title]),
);
write('icd10cm-notes.json.gz', JSON.stringify({ notes, blocks }));
writeTable('icd9cm-to-icd10cm.tsv.gz', ['icd9cm', 'icd10cm'], buildIcd9Map());
