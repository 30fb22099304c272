import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { loadFixtures } from '../../src/demo/fixtures.js';
import { shippedPath } from '../../src/platform/paths.js';
import { freePort, launch, type Program } from './programs.js';

let scratch: string;
const started: Program[] = [];

/** Starts the built command with a temporary folder of its own, so that what it leaves there can be seen. */
function launchDemo(port: number, { likeNpm = false } = {}): Program & { leftovers(): string[] } {
  const TMPDIR = mkdtempSync(join(scratch, 'tmp-'));
  const args = [shippedPath('dist/cli/main.js'), 'demo', '--port', String(port)];
  const env = { ...process.env, TMPDIR };
  const program = likeNpm
    ? launch('sh', ['-c', '"$@"; exit', 'sh', process.execPath, ...args], {
        env: { ...env, npm_lifecycle_event: 'start' },
      })
    : launch(process.execPath, args, { env });
  started.push(program);
  return { ...program, leftovers: () => readdirSync(TMPDIR) };
}

const curlLineOf = (demo: Program) =>
  demo.until(() => /^curl (\S+) -H '(.+): (.+)' -d '([^']+)'\n/m.exec(demo.output()));

beforeAll(() => {
  scratch = mkdtempSync(join(tmpdir(), 'forechart-test-'));
});

afterAll(async () => {
  await Promise.all(started.map((program) => program.stop('SIGKILL')));
  rmSync(scratch, { recursive: true });
});

describe('a running demo', () => {
  let port: number;
  let demo: Program;

  /** The summaries of the cards printed under a patient's heading. */
  function summariesOf(patientId: string): string[] {
    const section = demo
      .output()
      .split(/^== /m)
      .find((text) => text.startsWith(`${patientId} `));
    return section.match(/(?<=^┌ ).*/gm) ?? [];
  }

  beforeAll(async () => {
    port = await freePort();
    demo = launchDemo(port);
    await curlLineOf(demo);
  });

  test("prints the page's URL first and last", () => {
    const lines = demo.output().trimEnd().split('\n');
    expect([lines[0], lines.at(-1)]).toEqual(Array(2).fill(expect.stringContaining(` http://127.0.0.1:${port}/`)));
  });

  test('prints every patient', () => {
    expect(demo.output().match(/(?<=^== )\S+/gm)).toEqual(loadFixtures(Date.now()).map(({ patient }) => patient.id));
  });

  test.each([
    ['office-diabetes', [/E11[^;]+%/]],
    ['office-heart', [/I48[^;]+%/, /High risk .*I21/]],
    ['office-back-pain', [/M54[^;]+%/]],
    ['office-child-asthma', [/J45[^;]+%/]],
    ['office-snomed', [/I10[^;]+%/]],
    ['office-complex', [/^[^%]+$/, /High risk .*I21/]],
    ['stay-uncoded-aki', [/N17/]],
    ['stay-uncoded-ckd', [/N18/]],
    ['stay-uncoded-diabetes', [/E11/]],
    ['stay-fully-coded', []],
    ['office-at-risk', [/^Likely/, /Possibly undiagnosed .*I10/, /High risk .*E11/]],
    ['stay-dialysis', []],
  ])('shows what the chart of %s was written to show', (patientId, patterns) => {
    expect(summariesOf(patientId)).toEqual(patterns.map((pattern) => expect.stringMatching(pattern)));
  });

  test('answers the request of its curl line with a card that it printed', async () => {
    const [, url, name, value, body] = await curlLineOf(demo);
    expect(new URL(url).host).toBe(`127.0.0.1:${port}`);
    const { cards }: any = await (await fetch(url, { method: 'POST', headers: { [name]: value }, body })).json();
    expect(cards).toHaveLength(1);
    expect(cards[0].summary).toBe(summariesOf(JSON.parse(body).context.patientId)[0]);
  });

  test.each([
    ['https://sandbox.cds-hooks.org', 'https://sandbox.cds-hooks.org'],
    ['https://other.example', null],
  ])('tells a browser at %s whether it may call', async (origin, allowed) => {
    const response = await fetch(`http://127.0.0.1:${port}/cds-services`, { headers: { origin } });
    expect(response.headers.get('access-control-allow-origin')).toBe(allowed);
  });

  test('makes a second demo on its port say so and leave nothing behind', async () => {
    const second = launchDemo(port);
    expect(await second.ended).toBe(1);
    expect(second.output()).toBe(`forechart: Port ${port} is in use. Choose another with --port.\n`);
    expect(second.leftovers()).toEqual([]);
  });
});

test('Ctrl-C ends the demo cleanly and removes its data folder', async () => {
  const demo = launchDemo(0);
  await curlLineOf(demo);
  expect(demo.leftovers()).toHaveLength(1);
  expect(await demo.stop('SIGINT')).toBe(0);
  expect(demo.leftovers()).toEqual([]);
});

test('killing the shell of `npm start` ends the demo too', async () => {
  const demo = launchDemo(0, { likeNpm: true });
  const [, url] = await curlLineOf(demo);
  await demo.stop('SIGTERM');
  await expect(fetch(url)).rejects.toThrow('fetch failed');
  expect(demo.leftovers()).toEqual([]);
});
