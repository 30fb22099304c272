import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Program {
  readonly child: ChildProcess;
  /** Its exit code, or the signal that ended it. */
  readonly ended: Promise<number | string>;
  /** All that it has written so far, to either stream. */
  output(): string;
  /** Polls until `probe` gives something. Fails with the program's output if it ends first. */
  until<T>(probe: () => T | Promise<T>): Promise<NonNullable<T>>;
  stop(signal?: NodeJS.Signals): Promise<number | string>;
}

export function launch(command: string, args: readonly string[], options: SpawnOptions = {}): Program {
  const child = spawn(command, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  const ended = once(child, 'close').then(([code, signal]) => code ?? signal);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  return {
    child,
    ended,
    output: () => output,
    async until(probe) {
      for (;;) {
        const found = await probe();
        if (found) return found;
        const end = await Promise.race([ended, sleep(50)]);
        if (end !== undefined) throw new Error(`${command} ended with ${end}:\n${output}`);
      }
    },
    stop(signal = 'SIGTERM') {
      child.kill(signal);
      return ended;
    },
  };
}

/** Runs a program to its end and gives its output. Fails with that output unless it exits with 0. */
export async function run(command: string, args: readonly string[], options: SpawnOptions = {}): Promise<string> {
  const program = launch(command, args, options);
  const end = await program.ended;
  if (end !== 0) throw new Error(`${[command, ...args].join(' ')} ended with ${end}:\n${program.output()}`);
  return program.output();
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
