// The thread behind `connectAside`.

import Libsql from 'libsql';
import { Piscina } from 'piscina';

export interface Question {
  readonly sql: string;
  readonly parameters: readonly unknown[];
}

/** The rows are JSON, which crosses threads faster than objects do. */
export type Answer = { readonly rows: string } | Pick<NodeJS.ErrnoException, 'name' | 'code' | 'message'>;

let file: Libsql.Database | undefined;

export default function ask({ sql, parameters }: Question): Answer {
  try {
    if (!file) {
      file = new Libsql(Piscina.workerData as string);
      file.exec('PRAGMA busy_timeout = 5000; PRAGMA fullfsync = ON');
    }
    return { rows: JSON.stringify(file.prepare(sql).all(parameters)) };
  } catch (error) {
    const { name, code, message } = error as NodeJS.ErrnoException;
    return { name, code, message };
  }
}
