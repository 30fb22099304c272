// The blinded review, as a reviewer meets it.

import type { Verdict } from '../evaluation/review-report.js';
import { ForechartError } from '../platform/errors.js';
import { type AccessAction, appendAccess, logRead } from './access-log.js';
import type { Evidence } from './audit-record.js';
import type { Database, Db, Page } from './database.js';
import { reviewRow, verdictOf } from './reviews.js';
import type { Tables } from './tables.js';
import { type User, visibleTo } from './user.js';

const BLIND_ACTIONS: readonly AccessAction[] = ['review-read', 'review-verdict'];

export interface BlindCase {
  readonly id: string;
  /** The name of the condition to judge. */
  readonly condition: string;
  readonly facts: readonly Evidence[];
  /** This reviewer's own. */
  readonly verdict?: Verdict;
}

/** A record's id would lead to the chart, and so to its codes. */
function withoutSources(facts: readonly Evidence[]): Evidence[] {
  return facts.map((fact) => ({ ...fact, entries: fact.entries.map(({ text }) => ({ text })) }));
}

/** Roles change from one token to the next, so the access log decides whether someone is still blind. */
async function reviewIfBlind(db: Db, user: User, id: string): Promise<Tables['reviews']> {
  const review = await reviewRow(db, user, id);
  if (review.created_by === user.subject) {
    throw new ForechartError('forbidden', 'Whoever drew a review cannot be one of its reviewers.');
  }
  const seen = await db
    .selectFrom('access_log')
    .select('id')
    .where((eb) => eb.and({ user_issuer: user.issuer, user_subject: user.subject }))
    .where('action', 'not in', BLIND_ACTIONS)
    .where((eb) => {
      const sampled = eb.selectFrom('review_cases').select(['client', 'patient_id']).where('review', '=', id);
      return eb(eb.refTuple('client', 'patient_id'), 'in', sampled.$asTuple('client', 'patient_id'));
    })
    .limit(1)
    .executeTakeFirst();
  if (seen) {
    throw new ForechartError(
      'forbidden',
      "You have seen the audit of one of this review's patients, and so are not blind.",
    );
  }
  return review;
}

export class ReviewCases {
  constructor(private readonly database: Database) {}

  /** In the shuffled order, which is the same for every reviewer. */
  async list(user: User, review: string, { limit, offset }: Page, now: number): Promise<BlindCase[]> {
    await reviewIfBlind(this.database.db, user, review);
    const rows = await this.database.db
      .selectFrom('review_cases')
      .leftJoin('verdicts', (join) => join.onRef('review_case', '=', 'id').on('user_subject', '=', user.subject))
      .select(['id', 'client', 'patient_id', 'name', 'facts', 'present', 'confidence'])
      .where('review', '=', review)
      .where(visibleTo(user, 'client'))
      .orderBy('position')
      .limit(limit)
      .offset(offset)
      .execute();
    await logRead(this.database, { user, action: 'review-read', now, patients: rows, target: review });
    return rows.map(({ id, name, facts, present, confidence }) => ({
      id,
      condition: name,
      facts: withoutSources(JSON.parse(facts) as Evidence[]),
      verdict: present === null || confidence === null ? undefined : verdictOf({ present, confidence }),
    }));
  }

  /** Resolves once the verdict is on the disk. It replaces this reviewer's earlier one. */
  judge(user: User, review: string, id: string, { present, confidence }: Verdict, now: number): Promise<void> {
    return this.database.write({ locks: [review], durable: true }, async (db) => {
      const { closed_at } = await reviewIfBlind(db, user, review);
      if (closed_at !== null) throw new ForechartError('conflict', 'The review is closed.');
      const patient = await db
        .selectFrom('review_cases')
        .select(['client', 'patient_id'])
        .where((eb) => eb.and({ id, review }))
        .where(visibleTo(user, 'client'))
        .executeTakeFirst();
      if (!patient) throw new ForechartError('not-found', 'No such case.');
      const verdict = { at: new Date(now).toISOString(), present: Number(present), confidence };
      await db
        .insertInto('verdicts')
        .values({ review_case: id, user_subject: user.subject, ...verdict })
        .onConflict((conflict) => conflict.columns(['review_case', 'user_subject']).doUpdateSet(verdict))
        .execute();
      await appendAccess(db, { user, action: 'review-verdict', now, patients: [patient], target: review });
    });
  }
}
