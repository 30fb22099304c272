import { randomUUID } from 'node:crypto';
import { chmodSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { shippedPath } from '../../src/platform/paths.js';
import { freePort, launch, type Program } from '../demo/programs.js';
import { buildImage, type Image, readStages, requirePartner, rooted } from './docker-steps.js';
import { expectCardsFrom, expectGraphToRun } from './install-checks.js';

test('the Dockerfile passes dockerfile-utils, with every optional rule on', () => {
  const { validate, ValidationSeverity } = requirePartner('dockerfile-utils');
  const everyRule = new Proxy({}, { get: () => ValidationSeverity.ERROR });
  const dockerfile = readFileSync(shippedPath('Dockerfile'), 'utf8');
  expect(validate(dockerfile, everyRule)).toEqual([]);
  expect(validate(dockerfile.replace('WORKDIR /', 'WORKDIR '), everyRule)).toHaveLength(1);
});

// The GPU target's own steps need NVIDIA's base image and a download, so they are not run.
test('the default target is the CPU one, and the GPU target ends with the same instructions', () => {
  const stages = readStages(shippedPath());
  expect([...stages.keys()].at(-1)).toBe('cpu');
  const [[, ...cpu], gpu] = ['cpu', 'gpu'].map((name) => stages.get(name).map((step) => step.getTextContent()));
  expect(gpu.slice(-cpu.length)).toEqual(cpu);
});

// Only root can hand the volume to the image's user and then become that user.
(process.getuid?.() === 0 ? describe : describe.skip)("the Dockerfile's steps", () => {
  const issuer = 'https://ehr.example';
  let scratch: string;
  let image: Image;
  let port: number;
  let server: Program;

  function runInImage(command: string[]): Program {
    const [program, ...args] = command.map((word) => rooted(image, word.replace(image.port, String(port))));
    const env = { PATH: dirname(process.execPath), ...image.env };
    return launch(program, args, { cwd: join(image.root, image.workdir), env, ...image.user });
  }

  beforeAll(async () => {
    scratch = mkdtempSync(join(tmpdir(), 'forechart-image-'));
    chmodSync(scratch, 0o755);
    image = await buildImage(shippedPath(), scratch, ['build', 'app', 'cpu']);
    port = await freePort();
  }, 600_000);

  afterAll(async () => {
    await server?.stop('SIGKILL');
    rmSync(scratch, { recursive: true, force: true });
  });

  test('leave out the sources and the compiler', () => {
    const app = join(image.root, image.workdir);
    expect(readdirSync(app)).not.toContain('src');
    expect(readdirSync(join(app, 'node_modules'))).not.toContain('typescript');
  });

  test('run a graph on the native runtime', async () => {
    const app = join(image.root, image.workdir);
    expect(await expectGraphToRun(app, { env: image.env, ...image.user })).toBe('native');
  });

  test('give a server that runs as a non-root user, turns healthy, serves a signed client and stops', async () => {
    const url = `http://127.0.0.1:${port}`;
    const { publicKey, privateKey } = await generateKeyPair('ES384');
    const jwks = { keys: [{ ...(await exportJWK(publicKey)), kid: 'test' }] };
    const configFile = rooted(image, image.cmd[image.cmd.indexOf('--config') + 1]);
    mkdirSync(dirname(configFile), { recursive: true });
    writeFileSync(configFile, JSON.stringify({ publicUrl: url, clients: [{ issuer, jwks }] }));
    expect(await runInImage(image.healthcheck).ended).toBe(1);

    server = runInImage([...image.entrypoint, ...image.cmd]);
    await server.until(async () => (await runInImage(image.healthcheck).ended) === 0);

    expect((await fetch(`${url}/cds-services`)).status).toBe(401);
    await expectCardsFrom(url, async (aud) => {
      const jwt = await new SignJWT({ iss: issuer, aud, jti: randomUUID() })
        .setProtectedHeader({ alg: 'ES384', kid: 'test', typ: 'JWT' })
        .setIssuedAt()
        .setExpirationTime('5m')
        .sign(privateKey);
      return { Authorization: `Bearer ${jwt}` };
    });

    const volume = rooted(image, image.volume);
    const owners = new Set(readdirSync(volume).map((file) => statSync(join(volume, file)).uid));
    expect([...owners]).toEqual([image.user.uid]);
    expect(image.user.uid).toBeGreaterThan(0);
    expect(await server.stop()).toBe(0);
  });
});
