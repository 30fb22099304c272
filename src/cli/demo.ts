import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { portOption } from './options.js';

const PARENT_POLL_MS = 200;

function askedToStop(): Promise<unknown> {
  return new Promise((stop) => {
    // `on`, not `once`: under `npm start` one Ctrl-C can arrive twice, from the terminal and from npm.
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, stop);
    // The reader of a pipe, such as `head`, has gone.
    process.stdout.on('error', stop);
    // Killing `npm start` kills the shell that it runs us in, which passes no signal on.
    if (process.env.npm_lifecycle_event === 'start') {
      const parent = process.ppid;
      setInterval(() => process.ppid !== parent && stop(undefined), PARENT_POLL_MS).unref();
    }
  });
}

async function demo({ port, tokenSeconds }: { port: number; tokenSeconds?: number }): Promise<void> {
  const { startDemo, tour } = await import('../demo/demo.js');
  const stopped = askedToStop();
  const dataDir = mkdtempSync(join(tmpdir(), 'forechart-demo-'));
  process.on('exit', () => rmSync(dataDir, { recursive: true, force: true }));

  const running = await startDemo(port, dataDir, { tokenSeconds });
  try {
    for await (const text of tour(running)) console.log(text);
    await stopped;
  } finally {
    await running.close();
  }
}

function parseSeconds(text: string): number {
  if (!/^[1-9]\d{0,5}$/.test(text)) throw new InvalidArgumentError('It must be a whole number of seconds, above 0.');
  return Number(text);
}

export function demoCommand(): Command {
  return new Command('demo')
    .description("run the server on loopback with a sample EHR, and print its patients' cards")
    .addOption(portOption())
    .option('--token-seconds <n>', 'how long the access tokens of a launch last (default: 3600)', parseSeconds)
    .action(demo);
}
