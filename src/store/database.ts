import {
  type Kysely,
  type KyselyPlugin,
  Migrator,
  type MigratorProps,
  OperationNodeTransformer,
  type PrimitiveValueListNode,
  type ValueNode,
} from 'kysely';
import { type Dialect, migrationsFor } from './schema.js';
import type { Tables } from './tables.js';

export type Db = Kysely<Tables>;

export interface WriteOptions {
  /** Transactions that name the same lock run one after the other, in whichever process. */
  readonly locks?: readonly string[];
  /** Whether the commit must be on the disk before it returns. */
  readonly durable?: boolean;
}

export interface Page {
  readonly limit: number;
  readonly offset: number;
}

/** All that differs between SQLite and PostgreSQL. */
export interface Database {
  readonly db: Db;
  /** For reads that go through many rows, which must not hold up the hooks. It sees what has been committed. */
  readonly scans: Db;
  /** Runs `work` in one transaction. It must use the connection that it is given: SQLite has no other. */
  write<T>(options: WriteOptions, work: (db: Db) => Promise<T>): Promise<T>;
  close(): Promise<void>;
}

export const withoutNul = (value: unknown): unknown =>
  typeof value === 'string' && value.includes('\0') ? value.replaceAll('\0', '\uFFFD') : value;

class NulReplacer extends OperationNodeTransformer {
  protected override transformValue(node: ValueNode): ValueNode {
    return { ...node, value: withoutNul(node.value) };
  }

  protected override transformPrimitiveValueList(node: PrimitiveValueListNode): PrimitiveValueListNode {
    return { ...node, values: node.values.map(withoutNul) };
  }
}

/** PostgreSQL refuses text with a NUL in it, and libsql reads such text only up to the NUL. */
export const replaceNul: KyselyPlugin = {
  transformQuery: ({ node }) => new NulReplacer().transformNode(node),
  transformResult: ({ result }) => Promise.resolve(result),
};

/** Brings a database to the current format. */
export async function migrate(dialect: Dialect, props: Omit<MigratorProps, 'provider'>): Promise<void> {
  const provider = { getMigrations: () => Promise.resolve(migrationsFor(dialect)) };
  const { error } = await new Migrator({ ...props, provider }).migrateToLatest();
  if (!error) return;
  throw (error as Error).message.includes('is missing') ? new Error('a newer Forechart wrote it') : (error as Error);
}

/** Slices that are small enough for one statement or one transaction. */
export function* slices<T>(items: readonly T[], size: number): Generator<T[]> {
  for (let start = 0; start < items.length; start += size) yield items.slice(start, start + size);
}
