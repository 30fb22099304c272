import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { jest } from '@jest/globals';
import { exportCommand } from '../../src/cli/export.js';
import { bulkServer } from './server.js';

export const sorted = (resources: unknown[]) => resources.map((resource) => JSON.stringify(resource)).sort();

/** Runs `forechart export` in this process, which is many times quicker than starting one. It gives what was printed. */
export async function command(...args: string[]) {
  const printed = { out: '', err: '' };
  const spies = [
    jest.spyOn(console, 'log').mockImplementation((line) => void (printed.out += `${line}\n`)),
    jest.spyOn(console, 'error').mockImplementation((line) => void (printed.err += `${line}\n`)),
  ];
  try {
    const program = exportCommand().exitOverride();
    await program.configureOutput({ writeErr() {} }).parseAsync(args, { from: 'user' });
    return printed;
  } finally {
    for (const spy of spies) spy.mockRestore();
  }
}

/** A server with two patients, and a folder to export them to. */
export async function openSite() {
  const server = await bulkServer();
  const dir = mkdtempSync(join(tmpdir(), 'forechart-export-'));
  const out = join(dir, "St Mary's [1]");
  const own = (name: string) => join(out, '.forechart-export', name);
  const flags = [server.base, '--out', out];
  for (const patient of ['a', 'b']) {
    server.put('Patient', patient, undefined, { name: [{ family: 'Nuñez 李' }] });
    server.put('Condition', `${patient}0`, patient);
    for (const number of [1, 2, 3]) server.put('Observation', `${patient}${number}`, patient);
  }
  const site = {
    server,
    dir,
    out,
    own,
    flags,
    run: (...more: string[]) => command(...flags, ...more),
    async register(algorithm = 'ES384') {
      const key = join(dir, 'key.pem');
      server.jwks = JSON.parse((await command('key', key, '--algorithm', algorithm)).out);
      flags.push('--client-id', 'forechart', '--key', key);
    },
    files: () => readdirSync(out).filter((name) => !name.startsWith('.')),
    held: () =>
      site
        .files()
        .flatMap((name) =>
          gunzipSync(readFileSync(join(out, name)))
            .toString()
            .trim()
            .split(/\r?\n/),
        )
        .sort(),
    gaps: () => JSON.parse(readFileSync(own('gaps.json'), 'utf8')).types.sort(),
    isUnfinished: () => existsSync(own('unfinished')),
    /** What each kick-off asked for, since the last call. */
    asked() {
      const asks = server.of('kick-off').map(({ url }) => Object.fromEntries(url.searchParams));
      server.seen.length = 0;
      return asks;
    },
    expectFresh(isGroup = false) {
      expect(site.held()).toEqual(sorted(server.everything(isGroup)));
      expect([site.isUnfinished(), existsSync(own('work')), site.gaps()]).toEqual([false, false, []]);
    },
    async close() {
      await server.close();
      rmSync(dir, { recursive: true });
    },
  };
  return site;
}

export type Site = Awaited<ReturnType<typeof openSite>>;

/** A fault that strikes the first few times that `strike` does. */
export function times<T>(count: number, applies: (seen: T) => unknown, strike: (seen: T) => unknown) {
  return (seen: T) => count > 0 && applies(seen) && (count--, strike(seen), true);
}
