// Starts the servers that are timed, each in its own process on loopback. Their logs go to a file.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync } from 'node:fs';
import { createServer } from 'node:net';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { shippedPath } from '../dist/platform/paths.js';

export const FORECHART = shippedPath('dist/cli/main.js');
export const HOST = '127.0.0.1';
const POLL_MS = 10;

async function freePorts(count) {
  const holders = Array.from({ length: count }, () => createServer().listen(0, HOST));
  await Promise.all(holders.map((holder) => once(holder, 'listening')));
  const ports = holders.map((holder) => holder.address().port);
  await Promise.all(holders.map((holder) => once(holder.close(), 'close')));
  return ports;
}

const answers = (url) =>
  fetch(url).then(
    ({ ok }) => ok,
    () => false,
  );

/** A started server is `{ ports, readyMs }`. */
export function serversIn(scratch) {
  const running = new Set();
  process.on('exit', () => running.forEach((child) => child.kill()));

  async function start(program, args, healthPath, portCount = 1) {
    const ports = await freePorts(portCount);
    const log = openSync(join(scratch, 'servers.log'), 'a');
    const began = performance.now();
    const child = spawn(program, [...args, ...ports], { stdio: ['ignore', log, 'inherit'] });
    closeSync(log);
    await once(child, 'spawn');
    running.add(child.on('exit', () => running.delete(child)));
    for (const port of ports) {
      while (!(await answers(`http://${HOST}:${port}${healthPath}`))) {
        if (!running.has(child)) throw new Error(`${args.join(' ')} ended before it was ready.`);
        await setTimeout(POLL_MS);
      }
    }
    return { ports, readyMs: performance.now() - began };
  }

  return {
    /** Takes this process's Node options, such as --cpu-prof. */
    forechart() {
      const serve = [FORECHART, 'serve', '--data-dir', mkdtempSync(join(scratch, 'data-')), '--port'];
      return start(process.execPath, [...process.execArgv, ...serve], '/healthz');
    },
    async express(processes = 1) {
      const one = () => start(process.execPath, [shippedPath('bench/express-floor.js')], '/healthz');
      const all = await Promise.all(Array.from({ length: processes }, one));
      return { ...all[0], ports: all.flatMap(({ ports }) => ports) };
    },
    peer: (python) => start(python, [shippedPath('bench/hooks_peer.py')], '/health', availableParallelism()),
    stopAll: () => Promise.all([...running].map((child) => child.kill() && once(child, 'exit'))),
  };
}
