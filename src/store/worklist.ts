import type { AuditRecord } from './audit-record.js';
import type { Database } from './database.js';
import { type Changes, recordAudits } from './record-audit.js';

/** The findings of code audits, and what coders made of them. */
export class Worklist {
  constructor(private readonly database: Database) {}

  /** Stores one audit of an encounter for a client, which is a `Caller`'s id. */
  record(client: string, record: AuditRecord, now: number): Promise<Changes> {
    return this.recordAll(client, [record], now);
  }

  recordAll(client: string, records: readonly AuditRecord[], now: number): Promise<Changes> {
    return recordAudits(this.database, client, records, now);
  }
}
