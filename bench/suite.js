// Times the product as an operator meets it, and prints the tables of docs/benchmarks.md. Progress goes to stderr.
// Usage: npm run bench -- [PART...] [--quick]. With --quick the runs are too short to quote.

import { mkdtempSync, rmSync } from 'node:fs';
import { availableParallelism, cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { formatTable } from '../dist/evaluation/table.js';
import { commands, start } from './commands.js';
import { serversIn } from './hook-servers.js';
import { calls, large, latency, load } from './hooks.js';

/** Each part yields tables, as `[header, rows]`. */
const PARTS = { calls, load, latency, large, start, commands };

const { values, positionals } = parseArgs({ allowPositionals: true, options: { quick: { type: 'boolean' } } });
const names = positionals.length > 0 ? positionals : Object.keys(PARTS);
if (names.some((name) => !Object.hasOwn(PARTS, name))) {
  console.error(`The parts are: ${Object.keys(PARTS).join(', ')}.`);
  process.exit(2);
}

const scratch = mkdtempSync(join(tmpdir(), 'forechart-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

const servers = serversIn(scratch);
const run = { scratch, servers, quick: values.quick, timeScale: values.quick ? 0.1 : 1 };
console.log(`${availableParallelism()} cores of ${cpus()[0].model}, Node ${process.versions.node}`);
for (const name of names) {
  const began = performance.now();
  console.log(`\n## ${name}`);
  try {
    for await (const [header, rows] of PARTS[name](run)) console.log(`\n${formatTable(header, rows)}`);
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
  await servers.stopAll();
  console.error(`(${name} took ${((performance.now() - began) / 1000).toFixed(0)} s)`);
}
