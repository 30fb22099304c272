import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { shippedPath } from '../../src/platform/paths.js';
import { freePort, launch, type Program, run } from '../demo/programs.js';
import { expectCardsFrom, expectGraphToRun } from './install-checks.js';

// `npm run` puts the checkout's own tools on the PATH and its own settings in the environment. A user has neither.
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_.*(registry|proxy|cafile))/.test(name)),
  ),
  PATH: process.env.PATH.split(':')
    .filter((folder) => !folder.includes('node_modules'))
    .join(':'),
  NODE_ENV: undefined,
};

let scratch: string;
let server: Program | undefined;

beforeEach(() => {
  scratch = mkdtempSync(join(tmpdir(), 'forechart-install-'));
});

afterEach(async () => {
  await server?.stop();
  rmSync(scratch, { recursive: true, force: true });
});

async function tarball(): Promise<string> {
  await run('npm', ['pack', '--pack-destination', scratch], { cwd: shippedPath(), env });
  return join(scratch, readdirSync(scratch)[0]);
}

/** What is committed, which may differ from the working tree. */
async function gitUrl(): Promise<string> {
  return `git+${pathToFileURL(shippedPath())}`;
}

test.each([
  ["npm pack's tarball", tarball],
  ['a git URL', gitUrl],
])(
  'installed from %s with a plain npm install behind a firewall, it serves cards and runs graphs',
  async (_, source) => {
    const spec = await source();
    const cwd = join(scratch, 'site');
    mkdirSync(cwd);
    writeFileSync(join(cwd, 'package.json'), '{}');
    // Only onnxruntime-node's install script heeds this proxy, where nothing listens, so its download of CUDA fails.
    const firewall = { GLOBAL_AGENT_HTTPS_PROXY: `http://127.0.0.1:${await freePort()}`, GLOBAL_AGENT_NO_PROXY: '' };
    await run('npm', ['install', spec], { cwd, env: { ...env, ...firewall } });
    const home = join(scratch, 'home');
    mkdirSync(home);
    const site = { cwd, env: { PATH: env.PATH, HOME: home } };
    const forechart = join(cwd, 'node_modules', '.bin', 'forechart');

    const port = await freePort();
    const url = `http://127.0.0.1:${port}`;
    server = launch(forechart, ['serve', '--port', String(port), '--data-dir', 'data'], site);
    await server.until(async () => (await fetch(`${url}/healthz`).catch(() => undefined))?.ok);
    await expectCardsFrom(url);

    const fixture = join('node_modules', 'forechart', 'fhir-fixtures', 'stay-uncoded-aki.json');
    expect(await run(forechart, ['predict', fixture], site)).toContain('N17');

    await expectGraphToRun(join(cwd, 'node_modules', 'forechart'), site);
    // ONNX Runtime's telemetry would leave an identifier and a queue of events here.
    expect(readdirSync(home)).toEqual([]);
  },
  600_000,
);
