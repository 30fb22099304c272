import { type Database, type Db, slices } from './database.js';
import { type Period, within } from './period.js';
import { signedBy, type Signer, signerOf, type User, visibleTo } from './user.js';

const ROWS_PER_INSERT = 500;

export const ACCESS_ACTIONS = [
  ...(['list', 'read', 'export', 'accept', 'reject', 'query', 'reopen', 'access-log'] as const),
  ...(['review-draw', 'review-read', 'review-verdict', 'review-close', 'review-report'] as const),
  ...(['view-chart', 'view-history', 'view-source'] as const),
];
export type AccessAction = (typeof ACCESS_ACTIONS)[number];

export interface Access {
  readonly user: User;
  readonly action: AccessAction;
  readonly now: number;
  /** Whose data it was. Left out for an action that concerns no one patient. */
  readonly patients?: readonly { readonly client: string; readonly patient_id: string }[];
  /** The id of a finding or a review, or a resource's reference. */
  readonly target?: string;
}

export interface AccessQuery extends Period {
  readonly patient?: string;
  readonly user?: string;
  readonly action?: AccessAction;
  /** Only entries with a smaller id. */
  readonly before?: number;
  readonly limit: number;
}

export interface AccessEntry {
  readonly id: number;
  readonly at: string;
  readonly user: Signer;
  readonly action: string;
  readonly client?: string;
  readonly patientId?: string;
  readonly target?: string;
}

/** Adds a row for each patient, as part of the transaction that `db` is in. */
export async function appendAccess(db: Db, { user, action, now, patients, target }: Access): Promise<void> {
  const shared = { ...signedBy(user), at: new Date(now).toISOString(), action, target: target ?? null };
  const each = (patients ?? [{ client: null, patient_id: null }]).map(
    ({ client, patient_id }) => [`${client}\n${patient_id}`, { ...shared, client, patient_id }] as const,
  );
  for (const rows of slices([...new Map(each).values()], ROWS_PER_INSERT)) {
    await db.insertInto('access_log').values(rows).execute();
  }
}

/** Puts a read on the disk. The data is handed over only after this. */
export function logRead(database: Database, access: Access): Promise<void> {
  return database.write({ durable: true }, (db) => appendAccess(db, access));
}

/** Who saw or decided what. */
export class AccessLog {
  constructor(private readonly database: Database) {}

  record(access: Access): Promise<void> {
    return logRead(this.database, access);
  }

  /** Newest first: all access to the data that the user may see, and what their issuer's users did besides. */
  async list(user: User, query: AccessQuery, now: number): Promise<AccessEntry[]> {
    const rows = await this.database.scans
      .selectFrom('access_log')
      .selectAll()
      .where((eb) => eb.or([visibleTo(user, 'client'), eb('client', 'is', null).and('user_issuer', '=', user.issuer)]))
      .where((eb) => eb.and({ patient_id: query.patient, user_subject: query.user, action: query.action }))
      .where(within(query, 'at'))
      .$if(query.before !== undefined, (select) => select.where('id', '<', query.before!))
      .orderBy('id', 'desc')
      .limit(query.limit)
      .execute();
    await logRead(this.database, { user, action: 'access-log', now });
    return rows.map((row) => ({
      id: Number(row.id),
      at: row.at,
      user: signerOf(row),
      action: row.action,
      client: row.client ?? undefined,
      patientId: row.patient_id ?? undefined,
      target: row.target ?? undefined,
    }));
  }
}
