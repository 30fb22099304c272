import { ForechartError } from '../platform/errors.js';
import { appendAccess } from './access-log.js';
import type { Database } from './database.js';
import { type FindingRow, findingRow, type FindingWithHistory, withHistory } from './read-findings.js';
import { signedBy, type User } from './user.js';

export const DECISION_OF = { accept: 'accepted', reject: 'rejected', query: 'queried', reopen: null } as const;

export interface DecisionRequest {
  readonly action: keyof typeof DECISION_OF;
  /** The version that the coder saw. */
  readonly version: number;
  readonly reason?: string;
  readonly comment?: string;
}

function conflictOf({ version, state, closure }: FindingRow, request: DecisionRequest): string | undefined {
  if (version !== request.version) {
    return `The finding has changed since version ${request.version}: it is now ${state}, at version ${version}. Read it again.`;
  }
  if (closure !== null) return `An audit closed the finding as ${closure}, and only an audit can reopen it.`;
  if (state === 'open' && request.action === 'reopen') return 'The finding is open already.';
  return undefined;
}

/** Resolves once the decision, its history and its line of the access log are on the disk. */
export async function decide(
  database: Database,
  user: User,
  id: string,
  request: DecisionRequest,
  now: number,
): Promise<FindingWithHistory> {
  const { encounter } = await findingRow(database.db, user, id);
  // An audit of the encounter takes the same lock.
  return database.write({ locks: [encounter], durable: true }, async (db) => {
    const row = await findingRow(db, user, id);
    const conflict = conflictOf(row, request);
    if (conflict) throw new ForechartError('conflict', conflict);

    const { action, reason, comment } = request;
    const { kind, rule, details } = row;
    const [decision, version, at] = [DECISION_OF[action], row.version + 1, new Date(now).toISOString()];
    const change = { decision, state: decision ?? 'open', version, updated_at: at } as const;
    await db.updateTable('findings').set(change).where('id', '=', id).execute();
    await db
      .updateTable('finding_history')
      .set({ stands: 0 })
      .where('finding', '=', id)
      .where('kind', '=', kind)
      .execute();
    await db
      .insertInto('finding_history')
      .values({
        ...{ finding: id, version, at, action: decision ?? 'reopened', stands: decision ? 1 : 0 },
        ...{ kind, rule, details, reason, comment, ...signedBy(user) },
      })
      .execute();
    await appendAccess(db, { user, action, now, patients: [row], target: id });
    return withHistory(db, { ...row, ...change });
  });
}
