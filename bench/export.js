// Times `forechart export` beside curl, and beside smart-fetch if SMART_FETCH names that program.
// Usage: node bench/export.js [OBSERVATIONS...]. It needs GNU time, and the MIMIC-IV demo in ../shared.

import { execFile } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';

const FILES = 8;
const CHANGED_ONE_IN = 100;
const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [10_000, 1_000_000];
const read = (name) =>
  gunzipSync(readFileSync(new URL(`../../shared/records/mimic-iv-demo-fhir/${name}.ndjson.gz`, import.meta.url)))
    .toString()
    .trim()
    .split('\n');
const observations = read('MimicObservationVitalSignsED');
const observation = (number) => observations[number % observations.length].replace(/"id": ?"/, `$&${number}-`);

function fileOf(type, lines) {
  const text = `${lines.join('\n')}\n`;
  return { type, count: lines.length, bytes: text.length, gzip: gzipSync(text, { level: 1 }) };
}

let files = [];
const server = createServer(({ url, method }, response) => {
  const json = (body) => response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
  if (method === 'DELETE') return response.writeHead(202).end();
  if (url.includes('export')) return response.writeHead(202, { 'content-location': `${base}/status` }).end();
  if (url.startsWith('/files/')) {
    return response.writeHead(200, { 'content-encoding': 'gzip' }).end(files[url.split('/')[2]].gzip);
  }
  if (url !== '/status') return json({ resourceType: 'CapabilityStatement' });
  const output = files.map(({ type, count }, index) => ({ type, count, url: `${base}/files/${index}` }));
  json({ transactionTime: new Date().toISOString(), requiresAccessToken: false, output, error: [], deleted: [] });
});
server.keepAliveTimeout = 0;
await new Promise((ready) => server.listen(0, '127.0.0.1', ready));
const base = `http://127.0.0.1:${server.address().port}`;

async function time(name, ...command) {
  const { stderr } = await promisify(execFile)('/usr/bin/time', ['-f', '\n%e %U %S %M', ...command]);
  const [seconds, user, system, kibibytes] = stderr.trim().split('\n').at(-1).split(' ').map(Number);
  const cpu = (user + system).toFixed(2);
  console.log(`  ${name.padEnd(36)}${seconds.toFixed(2)} s, ${cpu} s of CPU, ${Math.round(kibibytes / 1024)} MiB`);
}

for (const size of sizes) {
  const dir = mkdtempSync(join(tmpdir(), 'forechart-bench-'));
  const each = Math.ceil(size / FILES);
  const linesAt = (length, numberOf) => Array.from({ length }, (_, index) => observation(numberOf(index)));
  files = [fileOf('Patient', read('MimicPatient'))];
  for (let file = 0; file < FILES; file++) {
    const lines = linesAt(each, (index) => file * each + index);
    files.push(fileOf('Observation', lines));
  }
  console.log(`${size} Observations, ${Math.round(files.reduce((sum, { bytes }) => sum + bytes, 0) / 1e6)} MB`);
  const types = ['--type', 'Patient,Observation'];
  const main = new URL('../dist/cli/main.js', import.meta.url).pathname;
  const forechart = [process.execPath, main, 'export', base, '--out', join(dir, 'forechart'), ...types];
  const curl = ['curl', '-sSf', '-Z', '--parallel-max', '4', `${base}/files/[0-${FILES}]`, '-o', join(dir, '#1')];
  try {
    await time('curl, saving the gzip unread', ...curl);
    await time('curl --compressed', ...curl, '--compressed');
    if (process.env.SMART_FETCH) {
      const flags = ['--fhir-url', base, '--no-default-filters', ...types];
      await time('smart-fetch bulk', process.env.SMART_FETCH, 'bulk', ...flags, join(dir, 'smart-fetch'));
    }
    await time('forechart export', ...forechart);
    const changed = linesAt(Math.floor(size / CHANGED_ONE_IN), (index) => index * CHANGED_ONE_IN);
    files = [fileOf('Observation', changed)];
    await time('update of 1%, spread over all files', ...forechart);
  } finally {
    rmSync(dir, { recursive: true });
  }
}
server.close();
