// SQLite blocks the thread that calls it. What may take long runs on another, with a connection of its own.

import {
  type DatabaseConnection,
  type Dialect,
  DummyDriver,
  Kysely,
  type QueryResult,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
} from 'kysely';
import type { Piscina } from 'piscina';
import { shippedPath } from '../platform/paths.js';
import { type Db, replaceNul } from './database.js';
import type { Answer, Question } from './sqlite-worker.js';

/** A long read need not hold up a checkpoint, or another user's list. */
const THREADS = 2;

class AsideDriver extends DummyDriver implements DatabaseConnection {
  #pool: Promise<Piscina<Question, Answer>> | undefined;

  constructor(
    private readonly path: string,
    private readonly assertInPlace: () => void,
  ) {
    super();
  }

  override acquireConnection(): Promise<DatabaseConnection> {
    return Promise.resolve(this);
  }

  async executeQuery<Row>({ sql, parameters }: Question): Promise<QueryResult<Row>> {
    // A new connection would make the file again, empty.
    this.assertInPlace();
    this.#pool ??= import('piscina').then(
      ({ Piscina }) =>
        new Piscina({
          filename: shippedPath('dist', 'store', 'sqlite-worker.js'),
          workerData: this.path,
          execArgv: [],
          minThreads: 0,
          maxThreads: THREADS,
          idleTimeout: Infinity,
          // libsql frees its rows from the event loop, which a thread that waits on atomics never returns to.
          atomics: 'disabled',
        }),
    );
    const answer = await (await this.#pool).run({ sql, parameters });
    if ('rows' in answer) return { rows: JSON.parse(answer.rows) as Row[] };
    throw Object.assign(new Error(), answer);
  }

  streamQuery(): never {
    throw new TypeError('Rows cannot be streamed from another thread.');
  }

  override async destroy(): Promise<void> {
    await (await this.#pool)?.close();
  }
}

/** For single statements that change no row. Its threads start when they are first needed. */
export function connectAside(path: string, assertInPlace: () => void): Db {
  const dialect: Dialect = {
    createDriver: () => new AsideDriver(path, assertInPlace),
    createAdapter: () => new SqliteAdapter(),
    createQueryCompiler: () => new SqliteQueryCompiler(),
    createIntrospector: (db) => new SqliteIntrospector(db),
  };
  return new Kysely({ dialect, plugins: [replaceNul] });
}
