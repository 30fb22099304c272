import { generateKeyPairSync } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { ndjson, outcome, type Seen } from './server.js';
import { command, openSite, type Site, sorted, times } from './site.js';

let site: Site;
let server: Site['server'];
beforeEach(async () => ({ server } = site = await openSite()));
afterEach(() => site.close());

const is = (kind: Seen['kind']) => (seen: Seen) => seen.kind === kind;
const isObservations = ({ content }: Seen) => content?.includes('"a1"');
const tokenOf = ({ request }: Seen) => request.headers.authorization;
const RARE = [
  'Claim',
  'Coverage',
  'Medication',
  ...['Administration', 'Dispense', 'Statement'].map((s) => `Medication${s}`),
];

describe('signing in', () => {
  test.each([
    ['RS384', [], '/fhir/Patient/$export'],
    ['ES384', ['--system'], '/fhir/$export'],
  ])('exports with an %s key, into private files, and frees the job', async (algorithm, flags, path) => {
    await site.register(algorithm);
    const { out, err } = await site.run(...flags);
    site.expectFresh();
    expect(out).toMatch(/Observation +6\n/);
    expect(out + err).not.toContain('secret-token');
    expect(server.jwks.keys).toEqual([expect.objectContaining({ alg: algorithm })]);
    expect(server.jwks.keys[0].d).toBeUndefined();
    expect(JSON.parse((await command('key', join(site.dir, 'key.pem'))).out)).toEqual(server.jwks);
    expect(server.of('kick-off').map(({ url }) => url.pathname)).toEqual([path]);
    expect(new URLSearchParams(server.of('token')[0].body).get('scope')).toMatch(/^(system\/\w+\.read ?){12}$/);
    expect(server.of('delete')).toHaveLength(1);
    const names = readdirSync(site.dir, { recursive: true }) as string[];
    expect(names.filter((name) => statSync(join(site.dir, name)).mode & 0o077)).toEqual([]);
  });

  test('takes the private key of a key set, with its kid, and refuses a set that has none', async () => {
    const pair = generateKeyPairSync('ec', { namedCurve: 'P-384' });
    const keys = [pair.publicKey, pair.privateKey].map((key) => ({ ...key.export({ format: 'jwk' }), kid: 'one' }));
    const file = join(site.dir, 'keys.json');
    writeFileSync(file, JSON.stringify({ keys }));
    expect(JSON.parse((await command('key', file)).out).keys).toEqual([{ ...keys[0], alg: 'ES384', use: 'sig' }]);
    writeFileSync(file, JSON.stringify({ keys: [keys[0]] }));
    await expect(command('key', file)).rejects.toThrow('must be a private key');
  });

  test.each(['fhir/token', '/fhir/token'])('finds the token endpoint %s from the FHIR base', async (token_endpoint) => {
    await site.register();
    server.fault = ({ kind, send }) => kind === 'configuration' && send(200, { token_endpoint });
    await site.run();
    expect(server.of('token').map(({ url }) => url.href)).toEqual([`${server.base}/token`]);
  });

  test('renews a token before it expires, and one that is revoked', async () => {
    await site.register();
    server.tokenSeconds = 0.2;
    const running = times(1, is('status'), ({ send }) => send(202));
    const revoke = times(1, is('file'), ({ send }) => (server.tokens.clear(), send(401)));
    server.fault = (seen) => running(seen) || revoke(seen);
    await site.run();
    site.expectFresh();
    expect(new Set(server.of('status').map(tokenOf)).size).toBe(2);
  });

  test('says why a key is refused, and keeps the words of the server out of the message', async () => {
    await site.register();
    server.fault = ({ kind, send }) =>
      kind === 'token' && send(400, { error: 'invalid_client', error_description: 'Jane' });
    const { message } = await site.run().catch((error) => error);
    expect(message).toMatch(/400 \(invalid_client\) to the token request.*last-refusal.txt$/);
    expect(message).not.toContain('Jane');
    expect(readFileSync(site.own('last-refusal.txt'), 'utf8')).toContain('Jane');
  });

  test('takes types whose scope is refused, withheld or narrowed for gaps', async () => {
    await site.register();
    const refusal = { error: 'invalid_scope', error_description: 'No system/Claim.read' };
    server.fault = ({ kind, body, send }) => kind === 'token' && body.includes('Claim') && send(400, refusal);
    server.grant = (scope) =>
      scope.replace('system/Coverage.read', '').replace('Condition.read', 'Condition.rs?category=x');
    await site.run();
    expect(site.gaps()).toEqual(['Claim', 'Condition', 'Coverage']);
    expect(site.asked()[0]._type).not.toMatch(/Claim|Coverage/);
  });
});

describe('other origins', () => {
  const elsewhere = ({ url }: { url: URL | string }) => server.otherOrigin + new URL(url).pathname;
  const atOther = () => server.seen.filter(({ url }) => url.origin === server.otherOrigin);
  const isHome = (kind: Seen['kind']) => (seen: Seen) => seen.kind === kind && seen.url.origin !== server.otherOrigin;
  const moveFiles = (manifest: any) => manifest.output.map((file: any) => ({ ...file, url: elsewhere(file) }));
  const expectRefusal = async () => {
    await expect(site.run()).rejects.toThrow(`--allow-origin ${server.otherOrigin}`);
    expect(atOther()).toEqual([]);
  };
  beforeEach(() => site.register());

  test.each<[string, Seen['kind'], (seen: Seen) => unknown]>([
    ['token endpoint', 'configuration', (seen) => seen.send(200, { token_endpoint: elsewhere(seen) })],
    ['status URL', 'kick-off', (seen) => seen.send(202, '', { 'content-location': elsewhere(seen) })],
    ['redirect of the status', 'status', (seen) => seen.send(302, '', { location: elsewhere(seen) })],
  ])('refuses a %s that the user did not name', async (_, kind, strike) => {
    server.fault = times(1, is(kind), strike);
    await expectRefusal();
  });

  test.each([true, false])('sends the token for files only as requiresAccessToken (%s) says', async (isRequired) => {
    server.amend = (manifest) => ({ ...manifest, requiresAccessToken: isRequired, output: moveFiles(manifest) });
    await expectRefusal();
    await site.run('--allow-origin', server.otherOrigin);
    site.expectFresh();
    expect(server.of('kick-off')).toHaveLength(1);
    expect(atOther().map((seen) => Boolean(tokenOf(seen)))).toEqual(Array(4).fill(isRequired));
  });

  test('works with Oracle Health: a busy tenant, fewer types, and signed URLs that get no token', async () => {
    const busy = times(1, is('kick-off'), ({ send }) => send(429, outcome('In progress', 'throttled')));
    server.members = new Set(['a']);
    server.fault = (seen) => {
      const { kind, url, request, send, content } = seen;
      if (busy(seen)) return true;
      if (kind === 'kick-off' && request.method !== 'GET') return send(405);
      if (kind === 'kick-off' && RARE.some((type) => url.searchParams.get('_type')!.split(',').includes(type))) {
        return send(400, outcome('_type has an unsupported value', 'invalid'));
      }
      if (isHome('file')(seen)) return send(307, '', { location: `${elsewhere(seen)}?signature=1` });
      return kind === 'file' && send(tokenOf(seen) ? 400 : 200, gzipSync(content!));
    };
    site.flags.push('--group', 'g', '--retries', '0');
    await expectRefusal();
    const { err } = await site.run('--allow-origin', server.otherOrigin);
    expect(site.held()).toEqual(sorted(server.everything(true)));
    expect(site.gaps()).toEqual(RARE);
    expect(err).toMatch(/The server refused Claim, /);
  });
});

describe('the job', () => {
  test('falls back to POST, with one value a parameter, and reads a paged version 4 manifest', async () => {
    let rest: unknown;
    server.amend = (manifest, addFile) => {
      const outcomes = [{ url: addFile(ndjson([outcome('None found', 'informational', 'information')])) }];
      rest = { ...manifest, output: manifest.output.splice(2), error: undefined, outcome: outcomes };
      return { ...manifest, link: [{ relation: 'next', url: '?page=2' }] };
    };
    server.fault = ({ kind, request, url, send }) =>
      (kind === 'kick-off' && request.method === 'GET' && send(405)) || (url.search === '?page=2' && send(200, rest));
    const filter = 'Observation?category=laboratory,vital-signs';
    await site.run('--type', 'Condition, Observation', '--type-filter', filter, '--until', '2027-01-01');
    site.expectFresh();
    expect(JSON.parse(server.of('kick-off')[1].body).parameter).toEqual([
      { name: '_outputFormat', valueString: 'application/fhir+ndjson' },
      ...['Patient', 'Condition', 'Observation'].map((valueString) => ({ name: '_type', valueString })),
      { name: '_typeFilter', valueString: filter },
      { name: '_until', valueInstant: '2027-01-01T23:59:59.999Z' },
    ]);
  });

  test('obeys Retry-After, and polls on through a passing error', async () => {
    const running = times(1, is('status'), ({ send }) => send(202, '', { 'retry-after': '1' }));
    const failing = times(1, is('status'), ({ send }) => send(500, outcome('Try again', 'transient')));
    server.fault = (seen) => running(seen) || failing(seen);
    await site.run();
    site.expectFresh();
    const [first, second] = server.of('status');
    expect(second.at - first.at).toBeGreaterThan(990);
  });

  test.each(['timeout', 'exception', 'incomplete'])('keeps the job through a 500 with the code %s', async (code) => {
    server.fault = times(1, is('status'), ({ send }) => send(500, outcome('Oops', code)));
    await site.run();
    site.expectFresh();
    expect(site.asked()).toHaveLength(1);
  });

  test('does not poll again after a 500 that will not pass', async () => {
    server.fault = times(1, is('status'), ({ send }) => send(500, outcome('Too much', 'too-costly')));
    await expect(site.run()).rejects.toThrow('failed there');
  });

  test('repeats _typeFilter, and joins the filters for a server that refuses that', async () => {
    const filters = ['Condition?category=problem-list-item', 'Observation?category=laboratory'];
    const filtersOf = ({ url }: Seen) => url.searchParams.getAll('_typeFilter');
    server.fault = (seen) => filtersOf(seen).length > 1 && seen.send(400, outcome('Repeated parameter'));
    await site.run(...filters.flatMap((filter) => ['--type-filter', filter]));
    site.expectFresh();
    expect(server.of('kick-off').map(filtersOf)).toEqual([filters, [filters.join()]]);
  });

  test('exports and updates from a server that takes no _type, where a type that did not come is a gap', async () => {
    server.fault = ({ kind, url, body, send }) =>
      kind === 'kick-off' && /_type\b/.test(url.search + body) && send(400, outcome('_type is not supported'));
    await site.run('--type', 'Condition,Observation,Claim');
    expect([site.held(), site.gaps()]).toEqual([sorted(server.everything()), ['Claim']]);
    server.put('Condition', 'new', 'a');
    expect((await site.run()).out).toMatch(/Downloaded 1 /);
    expect([site.held(), site.gaps()]).toEqual([sorted(server.everything()), ['Claim']]);
  });

  test('takes an outcome of success for no loss', async () => {
    server.amend = (manifest, addFile) => ({
      ...manifest,
      outcome: [{ url: addFile(ndjson([outcome('All is well', 'success', 'success')])) }],
    });
    await site.run();
    site.expectFresh();
  });

  test('does not wait for a Retry-After date a month away', async () => {
    const date = new Date(Date.now() + 30 * 86_400_000).toUTCString();
    server.fault = ({ kind, send }) => kind === 'status' && send(429, '', { 'retry-after': date });
    await expect(site.run()).rejects.toThrow('would pass 72 hours');
  });

  test('starts anew after a job that failed, at the next run, and after one that expired, at once', async () => {
    server.fault = times(2, is('status'), ({ send }) => send(500, outcome('Out of memory', 'exception')));
    await expect(site.run('--retries', '1')).rejects.toThrow(/500 \(exception\).*failed there/);
    expect(site.isUnfinished()).toBe(true);
    server.fault = times(1, is('status'), ({ send }) => send(404));
    await site.run();
    site.expectFresh();
    expect(site.asked()).toHaveLength(3);
  });

  test('reads the manifest again when a link expires, and keeps what it has', async () => {
    server.fault = times(1, isObservations, ({ send }) => send(403));
    await site.run('--parallel', '1');
    site.expectFresh();
    expect([server.of('status').length, server.of('file').length]).toEqual([2, 5]);
  });

  test('cancels', async () => {
    server.fault = ({ kind, send }) => kind === 'file' && send(503);
    await expect(site.run('--retries', '0')).rejects.toThrow(/Gave up on the download of file \d.*503/);
    expect((await site.run('--cancel')).out).toContain('cancelled');
    expect([server.of('delete').length, existsSync(site.own('work'))]).toEqual([1, false]);
  });
});

describe('files', () => {
  test.each<[string, (seen: Seen) => unknown]>([
    ['a dropped connection', ({ response, content }) => response.write(content!.slice(0, 9), () => response.destroy())],
    [
      'gzip without its end',
      ({ send, content }) => send(200, gzipSync(content!).subarray(0, -8), { 'content-encoding': 'gzip' }),
    ],
    ['half a line', ({ send, content }) => send(200, content!.slice(0, -20))],
    ['fewer lines than promised', ({ send, content }) => send(200, content!.replace(/.*\n/, ''))],
  ])('are fetched again after %s', async (_, strike) => {
    server.fault = times(1, isObservations, strike);
    await site.run();
    site.expectFresh();
    expect(server.of('file')).toHaveLength(5);
  });

  test('may have a byte order mark, CRLF, empty lines and no last line end', async () => {
    server.fault = ({ content, send }) => content && send(200, `\uFEFF${content.trim().replaceAll('\n', '\r\n\r\n')}`);
    await site.run();
    site.expectFresh();
  });

  test('have a broken line set aside and named, which leaves a gap', async () => {
    server.fault = times(1, isObservations, ({ send, content }) => send(200, content!.replace('"a2"', 'a2')));
    const { out, err } = await site.run();
    expect(err).toContain('file 3 (Observation): no FHIR resource with an id on 1 of 3 lines (line 2)');
    expect(out).toMatch(/set aside 1 broken[^]*Observation +5 +incomplete/);
    expect(site.gaps()).toEqual(['Observation']);
    expect(gunzipSync(readFileSync(site.own('reports/3.ndjson.gz'))).toString()).toContain('"id":a2');
  });

  test('that are no NDJSON stop the export', async () => {
    server.fault = times(1, isObservations, ({ send }) => send(200, '<html>\nSign in</html>'));
    await expect(site.run()).rejects.toThrow('2 of 2 lines');
    expect([site.isUnfinished(), site.files()]).toEqual([true, []]);
  });

  test('that stay short leave a gap', async () => {
    server.fault = times(2, isObservations, ({ send }) => send(200));
    expect((await site.run()).err).toContain('it has 0 of the 3 resources');
    expect(site.gaps()).toEqual(['Observation']);
  });
});

test('refuses a folder with other files, an empty export, another cohort, and plain HTTP', async () => {
  const taken = join(site.dir, 'taken');
  mkdirSync(taken);
  writeFileSync(join(taken, 'Patient.ndjson'), '');
  await expect(site.run('--out', taken)).rejects.toThrow('holds other files');
  expect(readdirSync(taken)).toEqual(['Patient.ndjson']);
  await expect(site.run('--group', 'mistyped')).rejects.toThrow('no patient at all');
  await site.run();
  await expect(site.run('--group', 'g', '--full')).rejects.toThrow('Give --out another folder');
  await expect(site.run('--type', 'Condition')).rejects.toThrow('also holds Encounter');
  await expect(command(server.base.replace('http', 'ftp'), '--out', site.out)).rejects.toThrow('must be an https URL');
  site.expectFresh();
});
