import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import fc from 'fast-check';
import { shippedPath } from '../../src/platform/paths.js';
import { ndjson, outcome, type Seen } from './server.js';
import { openSite, type Site, times } from './site.js';

let site: Site;
let server: Site['server'];
beforeEach(async () => ({ server } = site = await openSite()));
afterEach(() => site.close());

const MAIN = shippedPath('dist/cli/main.js');

/** The next job leaves out its Observations, and says so in these words. */
function loseObservations(of: Site['server'], words = 'Could not export Observation') {
  of.amend = (manifest, addFile) => {
    of.amend = (same) => same;
    const output = manifest.output.filter(({ type }: any) => type !== 'Observation');
    return { ...manifest, output, error: [{ type: 'OperationOutcome', url: addFile(ndjson([outcome(words)])) }] };
  };
}

test('any sequence of changes, deletions and faults ends equal to a fresh export', async () => {
  const patient = fc.constantFrom('a', 'b', 'c');
  const record = fc.tuple(fc.constantFrom('Condition', 'Observation'), patient, fc.nat(3));
  const change = fc.oneof(
    patient.map((id) => ['put', 'Patient', id]),
    patient.map((id) => ['remove', `Patient/${id}`]),
    patient.map((id) => ['toggle', id]),
    record.map(([type, id, number]) => ['put', type, id + number, id]),
    record.map(([type, id, number]) => ['remove', `${type}/${id}${number}`]),
  );
  const round = fc.record({
    changes: fc.array(change, { minLength: 2, maxLength: 6 }),
    fault: fc.constantFrom('none', 'none', 'partial', 'outage'),
  });
  const property = fc.asyncProperty(
    fc.boolean(),
    fc.array(round, { minLength: 3, maxLength: 5 }),
    async (isGroup, rounds) => {
      const own = await openSite();
      const { server } = own;
      try {
        server.put('Patient', 'stays');
        const known = new Set(['a', 'b']);
        server.members = new Set(['stays', 'a', 'c']);
        own.flags.push('--retries', '0', ...(isGroup ? ['--group', 'g'] : []));
        await own.run();
        for (const { changes, fault } of [...rounds, { changes: [], fault: 'none' }]) {
          for (const [verb, first, id, owner] of changes) {
            // No record can refer to a patient who has never existed.
            if (first === 'Patient') known.add(id);
            if (owner && !known.has(owner)) continue;
            if (verb === 'put') server.put(first, id, owner);
            else if (verb === 'remove') server.remove(first);
            else if (!server.members.delete(first)) server.members.add(first);
          }
          if (fault === 'outage') {
            const before = own.held();
            server.fault = ({ kind, send }) => kind === 'status' && send(503);
            await expect(own.run()).rejects.toThrow('503');
            expect([own.isUnfinished(), own.held()]).toEqual([false, before]);
            server.fault = undefined;
          }
          if (fault === 'partial') loseObservations(server);
          await own.run();
          if (fault !== 'partial') own.expectFresh(isGroup);
        }
      } finally {
        await own.close();
      }
    },
  );
  await fc.assert(property, { seed: 8, numRuns: 10, endOnFailure: true });
});

test('asks only for what changed since the transactionTime, and leaves untouched files alone', async () => {
  const upTo = /as of (\S+):/.exec((await site.run()).out)![1];
  const before = site.files();
  site.asked();
  server.put('Condition', 'a0', 'a', { note: [{ text: 'changed' }] });
  expect((await site.run()).out).toContain('Downloaded 1 resources');
  site.expectFresh();
  expect(site.asked().map(({ _since }) => _since)).toEqual([upTo]);
  expect(before.filter((name) => !site.files().includes(name))).toEqual([expect.stringMatching(/^Condition/)]);
});

test('keeps the later of two versions in one export, and joins small files', async () => {
  server.linesPerFile = 1;
  for (let number = 4; number < 20; number++) server.put('Observation', `odd, "id"\n${number}`, 'a');
  server.amend = (manifest, addFile) => {
    const stale = { resourceType: 'Condition', id: 'a0', meta: { lastUpdated: '2020-01-01T00:00:00Z' } };
    return { ...manifest, output: [...manifest.output, { type: 'Condition', url: addFile(ndjson([stale])) }] };
  };
  await site.run();
  site.expectFresh();
  server.amend = (same) => same;
  await site.run();
  site.expectFresh();
  expect(site.files().filter((name) => name.startsWith('Observation'))).toHaveLength(1);
});

test('a partial success leaves a gap, which the next run fetches whole', async () => {
  await site.run();
  const before = site.held();
  loseObservations(server);
  await site.run('--full');
  expect([site.gaps(), site.held()]).toEqual([['Observation'], before]);
  site.asked();
  await site.run();
  site.expectFresh();
  expect(site.asked()[1]).toEqual({ _outputFormat: 'application/fhir+ndjson', _type: 'Observation' });

  loseObservations(server, 'Timed out on Patient/a');
  expect((await site.run()).err).not.toContain('Patient/a');
  expect(site.gaps()).toHaveLength(12);
});

test('fetches Medication along with the records that refer to it', async () => {
  loseObservations(server, 'Medication failed');
  await site.run('--type', 'MedicationRequest,Medication');
  site.asked();
  await site.run();
  expect(site.asked().at(-1)).toEqual(expect.objectContaining({ _type: 'MedicationRequest,Medication' }));
});

test('fetches everything, in one job, from a server that refuses _since', async () => {
  await site.run();
  server.remove('Condition/a0');
  server.fault = ({ url, body, send }) => (url.search + body).includes('_since') && send(400, outcome('Not supported'));
  site.asked();
  await site.run();
  site.expectFresh();
  expect(server.of('status')).toHaveLength(1);
});

test('fetches anew a type whose file was removed, and never empties a folder for an empty group', async () => {
  server.members.add('a');
  site.flags.push('--group', 'g');
  await site.run();
  rmSync(join(site.out, site.files()[0]));
  await site.run();
  site.expectFresh(true);
  const before = site.held();
  server.members.clear();
  await expect(site.run()).rejects.toThrow('no patient at all');
  expect(site.held()).toEqual(before);
});

test('marks the folder unfinished while its files change, and finishes the change at the next run', async () => {
  await site.run();
  server.put('Condition', 'a9', 'a');
  server.put('Observation', 'a9', 'a');
  const obstacle = join(site.out, 'Observation.000006.ndjson.gz');
  mkdirSync(obstacle);
  await expect(site.run()).rejects.toThrow('EISDIR');
  expect(site.isUnfinished()).toBe(true);
  rmSync(obstacle, { recursive: true });
  await site.run();
  site.expectFresh();
});

test('keeps a second process out, and resumes after a kill without fetching a whole file again', async () => {
  const stalled = new Promise((resolve) => {
    const isLast = ({ content }: Seen) => content?.includes('"b1"');
    server.fault = times(1, isLast, ({ response, content }) => response.write(content!.slice(0, 200), resolve));
  });
  const child = spawn(process.execPath, [MAIN, 'export', ...site.flags, '--parallel', '1'], { stdio: 'ignore' });
  try {
    await stalled;
    await expect(site.run()).rejects.toThrow('Another export is writing');
  } finally {
    child.kill('SIGKILL');
  }
  await once(child, 'exit');
  expect([site.isUnfinished(), site.files()]).toEqual([true, []]);
  await site.run();
  site.expectFresh();
  expect([server.of('kick-off').length, server.of('file').length]).toEqual([1, 5]);
});

test('names a full disk, and leaves the earlier export as it was', async () => {
  await site.run();
  const before = site.held();
  server.put('Observation', 'large', 'a', { valueString: randomBytes(2 ** 19).toString('hex') });
  const child = spawn('sh', ['-c', 'ulimit -f 64 && exec "$@"', 'sh', process.execPath, MAIN, 'export', ...site.flags]);
  const [message, [status]] = await Promise.all([text(child.stderr), once(child, 'exit')]);
  expect(message).toMatch(/forechart: The disk that holds .* is full/);
  expect([status, site.isUnfinished(), site.held()]).toEqual([1, false, before]);
  await site.run();
  site.expectFresh();
});
