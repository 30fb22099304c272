// A backup is a folder: a snapshot of the SQLite database, the installed models, and a manifest with their checksums.

import { createHash, randomUUID } from 'node:crypto';
import { chmodSync, createReadStream, createWriteStream, existsSync, mkdirSync, readdirSync } from 'node:fs';
import { open, rename, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { pipeline } from 'node:stream/promises';
import Libsql from 'libsql';
import { z } from 'zod';
import { ForechartError } from '../platform/errors.js';
import { filesUnder, temporary, writingIn } from '../platform/files.js';
import { readJsonFile } from '../platform/validate.js';
import { DATABASE_FILE } from './sqlite.js';

const MANIFEST = 'backup.json';
const MODELS = 'models';

const manifestSchema = z.object({
  formatVersion: z.literal(1, 'a newer Forechart wrote it'),
  createdAt: z.string(),
  /** SHA-256, by path. */
  files: z.record(
    z.string().regex(/^(?:forechart\.db|models(?:\/[^./\\][^/\\]*)+)$/, 'is no file of a backup'),
    z.string(),
  ),
});

export type Manifest = z.output<typeof manifestSchema>;

const refuse = (message: string): ForechartError => new ForechartError('invalid-input', message);

/** Puts a file or a folder's entries on the disk. Windows cannot open a folder for that. */
async function sync(path: string, flags: 'r' | 'r+'): Promise<void> {
  if (flags === 'r' && process.platform === 'win32') return;
  const file = await open(path, flags);
  await file.sync().finally(() => file.close());
}

async function checksumOf(path: string): Promise<string> {
  const sum = createHash('sha256');
  for await (const chunk of createReadStream(path)) sum.update(chunk as Buffer);
  return sum.digest('hex');
}

async function copy(from: string, to: string): Promise<void> {
  mkdirSync(dirname(to), { recursive: true, mode: 0o700 });
  await pipeline(createReadStream(from), createWriteStream(to, { mode: 0o600, flush: true }));
}

/** One transaction's view of the database, which holds up no writer. */
async function snapshot(from: string, to: string): Promise<void> {
  const run = (path: string, work: (database: Libsql.Database) => unknown): void => {
    const database = new Libsql(path);
    try {
      work(database);
    } catch (cause) {
      throw new ForechartError('unavailable', `Cannot copy ${from}: ${(cause as Error).message}.`, { cause });
    } finally {
      database.close();
    }
  };
  run(from, (database) => database.exec(`PRAGMA busy_timeout = 5000; VACUUM INTO '${to.replaceAll("'", "''")}'`));
  // A restore must not bring back a session that was ended since.
  run(to, (database) => database.exec('PRAGMA secure_delete = ON; DELETE FROM sessions; DELETE FROM server_keys'));
  chmodSync(to, 0o600);
  await sync(to, 'r+');
}

/** `work` fills a private folder at `staging`, which is then removed whatever happens. */
async function staged<T>(staging: string, work: () => Promise<T>): Promise<T> {
  const remove = temporary(staging);
  try {
    return await writingIn(dirname(staging), () => {
      mkdirSync(staging, { recursive: true, mode: 0o700 });
      return work();
    });
  } finally {
    remove();
  }
}

/** `out` appears whole, or not at all. Servers may go on using `dataDir`. */
export async function backUp(dataDir: string, out: string, now: number, modelsOnly = false): Promise<Manifest> {
  const database = join(dataDir, DATABASE_FILE);
  if (!modelsOnly && !existsSync(database)) throw refuse(`There is no ${database}.`);
  if (!existsSync(dataDir))
    throw refuse(`There is no ${dataDir}. With PostgreSQL, it is made when a model is first installed.`);
  if (existsSync(out)) throw refuse(`${out} exists. Name a new folder for the backup.`);
  const staging = `${resolve(out)}.${randomUUID()}.partial`;
  return staged(staging, async () => {
    if (!modelsOnly) await snapshot(database, join(staging, DATABASE_FILE));
    // An install never changes, and those after the snapshot do no harm.
    for (const path of filesUnder(join(dataDir, MODELS))) await copy(path, join(staging, relative(dataDir, path)));
    const manifest: Manifest = { formatVersion: 1, createdAt: new Date(now).toISOString(), files: {} };
    for (const path of filesUnder(staging))
      manifest.files[relative(staging, path).replaceAll(sep, '/')] = await checksumOf(path);
    await writeFile(join(staging, MANIFEST), `${JSON.stringify(manifest, null, 2)}\n`, { mode: 0o600, flush: true });
    await rename(staging, resolve(out));
    await sync(dirname(staging), 'r');
    return manifest;
  });
}

/** Checks every file before any is put in place, and replaces nothing. `dataDir` may be a mounted volume. */
export async function restore(backup: string, dataDir: string): Promise<Manifest> {
  if (!existsSync(join(backup, MANIFEST))) throw refuse(`${backup} is no backup: it has no ${MANIFEST}.`);
  const manifest = readJsonFile(manifestSchema, join(backup, MANIFEST), 'invalid-input');
  // A write-ahead log that was left behind would be laid over the restored database.
  const taken =
    existsSync(dataDir) && readdirSync(dataDir).find((name) => name.startsWith(DATABASE_FILE) || name === MODELS);
  if (taken)
    throw refuse(
      `${dataDir} holds ${taken}. Restore into a new folder, or stop the server and move the old one aside.`,
    );

  const staging = join(dataDir, `.${randomUUID()}`);
  return staged(staging, async () => {
    for (const [path, checksum] of Object.entries(manifest.files)) {
      if (!existsSync(join(backup, path))) throw refuse(`The backup is damaged: ${path} is missing.`);
      await copy(join(backup, path), join(staging, path));
      if ((await checksumOf(join(staging, path))) !== checksum)
        throw refuse(`The backup is damaged: ${path} has changed.`);
    }
    for (const name of readdirSync(staging)) await rename(join(staging, name), join(dataDir, name));
    await sync(dataDir, 'r');
    return manifest;
  });
}
