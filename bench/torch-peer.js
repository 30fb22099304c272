// Starts a PyTorch peer and talks to it. The other side is torch_peer.py.

import { spawn } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const mapValues = (record, change) =>
  Object.fromEntries(Object.entries(record).map(([name, value]) => [name, change(value)]));

/** `script` is a file of this folder. */
export function startPeer(script) {
  const python = process.env.TORCH_PYTHON ?? process.env.PYTHON ?? 'python3';
  const path = fileURLToPath(new URL(script, import.meta.url));
  const child = spawn(python, ['-B', path], { stdio: ['pipe', 'pipe', 'inherit'] });
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const exited = new Promise((resolve) => child.on('close', resolve));
  // A peer that has died is reported where its answer is missed.
  child.stdin.on('error', () => {});

  async function ask(request) {
    child.stdin.write(`${JSON.stringify(request)}\n`);
    const { value, done } = await answers.next();
    if (done) throw new Error('The peer stopped. Set TORCH_PYTHON to an interpreter that has torch.');
    return JSON.parse(value);
  }

  /** Gives the peer a plan's weights, and the batches to step through. The weights can be too many for JSON. */
  async function load({ network: { parameters }, maxGradientNorm }, settings, batches) {
    const folder = await mkdtemp(join(tmpdir(), 'forechart-peer-'));
    const file = join(folder, 'weights');
    const plain = ({ data, shape }) => ({ data: [...data], shape, float: data instanceof Float32Array });
    try {
      await writeFile(
        file,
        Object.values(parameters).map(({ initial }) => initial),
      );
      await ask({
        ...settings,
        maxGradientNorm,
        file,
        parameters: mapValues(parameters, ({ shape }) => ({ shape })),
        batches: batches.map((batch) => mapValues(batch, plain)),
      });
    } finally {
      await rm(folder, { recursive: true });
    }
  }

  async function close() {
    child.stdin.end();
    await exited;
  }

  return { ask, load, close };
}
