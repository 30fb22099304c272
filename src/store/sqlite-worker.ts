// The thread behind `connectAside`.

import Libsql from 'libsql';
import { Piscina } from 'piscina';
import { once } from '../platform/memo.js';
import { reusingStatements } from './sqlite-statements.js';

export interface Question {
  readonly sql: string;
  readonly parameters: readonly unknown[];
}

/** The rows are JSON, which crosses threads faster than objects do. */
export type Answer = { readonly rows: string } | Pick<NodeJS.ErrnoException, 'name' | 'code' | 'message'>;

const database = once(() => {
  const file = new Libsql(Piscina.workerData as string);
  file.exec('PRAGMA busy_timeout = 5000; PRAGMA fullfsync = ON');
  return reusingStatements(file);
});

export default function ask({ sql, parameters }: Question): Answer {
  try {
    return { rows: JSON.stringify(database().prepare(sql).all(parameters)) };
  } catch (error) {
    const { name, code, message } = error as NodeJS.ErrnoException;
    return { name, code, message };
  }
}
