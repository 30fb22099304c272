// node bench/soak.js [CALLS]: calls one server under injected faults, kills it, and checks what it answered and kept.
// The full disk needs Linux's prlimit.

import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:http';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import Database from 'libsql';
import { prefetchFor } from '../dist/demo/prefetch.js';
import { shippedPath } from '../dist/platform/paths.js';
import { closeNow } from '../dist/server/listen.js';
import { bundleOf, FHIR_FAULTS, patients, startSite } from './soak-site.js';

const CALLS = Number(process.argv[2] ?? 100_000);
const CALLERS = 16;
const PARTS = 10;
const OUTAGE_MS = 300;
const MAX_MEMORY_GROWTH = 1.15;
const PREDICT = '/fhir/$predict';

let seed = 1;
const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
const pick = (items) => items[Math.floor(random() * items.length)];

const site = await startSite();
const dataDir = mkdtempSync(join(tmpdir(), 'forechart-soak-'));
writeFileSync(join(dataDir, 'config.json'), JSON.stringify(site.config));
const serve = ['serve', '--port', '0', '--data-dir', dataDir, '--config', join(dataDir, 'config.json')];
const server = spawn(process.execPath, [shippedPath('dist/cli/main.js'), ...serve], {
  stdio: ['ignore', 'pipe', 'inherit'],
});
const exited = once(server, 'exit');
const [url] = /http:[^"]+/.exec((await once(server.stdout, 'data'))[0]);
const agent = new Agent({ keepAlive: true });

const faults = { wrongPatient: 0, wrongAnswer: 0, unexpectedStatus: 0, lostWrites: 0, leaks: 0 };
server.stdout.on('data', (lines) => (faults.leaks += Number(/pt\d+x|eyJ/.test(lines))));
const outcomes = {};
/** What the server said that it had kept. */
const acknowledged = { cards: new Map(), feedback: new Set(), decisions: new Set() };
const recentCards = [];
/** Rises at the start and the end of each outage, so it is odd during one. */
let epoch = 0;

async function send(path, body, { token, leave } = {}) {
  const authorization = `Bearer ${token ?? (await site.clientToken(path))}`;
  const headers = { authorization, 'content-type': 'application/json' };
  const call = request(url + path, { method: body ? 'POST' : 'GET', agent, headers });
  call.end(typeof body === 'object' ? JSON.stringify(body) : body);
  if (leave) {
    await once(call, 'finish');
    call.on('error', () => {}).destroy();
    return { status: 'left' };
  }
  const [response] = await once(call, 'response');
  return { status: response.statusCode, answer: await text(response) };
}

const services = new Map(JSON.parse((await send('/cds-services')).answer).services.map((one) => [one.id, one]));
const at = new Date().toISOString();
const prefetches = new Map();
/** By call and patient, the answer that it got alone, before any fault. */
const usual = new Map();

function check(patient, name, answer, essence) {
  if (answer.match(/pt\d+x/g)?.some((id) => id !== patient.id)) faults.wrongPatient++;
  if (essence === undefined) return;
  const key = `${name} ${patient.id}`;
  if (!usual.has(key)) usual.set(key, essence);
  if (usual.get(key) !== essence) faults.wrongAnswer++;
}

async function hook(patient, id, fault, options) {
  const context = { userId: `Practitioner/${randomUUID()}`, patientId: patient.id, encounterId: patient.encounterId };
  const key = `${id} ${patient.id}`;
  if (!prefetches.has(key)) prefetches.set(key, prefetchFor(patient.resources, services.get(id).prefetch, context));
  const hook = id === 'code-audit' ? 'encounter-discharge' : 'patient-view';
  const body = { hook, hookInstance: randomUUID(), context, prefetch: prefetches.get(key) };
  if (fault) {
    body.prefetch = { ...body.prefetch, conditions: undefined };
    Object.assign(body, { fhirServer: site.fhirUrl, fhirAuthorization: { access_token: `${fault}.${randomUUID()}` } });
  }
  const { status, answer } = await send(`/cds-services/${id}`, body, options);
  if (status !== 200) return status;
  const { cards } = JSON.parse(answer);
  // A percentage moves with the clock.
  const essence = cards.map(({ summary }) => summary.replace(/[\d.]+(%| times)/g, '')).join();
  check(patient, id, answer, !fault || FHIR_FAULTS[fault].mended ? essence : undefined);
  for (const { uuid } of cards) {
    acknowledged.cards.set(uuid, patient.id);
    recentCards[acknowledged.cards.size % 100] = { uuid, id };
  }
  return status;
}

async function predict(patient) {
  const { status, answer } = await send(`${PREDICT}?task=onset-1y&at=${at}`, bundleOf(patient.resources));
  if (status === 200) check(patient, PREDICT, answer, answer.match(/"probabilityDecimal":[^,}]+/g).join());
  return status;
}

async function feedback() {
  const { uuid, id } = pick(recentCards);
  // This reason hides the card only from its user, who does not call again.
  const overrideReason = { reason: { code: 'inappropriate-recipient' }, userComment: randomUUID() };
  const item = { card: uuid, outcome: 'overridden', outcomeTimestamp: at, overrideReason };
  const { status } = await send(`/cds-services/${id}/feedback`, { feedback: [item] });
  if (status === 200) acknowledged.feedback.add(overrideReason.userComment);
  return status;
}

async function decide(patient) {
  const coder = { token: site.coderToken };
  const list = await send(`/worklist/findings?patient=${patient.id}`, undefined, coder);
  if (list.status !== 200) return list.status;
  check(patient, 'worklist', list.answer);
  const [{ id, version, state }] = JSON.parse(list.answer).findings;
  const decision = { action: state === 'open' ? 'accept' : 'reopen', version, comment: randomUUID() };
  const { status } = await send(`/worklist/findings/${id}/decision`, decision, coder);
  if (status === 200) acknowledged.decisions.add(decision.comment);
  return status;
}

const anyService = () => pick([...services.keys()]);
/** A name, a share of the calls, the statuses that it may get outside an outage, and the call. */
const KINDS = [
  ['hook', 660, [200], (patient) => hook(patient, anyService())],
  ['$predict', 100, [200], predict],
  ['feedback', 100, [200], feedback],
  ['decision', 20, [200, 409], decide],
  ['caller leaves', 15, ['left'], (patient) => hook(patient, anyService(), 'late', { leave: true })],
  ['malformed body', 22, [400], async () => (await send(PREDICT, '{"resourceType":')).status],
  ...Object.entries(FHIR_FAULTS).map(([fault, { mended }]) => [
    `FHIR: ${fault}`,
    fault === 'silent' ? 3 : 10,
    mended ? [200] : fault === 'looping' ? [200, 412] : [412],
    (patient) => hook(patient, anyService(), fault),
  ]),
];
const deck = KINDS.flatMap((kind) => Array(kind[1]).fill(kind));

async function oneCall() {
  const [name, , expected, call] = pick(deck);
  const before = epoch;
  const status = await call(pick(patients));
  const inOutage = before % 2 === 1 || before !== epoch;
  if (!expected.includes(status) && !(inOutage && status === 503)) faults.unexpectedStatus++;
  (outcomes[name] ??= {})[status] = (outcomes[name][status] ?? 0) + 1;
}

let rotatedAt = performance.now();
async function outage(part) {
  const limitFiles = (bytes) => execFileSync('prlimit', ['--pid', `${server.pid}`, `--fsize=${bytes}:`]);
  // The server asks for a key set at most every two seconds.
  const ofKeys = part % 2 === 1 && performance.now() - rotatedAt > 3000;
  epoch++;
  if (ofKeys) {
    site.keysAreDown = true;
    await site.rotateKey();
  } else limitFiles(1);
  await sleep(OUTAGE_MS);
  if (ofKeys) [site.keysAreDown, rotatedAt] = [false, performance.now()];
  else limitFiles('unlimited');
  await sleep(OUTAGE_MS);
  epoch++;
}

async function readings() {
  const { answer } = await send('/metrics', undefined, { token: site.config.metrics.token });
  if (/pt\d+x/.test(answer)) faults.leaks++;
  const read = (name) => Number(new RegExp(`^${name} (.+)`, 'm').exec(answer)[1]);
  return {
    residentMB: Math.round(read('process_resident_memory_bytes') / 1e6),
    openFiles: read('process_open_fds'),
    inFlight: read('forechart_requests_in_flight{lane="hooks"}'),
  };
}

function countLost() {
  const database = new Database(join(dataDir, 'forechart.db'));
  const rows = (query) => database.prepare(query).raw().all();
  if (rows('pragma integrity_check').join() !== 'ok') throw new Error('The database is damaged.');
  const cards = new Map(rows('select uuid, patient_id from cards'));
  const comments = new Set(rows('select comment from feedback union all select comment from finding_history').flat());
  database.close();
  for (const [uuid, patientId] of acknowledged.cards) {
    if (!cards.has(uuid)) faults.lostWrites++;
    else if (cards.get(uuid) !== patientId) faults.wrongPatient++;
  }
  for (const comment of [...acknowledged.feedback, ...acknowledged.decisions])
    faults.lostWrites += !comments.has(comment);
}

try {
  for (const patient of patients) {
    const statuses = [await predict(patient)];
    for (const id of services.keys()) statuses.push(await hook(patient, id));
    if (statuses.some((status) => status !== 200)) throw new Error(`With no fault, the answers were ${statuses}.`);
  }

  const parts = [];
  for (let part = 0; part < PARTS; part++) {
    const started = performance.now();
    let left = Math.ceil(CALLS / PARTS);
    const caller = async () => {
      while (left-- > 0) await oneCall();
    };
    await Promise.all([sleep(200).then(() => outage(part)), ...Array.from({ length: CALLERS }, caller)]);
    parts.push({ seconds: Math.round((performance.now() - started) / 1000), ...(await readings()) });
    console.error(`${((part + 1) * 100) / PARTS}%`, JSON.stringify({ ...parts.at(-1), ...faults }));
  }
  // No clean exit gets to write what was only promised.
  server.kill('SIGKILL');
  const [, signal] = await exited;
  countLost();

  const peak = (some) => Math.max(...some.map(({ residentMB }) => residentMB));
  const growth = peak(parts.slice(PARTS / 2)) / peak(parts.slice(0, PARTS / 2));
  console.log(`${cpus().length} × ${cpus()[0].model}, Node ${process.version}, ${CALLS} calls`);
  console.table(outcomes);
  console.table(parts);
  console.log(
    'Acknowledged:',
    Object.entries(acknowledged)
      .map(([name, { size }]) => `${size} ${name}`)
      .join(', '),
  );
  console.log({ ...faults, crashed: signal !== 'SIGKILL', memoryGrowth: Number(growth.toFixed(2)) });
  if (Object.values(faults).some(Boolean) || signal !== 'SIGKILL' || growth > MAX_MEMORY_GROWTH) process.exitCode = 1;
} finally {
  server.kill('SIGKILL');
  agent.destroy();
  await Promise.all([exited, closeNow(site.server)]);
  rmSync(dataDir, { recursive: true });
}
