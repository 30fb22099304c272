// The blinded review, for those who run it. `review-cases.ts` is the reviewer's side.

import { randomUUID } from 'node:crypto';
import type { Population } from '../evaluation/review-design.js';
import { type JudgedCase, type ReviewStatistics, reviewStatistics, type Verdict } from '../evaluation/review-report.js';
import { ForechartError } from '../platform/errors.js';
import { groupBy } from '../platform/groups.js';
import { appendAccess, logRead } from './access-log.js';
import { type Database, type Db, slices } from './database.js';
import { drawSample, type ReviewDesign } from './review-sample.js';
import type { Tables } from './tables.js';
import { type User, visibleTo } from './user.js';

const CASES_PER_INSERT = 100;

/** Tells nothing of any case, nor of how the sample is made up. */
export interface ReviewSummary {
  readonly id: string;
  readonly title: string;
  readonly createdAt: string;
  readonly closedAt?: string;
  readonly cases: number;
  /** The cases that have a verdict from anyone. */
  readonly judged: number;
}

export interface UnblindedCase extends JudgedCase {
  readonly id: string;
  readonly client: string;
  readonly patientId: string;
  readonly encounterId: string;
  readonly probability: number;
  readonly verdicts: readonly (Verdict & { readonly reviewer: string })[];
}

export interface ReviewReport extends ReviewStatistics {
  readonly design: ReviewDesign;
  readonly populations: readonly Population[];
  readonly cases: readonly UnblindedCase[];
}

export async function reviewRow(db: Db, { issuer }: User, id: string): Promise<Tables['reviews']> {
  const review = await db
    .selectFrom('reviews')
    .selectAll()
    .where((eb) => eb.and({ id, user_issuer: issuer }))
    .executeTakeFirst();
  if (!review) throw new ForechartError('not-found', 'No such review.');
  return review;
}

export function verdictOf({ present, confidence }: Pick<Tables['verdicts'], 'present' | 'confidence'>): Verdict {
  return { present: present === 1, confidence };
}

export class Reviews {
  constructor(private readonly database: Database) {}

  async draw(user: User, title: string, design: ReviewDesign, now: number): Promise<ReviewSummary> {
    const { populations, cases } = await drawSample(this.database.scans, user, design);
    const [id, createdAt] = [randomUUID(), new Date(now).toISOString()];
    await this.database.write({ durable: true }, async (db) => {
      const origin = { user_issuer: user.issuer, created_by: user.subject, created_at: createdAt };
      const method = { design: JSON.stringify(design), population: JSON.stringify(populations) };
      await db
        .insertInto('reviews')
        .values({ id, title, ...origin, ...method })
        .execute();
      for (const some of slices(cases, CASES_PER_INSERT)) {
        await db
          .insertInto('review_cases')
          .values(some.map((row) => ({ ...row, review: id })))
          .execute();
      }
      await appendAccess(db, { user, action: 'review-draw', now, target: id });
    });
    return { id, title, createdAt, cases: cases.length, judged: 0 };
  }

  /** The reviews of the user's issuer, newest first, or the one with this id. */
  async list(user: User, id?: string): Promise<ReviewSummary[]> {
    const rows = await this.database.db
      .selectFrom('reviews')
      .innerJoin('review_cases', 'review_cases.review', 'reviews.id')
      .leftJoin('verdicts', 'verdicts.review_case', 'review_cases.id')
      .select(['reviews.id', 'title', 'created_at', 'closed_at'])
      .select(({ fn }) => [
        fn.count('review_cases.id').distinct().as('cases'),
        fn.count('review_case').distinct().as('judged'),
      ])
      .where((eb) => eb.and({ user_issuer: user.issuer, 'reviews.id': id }))
      .groupBy('reviews.id')
      .orderBy('created_at', 'desc')
      .orderBy('reviews.id')
      .execute();
    return rows.map((row) => ({
      ...{ id: row.id, title: row.title, createdAt: row.created_at, closedAt: row.closed_at ?? undefined },
      ...{ cases: Number(row.cases), judged: Number(row.judged) },
    }));
  }

  /** Ends the collection of verdicts for good. */
  async close(user: User, id: string, now: number): Promise<ReviewSummary> {
    await this.database.write({ locks: [id], durable: true }, async (db) => {
      if ((await reviewRow(db, user, id)).closed_at !== null) return;
      await db
        .updateTable('reviews')
        .set({ closed_at: new Date(now).toISOString() })
        .where('id', '=', id)
        .execute();
      await appendAccess(db, { user, action: 'review-close', now, target: id });
    });
    return (await this.list(user, id))[0]!;
  }

  async report(user: User, id: string, now: number): Promise<ReviewReport> {
    const { db } = this.database;
    const review = await reviewRow(db, user, id);
    if (review.closed_at === null) {
      // Even totals would: the one that moves after a verdict gives away that case's stratum.
      throw new ForechartError(
        'conflict',
        'The review is still open, and its report would unblind it. Close it first.',
      );
    }
    const ofReview = db.selectFrom('review_cases').where('review', '=', id).where(visibleTo(user, 'client'));
    const rows = await ofReview
      .select(['id', 'client', 'patient_id', 'encounter_id', 'code', 'stratum', 'probability'])
      .orderBy('position')
      .execute();
    const given = await ofReview
      .innerJoin('verdicts', 'verdicts.review_case', 'review_cases.id')
      .selectAll('verdicts')
      .orderBy('user_subject')
      .execute();
    await logRead(this.database, { user, action: 'review-report', now, patients: rows, target: id });

    const verdicts = groupBy(given, ({ review_case }) => review_case);
    const cases = rows.map(({ patient_id: patientId, encounter_id: encounterId, ...row }) => ({
      ...{ ...row, patientId, encounterId },
      verdicts: (verdicts.get(row.id) ?? []).map((verdict) => ({
        reviewer: verdict.user_subject,
        ...verdictOf(verdict),
      })),
    }));
    const populations = JSON.parse(review.population) as Population[];
    const design = JSON.parse(review.design) as ReviewDesign;
    return { design, populations, ...reviewStatistics(populations, cases), cases };
  }
}
