import { join } from 'node:path';
import Database from 'libsql';
import { scratchDir } from '../server/harness.js';
import type { NewDatabase } from './site.js';

export const newSqlite: NewDatabase = async () => {
  const dataDir = scratchDir();
  return {
    dataDir,
    async query(sql) {
      const file = new Database(join(dataDir, 'forechart.db'));
      const rows = sql.startsWith('select') ? file.prepare(sql).all() : (file.exec(sql), []);
      file.close();
      return rows;
    },
  };
};
