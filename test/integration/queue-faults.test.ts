import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import type { Redis } from 'ioredis';
import { resultPath } from '../../src/population/job.js';
import { connect, queueRunner, serveQueue } from '../../src/population/queue.js';
import { freePort, launch } from '../demo/programs.js';
import { scratchFolder } from '../training/cohorts.js';

const SERVER = process.env.TEST_VALKEY_SERVER;
if (!SERVER) throw new Error('Run `source .ci/valkey` first, or name a valkey-server in TEST_VALKEY_SERVER.');

const scratch = scratchFolder();
const dir = join(scratch, 'score-0123456789abcdef', '0123456789abcdef-01234567');
const TASKS = [{ stage: 'score', shard: 0 }] as const;
beforeAll(() => void mkdirSync(dir, { recursive: true }));

async function withServer(flags: string[], use: (connection: Redis) => Promise<void>) {
  const port = await freePort();
  const server = launch(SERVER, ['--bind', '127.0.0.1', '--port', `${port}`, '--save', '', ...flags], { cwd: scratch });
  try {
    await server.until(() => server.output().includes('Ready to accept'));
    const connection = await connect(`redis://127.0.0.1:${port}`, () => {});
    await use(connection).finally(() => connection.disconnect());
  } finally {
    await server.stop('SIGKILL');
  }
}

test.each([
  ['NOREPLICAS', ['--min-replicas-to-write', '1']],
  ['NOPERM', ['--user', 'default', 'on', 'nopass', '~*', '&*', '+@all', '-@scripting']],
])("a server's %s stops the run, and a worker tells it once", (reply, flags) =>
  withServer(flags, async (connection) => {
    const said: string[] = [];
    const worker = serveQueue(connection, 1, async () => {}, said.push.bind(said));
    await expect(queueRunner(connection, dir)(TASKS, () => {})).rejects.toThrow(`server says ${reply}`);
    while (said.length === 0) await setTimeout(20);
    await worker.close();
    expect(said[0]).toContain(`server says ${reply}`);
    expect(new Set(said).size).toBe(said.length);
  }),
);

test('a cluster of one shard serves', async () => {
  await withServer(['--cluster-enabled', 'yes', '--cluster-port', `${await freePort()}`], async (connection) => {
    await connection.call('cluster', 'addslotsrange', 0, 16383);
    while (!(await connection.cluster('INFO')).includes('cluster_state:ok')) await setTimeout(100);
    const [said, done] = [[], []];
    const work = async (_, task) => writeFileSync(resultPath(dir, task), '');
    const worker = serveQueue(connection, 1, work, (news) => said.push(news));
    await queueRunner(connection, dir)(TASKS, (task) => done.push(task)).finally(() => worker.close());
    expect([done, said]).toEqual([TASKS, []]);
  });
});
