// Runs the shell commands of docs/guide.md as they stand, and plays the EHR and the analyst between them.

import { execFile } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';
import { randomUUID } from 'node:crypto';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import Database from 'libsql';
import { shippedPath } from '../../src/platform/paths.js';
import { launch } from '../demo/programs.js';
import { bulkServer, ndjson } from '../export/server.js';
import { scratchFolder } from '../training/cohorts.js';
import { syntheaCharts } from './records.js';

const root = scratchFolder();
const guide = readFileSync(shippedPath('docs/guide.md'), 'utf8');
const [settings, ...steps] = [...guide.matchAll(/^```sh\n([^]*?)^```/gm)].map(([, script]) => script);
const TYPES: string[] = /TYPES=(\S+)/.exec(settings)![1].split(',');

/** A site's files, each of one type, and for a few hook calls the patient's resources and the encounter. */
interface Records {
  files: { type: string; gzipped: Buffer }[];
  calls: { chart: any[]; encounterId?: string }[];
}

function mimic(): Records {
  const dir = shippedPath('../shared/records/mimic-iv-demo-fhir');
  const files = readdirSync(dir)
    .filter((name) => name.endsWith('.gz'))
    .map((name) => {
      const gzipped = readFileSync(join(dir, name));
      const start = gunzipSync(gzipped.subarray(0, 4000), { finishFlush: 2 }).toString();
      return { name, gzipped, type: /"resourceType": ?"(\w+)"/.exec(start)![1] };
    });
  const lines = files
    .filter(({ type }) => ['Patient', 'Encounter', 'Condition', 'Observation'].includes(type))
    .flatMap(({ gzipped }) => gunzipSync(gzipped).toString().trim().split('\n'));
  const stays = gunzipSync(files.find(({ name }) => name.startsWith('MimicEncounter.'))!.gzipped).toString();
  const calls = stays.split('\n', 6).map((line) => {
    const { id, subject } = JSON.parse(line);
    const patient = subject.reference.split('/')[1];
    return { encounterId: id, chart: lines.filter((one) => one.includes(patient)).map((one) => JSON.parse(one)) };
  });
  return { files, calls };
}

function synthea(): Records {
  const charts = syntheaCharts().map((chart) => {
    const types = new Map(chart.map(({ id, resourceType }) => [id, resourceType]));
    const own = JSON.stringify(chart.filter(({ resourceType }) => TYPES.includes(resourceType)));
    return JSON.parse(own.replace(/urn:uuid:([\w-]+)/g, (urn, id) => (types.has(id) ? `${types.get(id)}/${id}` : urn)));
  });
  const files = TYPES.map((type) => {
    const text = ndjson(charts.flat().filter(({ resourceType }) => resourceType === type));
    return { type, gzipped: gzipSync(text, { level: 1 }) };
  });
  const isRecent = ({ resourceType, recordedDate }: any) => resourceType === 'Condition' && recordedDate > '2020';
  const living = charts.filter((chart) => chart.some(isRecent) && !chart.some((one: any) => one.deceasedDateTime));
  return { files, calls: living.slice(0, 6).map((chart) => ({ chart })) };
}

/** Its Bulk Data server, which refuses the types that the guide leaves out, and the key of its hook calls. */
async function openEhr({ files }: Records) {
  const server = await bulkServer();
  const { publicKey, privateKey } = await generateKeyPair('ES384');
  const keys = [{ ...(await exportJWK(publicKey)), kid: 'ehr', alg: 'ES384' }];
  const served = files.filter(({ type }) => TYPES.includes(type));
  server.amend = (manifest, addFile) => ({
    ...manifest,
    output: served.map(({ type }, index) => ({ type, url: addFile(String(index)) })),
  });
  server.fault = ({ kind, url, content, request, send }) => {
    if (url.pathname === '/keys') return send(200, { keys });
    if (kind === 'kick-off') return url.searchParams.get('_type')?.includes('Claim') && send(400);
    const hasToken = server.tokens.has(request.headers.authorization?.slice('Bearer '.length) ?? '');
    return kind === 'file' && hasToken && send(200, served[Number(content)].gzipped, { 'content-encoding': 'gzip' });
  };
  const tokenFor = (audience: string) =>
    new SignJWT({ jti: randomUUID() })
      .setProtectedHeader({ alg: 'ES384', kid: 'ehr', typ: 'JWT' })
      .setIssuer('https://ehr.example.org')
      .setAudience(audience)
      .setIssuedAt()
      .setExpirationTime('2m')
      .sign(privateKey);
  return { server, tokenFor };
}

function hookRequest(service: any, { chart, encounterId }: Records['calls'][0]) {
  const ofType = (type: string) => chart.filter(({ resourceType }) => resourceType === type);
  const [patient] = ofType('Patient');
  const prefetch = Object.entries<string>(service.prefetch).map(([key, query]) => {
    if (query.startsWith('Patient/')) return [key, patient];
    if (query.startsWith('Encounter/')) return [key, ofType('Encounter').find(({ id }) => id === encounterId)];
    const [type, category] = [query.split('?')[0], /category=([\w-]+)/.exec(query)?.[1]];
    const found = ofType(type).filter((one) => !category || JSON.stringify(one.category ?? '').includes(category));
    return [key, { resourceType: 'Bundle', type: 'searchset', entry: found.map((resource) => ({ resource })) }];
  });
  const context = { userId: 'Practitioner/1', patientId: patient.id, encounterId };
  return { hook: service.hook, hookInstance: randomUUID(), context, prefetch: Object.fromEntries(prefetch) };
}

test.each([
  {
    name: 'Synthea',
    read: synthea,
    task: 'next-visit',
    id: 'likely-diagnoses',
    hook: 'patient-view',
    code: '162573006',
    target: 'R91.8',
  },
  {
    name: 'MIMIC',
    read: mimic,
    task: 'code-audit',
    id: 'code-audit',
    hook: 'encounter-discharge',
    code: 'E9342',
    target: 'T45.515A',
  },
])(
  'the guide takes $name from its export to a local $task model, silent and then live',
  async ({ name, read, task, id, hook, code, target }) => {
    const dir = join(root, name);
    mkdirSync(dir);
    const text = (path: string) => readFileSync(join(dir, path), 'utf8');
    const records = read();
    const { server: ehr, tokenFor } = await openEhr(records);
    const ours = `FHIR=${ehr.base} JWKS=${new URL('/keys', ehr.base).href} PORT=0 TASK=${task} SERVICE=${id}`;
    const main = `'${process.execPath}' '${shippedPath('dist/cli/main.js')}'`;
    const script = (step: string, exec = '') => [
      '-ec',
      `cd '${dir}'\n${settings}export ${ours}\nforechart() { ${exec} ${main} "$@"; }\n${step}`,
    ];
    const left = [...steps];
    const next = (command: string) => (expect(left[0]).toContain(command), left.shift()!);
    const run = async (command: string) => (await promisify(execFile)('bash', script(next(command)))).stdout;
    const recorded = () => {
      const database = new Database(join(dir, 'data/forechart.db'));
      const rows = database.prepare('select delivery, model_version as version from cards').all();
      database.close();
      return rows as { delivery: string; version: string }[];
    };

    async function serve<T>(step: string, use: (cards: () => Promise<any[]>) => Promise<T>) {
      const server = launch('bash', script(step, 'exec'));
      try {
        const url = await server.until(() => /http:\/\/127.0.0.1:\d+/.exec(server.output())?.[0]);
        const call = async (path: string, body?: unknown): Promise<any> => {
          const authorization = `Bearer ${await tokenFor(`https://cds.example.org${path}`)}`;
          const headers = { authorization, 'content-type': 'application/json' };
          const response = await fetch(url + path, {
            headers,
            method: body ? 'POST' : 'GET',
            body: JSON.stringify(body),
          });
          expect(response.status).toBe(200);
          return response.json();
        };
        const cards = async () => {
          const service = (await call('/cds-services')).services.find((one: any) => one.id === id && one.hook === hook);
          const answers = records.calls.map((one) => call(`/cds-services/${id}`, hookRequest(service, one)));
          return (await Promise.all(answers)).flatMap((answer) => answer.cards);
        };
        return await use(cards);
      } finally {
        await server.stop();
      }
    }

    try {
      await run('export key');
      ehr.jwks = JSON.parse(text('jwks.json'));
      await run('forechart export');
      expect(JSON.parse(text('records/.forechart-export/gaps.json')).types).toEqual([]);

      const mapped = Number(/diagnosis: ([\d,]+) mapped/.exec(await run('terminology unmapped'))![1].replace(',', ''));
      const row = text('map.csv')
        .split(/\r?\n/)
        .find((line) => line.includes(`,${code},`))!;
      const cells = row.split(',');
      writeFileSync(join(dir, 'map.csv'), text('map.csv').replace(row, cells.with(3, target).join()));
      await run('config.json');

      const evaluated = await run('forechart evaluate');
      expect(Number(/\| diagnosis +\| ([\d,]+)/.exec(evaluated)![1].replace(',', ''))).toBe(
        mapped + Number(cells.at(-2)),
      );
      expect(JSON.parse(text('starter.json')).model).toMatchObject({ task, starter: true });
      expect(evaluated).toMatch(/\| 0\.\d+ \(0\.\d+ to [01]\.\d+\)/);

      const version = new RegExp(`Wrote ${task} model (\\w+) to trained`).exec(await run('forechart train'))![1];
      const [recalibrated, trained] = ['recalibrated', 'trained'].map((one) => JSON.parse(text(`${one}/model.json`)));
      expect([recalibrated.recalibrated.length > 0, trained.starter]).toEqual([true, false]);
      for (const { exposures } of [recalibrated, trained]) {
        expect(exposures.at(-1).rule).toEqual({ by: 'person' });
        expect([...exposures.at(-1).weights, ...exposures.at(-1).calibration]).toEqual(['train', 'tuning']);
      }
      expect(text('trained/validation.html')).toContain(version);
      // MIMIC holds out 14 people, and the report must say that they are too few.
      expect(text('trained/MODEL_CARD.md')).toMatch(name === 'MIMIC' ? /Too few people/ : /New codes .*0\.\d+ \(/);

      expect(await run('models install')).toMatch(new RegExp(`${version} +\\| in use`));
      const serving = next('forechart serve');
      expect(await serve(serving, (cards) => cards())).toEqual([]);
      const silent = recorded();
      expect(silent.length).toBeGreaterThan(0);
      expect(silent).toEqual(silent.map(() => ({ delivery: 'silent', version })));
      expect(await run('models drift')).toMatch(new RegExp(`model ${version}.*: collecting, with 6 calls`));

      await run('sed');
      await serve(serving, async (cards) => {
        const shown = await cards();
        expect(shown).toHaveLength(silent.length);
        expect(JSON.stringify(shown)).not.toContain('Starter model');
        expect(recorded().at(-1)).toEqual({ delivery: 'shown', version });
        expect(await run('models rollback')).toContain(`Rolled back ${task} model ${version}`);
        for (let tries = 0; tries < 20 && recorded().at(-1)!.version === version; tries++) {
          await new Promise((resolve) => setTimeout(resolve, 1000));
          await cards();
        }
        expect(recorded().at(-1)!.version).not.toBe(version);
      });
      expect(left).toEqual([]);
    } finally {
      await ehr.close();
    }
  },
  300_000,
);
