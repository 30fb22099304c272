import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { portOption } from './options.js';

async function demo({ port }: { port: number }): Promise<void> {
  const { startDemo, tour } = await import('../demo/demo.js');
  // `on`, not `once`: under `npm start` one Ctrl-C arrives twice, from the terminal and from npm.
  const stopped = new Promise((stop) => process.on('SIGINT', stop).on('SIGTERM', stop).on('SIGHUP', stop));
  const dataDir = mkdtempSync(join(tmpdir(), 'forechart-demo-'));
  process.on('exit', () => rmSync(dataDir, { recursive: true, force: true }));

  const running = await startDemo(port, dataDir);
  try {
    for await (const text of tour(running)) console.log(text);
    await stopped;
  } finally {
    await running.close();
  }
}

export function demoCommand(): Command {
  return new Command('demo')
    .description('run the server on loopback with synthetic patients, and print their cards')
    .addOption(portOption())
    .action(demo);
}
