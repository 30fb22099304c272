// A load generator on bare sockets. It shares the cores with the servers, so it sends ready-made bytes and parses no JSON.

import { connect } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import { seededRandom } from '../dist/learners/random.js';
import { HOST } from './hook-servers.js';

/** Wherever a body holds this, each call has its own number, so that no call repeats another's patient. */
export const SERIAL = 'ffffeeeedddd';
let serial = 0;

/** A POST as bytes. An answer must be a 200, and hold the text `expected`. */
export function prepare({ path, body, expected = '' }) {
  const head = [
    `POST ${path} HTTP/1.1`,
    `Host: ${HOST}`,
    'Content-Type: application/json',
    `Content-Length: ${Buffer.byteLength(body)}`,
  ];
  const bytes = Buffer.from(`${head.join('\r\n')}\r\n\r\n${body}`);
  const serialOffsets = [];
  for (let at = bytes.indexOf(SERIAL); at >= 0; at = bytes.indexOf(SERIAL, at + 1)) serialOffsets.push(at);
  return { path, bytes, serialOffsets, expected };
}

/** One kept-alive connection, which makes one call at a time. `call` gives the milliseconds that it took. */
function open(port, { path, bytes: template, serialOffsets, expected }) {
  const bytes = Buffer.from(template);
  const socket = connect({ port, host: HOST, noDelay: true });
  let [received, waiting] = [undefined, undefined];
  socket.on('error', (error) => waiting?.reject(error));
  socket.on('close', () => waiting?.reject(new Error(`${path}: the server closed the connection.`)));
  socket.on('data', (chunk) => {
    received = received ? Buffer.concat([received, chunk]) : chunk;
    const headEnd = received.indexOf('\r\n\r\n');
    if (headEnd < 0) return;
    const head = received.latin1Slice(0, headEnd);
    if (received.length < headEnd + 4 + Number(/content-length: (\d+)/i.exec(head)[1])) return;
    if (head.startsWith('HTTP/1.1 200') && received.includes(expected)) waiting.resolve(performance.now());
    else waiting.reject(new Error(`${path}: expected a 200 with ${expected}, and got ${received}`.slice(0, 2000)));
    received = undefined;
  });
  return {
    socket,
    async call() {
      const number = Buffer.from(String(serial++).padStart(SERIAL.length, '0'));
      for (const offset of serialOffsets) bytes.set(number, offset);
      const sent = performance.now();
      socket.write(bytes);
      return (await new Promise((resolve, reject) => (waiting = { resolve, reject }))) - sent;
    },
  };
}

/** Each connection calls again as soon as it has its answer. Gives every call's milliseconds, and the calls a second. */
export async function closedLoop({ ports }, request, { seconds, connections = 1 }) {
  const pool = Array.from({ length: connections }, (_, i) => open(ports[i % ports.length], request));
  const [times, began] = [[], performance.now()];
  const keepCalling = async ({ call }) => {
    do times.push(await call());
    while (performance.now() - began < seconds * 1000);
  };
  try {
    await Promise.all(pool.map(keepCalling));
  } finally {
    for (const { socket } of pool) socket.destroy();
  }
  return { times, perSecond: (1000 * times.length) / (performance.now() - began) };
}

/** Calls arrive at random (Poisson) times, whatever became of the earlier ones. Gives every call's milliseconds. */
export async function openLoop({ ports: [port] }, request, { seconds, perSecond }) {
  const [random, idle, pending, began] = [seededRandom(1), [], [], performance.now()];
  async function send() {
    while (idle[0]?.socket.destroyed) idle.shift();
    const connection = idle.shift() ?? open(port, request);
    try {
      return await connection.call();
    } finally {
      idle.push(connection);
    }
  }
  for (let dueMs = 0; dueMs < seconds * 1000; dueMs -= (1000 * Math.log(1 - random())) / perSecond) {
    const earlyMs = began + dueMs - performance.now();
    if (earlyMs > 0) await setTimeout(earlyMs);
    pending.push(send().catch((error) => error));
  }
  const outcomes = await Promise.all(pending);
  for (const { socket } of idle) socket.destroy();
  const failure = outcomes.find((outcome) => outcome instanceof Error);
  if (failure) throw failure;
  return outcomes;
}

export const percentile = (values, percent) =>
  values.toSorted((a, b) => a - b)[Math.ceil((values.length * percent) / 100) - 1];
