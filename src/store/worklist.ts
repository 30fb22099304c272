import { formatCount } from '../platform/counts.js';
import { ForechartError } from '../platform/errors.js';
import { type Acceptance, acceptanceBy } from './acceptance.js';
import { logRead } from './access-log.js';
import type { AuditRecord } from './audit-record.js';
import { type Database, type Page, slices } from './database.js';
import { decide, type DecisionRequest } from './decide.js';
import { type FindingFilter, type FindingQuery, matching, sortedIds } from './finding-filter.js';
import {
  findingOf,
  findingRow,
  findingRows,
  type FindingWithHistory,
  rejectionReasons,
  type StoredFinding,
  withHistory,
} from './read-findings.js';
import { type Changes, recordAudits } from './record-audit.js';
import type { User } from './user.js';

const MAX_EXPORT = 500_000;
const FINDINGS_PER_READ = 250;

export type FindingSummary = Omit<StoredFinding, 'evidence' | 'query'>;

export interface ExportedFinding extends StoredFinding {
  /** Why it was rejected. */
  readonly reason?: string;
}

/** The findings of code audits, and what coders made of them. Each read of patient data is logged before it returns. */
export class Worklist {
  constructor(private readonly database: Database) {}

  /** Stores audits for a client, which is a `Caller`'s id. A hook's goes with its cards, through `Store.recordCall`. */
  recordAll(client: string, records: readonly AuditRecord[], now: number): Promise<Changes> {
    return recordAudits(this.database, client, records, now);
  }

  async list(
    user: User,
    query: FindingQuery & Page,
    now: number,
  ): Promise<{ total: number; findings: FindingSummary[] }> {
    const { db, scans } = this.database;
    const page = await sortedIds(scans, user, query).limit(query.limit).offset(query.offset).execute();
    const rows = await findingRows(
      db,
      user,
      page.map(({ id }) => id),
    );
    const total = await this.count(user, query);
    await logRead(this.database, { user, action: 'list', now, patients: rows });
    return { total, findings: rows.map((row) => ({ ...findingOf(row), evidence: undefined, query: undefined })) };
  }

  async read(user: User, id: string, now: number): Promise<FindingWithHistory> {
    const row = await findingRow(this.database.db, user, id);
    await logRead(this.database, { user, action: 'read', now, patients: [row], target: id });
    return withHistory(this.database.db, row);
  }

  decide(user: User, id: string, request: DecisionRequest, now: number): Promise<FindingWithHistory> {
    return decide(this.database, user, id, request, now);
  }

  /** Fixes which findings there are and their order, and then reads them a few at a time, holding no connection between. */
  async export(user: User, query: FindingQuery, now: number): Promise<AsyncIterable<ExportedFinding[]>> {
    if ((await this.count(user, query)) > MAX_EXPORT) {
      const limit = formatCount(MAX_EXPORT);
      throw new ForechartError('too-large', `An export holds ${limit} findings at most. Narrow it with from and to.`);
    }
    const ids = (await sortedIds(this.database.scans, user, query).execute()).map(({ id }) => id);
    return this.batches(user, ids, now);
  }

  async acceptance(user: User, filter: FindingFilter): Promise<{ byCode: Acceptance[]; byRule: Acceptance[] }> {
    const { scans } = this.database;
    return {
      byCode: await acceptanceBy(scans, 'code', user, filter),
      byRule: await acceptanceBy(scans, 'rule', user, filter),
    };
  }

  /** The codes that the user's findings are about. */
  async codes(user: User): Promise<string[]> {
    const all = this.database.scans.selectFrom('findings').select('code').distinct().orderBy('code');
    return (await all.where(matching(user, {})).execute()).map(({ code }) => code);
  }

  private async count(user: User, filter: FindingFilter): Promise<number> {
    const { total } = await this.database.scans
      .selectFrom('findings')
      .select(({ fn }) => fn.countAll().as('total'))
      .where(matching(user, filter))
      .executeTakeFirstOrThrow();
    return Number(total);
  }

  private async *batches(user: User, ids: readonly string[], now: number): AsyncGenerator<ExportedFinding[]> {
    for (const some of slices(ids, FINDINGS_PER_READ)) {
      const rows = await findingRows(this.database.db, user, some);
      const reasons = await rejectionReasons(this.database.db, rows);
      await logRead(this.database, { user, action: 'export', now, patients: rows });
      yield rows.map((row) => ({ ...findingOf(row), reason: reasons.get(row.id) ?? undefined }));
    }
  }
}
