// Keeps `card_counts`, the daily sums of `cards` and `feedback`, so that no report has to read every card.

import { counterOf } from './daily-counts.js';
import type { Database, Db } from './database.js';
import type { Tables } from './tables.js';

const CARDS_PER_READ = 5000;
const addCounts = counterOf('card_counts');

const COLUMNS = ['uuid', 'created_at', 'client', 'service', 'delivery', 'findings'] as const;
type Card = Pick<Tables['cards'], (typeof COLUMNS)[number]>;
type Verdict = Pick<Tables['feedback'], 'outcome' | 'reason'>;
type Count = Omit<Tables['card_counts'], 'id'>;

/** A card counts once for its service, once for each task that it names, and once for each rule that it showed. */
function subjectsOf({ findings }: Card): { task: string; rule: string }[] {
  const whole = { task: '', rule: '' };
  if (!findings.includes('"task":')) return [whole];
  const named = new Map((JSON.parse(findings) as { task?: string; rules?: string[] }[]).map((one) => [one.task, one]));
  const own = [...named.values()].flatMap(({ task, rules = [] }) =>
    task === undefined ? [] : ['', ...rules].map((rule) => ({ task, rule })),
  );
  return [whole, ...own];
}

class Changes {
  readonly #counts = new Map<string, Count>();

  add(card: Card, measure: Count['measure'], reason: string, step: number): void {
    const { client, service } = card;
    const day = card.created_at.slice(0, 10);
    for (const { task, rule } of subjectsOf(card)) {
      const key = JSON.stringify([client, service, day, task, rule, measure, reason]);
      const known = this.#counts.get(key);
      if (known) known.count += step;
      else this.#counts.set(key, { client, service, day, task, rule, measure, reason, count: step });
    }
  }

  addVerdict(card: Card, verdict: Verdict | undefined, step: number): void {
    if (verdict && card.delivery === 'shown') this.add(card, verdict.outcome, verdict.reason, step);
  }

  write(db: Db): Promise<unknown> {
    return addCounts(db, this.#counts);
  }
}

/** The last thing that each card's own client said of it. Without `uuids`, of every card. */
async function lastVerdicts(db: Db, uuids?: readonly string[]): Promise<Map<string, Verdict>> {
  const rows = await db
    .selectFrom('feedback')
    .innerJoin('cards', (join) =>
      join
        .onRef('cards.uuid', '=', 'feedback.card')
        .onRef('cards.client', '=', 'feedback.client')
        .onRef('cards.service', '=', 'feedback.service'),
    )
    .select(['card', 'outcome', 'reason'])
    .$if(uuids !== undefined, (select) => select.where('card', 'in', uuids!))
    .orderBy('outcome_at')
    .orderBy('outcome')
    .orderBy('reason')
    .execute();
  return new Map(rows.map((row) => [row.card, row]));
}

/** As part of the transaction that stores the cards. */
export async function countCards(db: Db, cards: readonly Card[]): Promise<void> {
  const changes = new Changes();
  for (const card of cards) changes.add(card, card.delivery, '', 1);
  await changes.write(db);
}

/** Runs `store`, which adds feedback on these cards, and moves each card to the count of its last verdict. */
export async function countingFeedback(db: Db, uuids: readonly string[], store: () => Promise<void>): Promise<void> {
  if (uuids.length === 0) return store();
  const before = await lastVerdicts(db, uuids);
  await store();
  const after = await lastVerdicts(db, uuids);
  const changes = new Changes();
  for (const card of await db.selectFrom('cards').select(COLUMNS).where('uuid', 'in', uuids).execute()) {
    changes.addVerdict(card, before.get(card.uuid), -1);
    changes.addVerdict(card, after.get(card.uuid), 1);
  }
  await changes.write(db);
}

/** Counts every card if none is counted, as after the migration that added the table. */
export async function fillCounts(database: Database): Promise<void> {
  const has = async (db: Db, table: 'cards' | 'card_counts'): Promise<boolean> =>
    (await db.selectFrom(table).select('client').limit(1).executeTakeFirst()) !== undefined;
  const isDue = async (db: Db): Promise<boolean> => (await has(db, 'cards')) && !(await has(db, 'card_counts'));
  if (!(await isDue(database.db))) return;

  await database.write({ locks: ['card counts'] }, async (db) => {
    if (!(await isDue(db))) return;
    const [changes, verdicts] = [new Changes(), await lastVerdicts(db)];
    for (let after: string | undefined = ''; after !== undefined;) {
      const cards: Card[] = await db
        .selectFrom('cards')
        .select(COLUMNS)
        .where('uuid', '>', after)
        .orderBy('uuid')
        .limit(CARDS_PER_READ)
        .execute();
      for (const card of cards) {
        changes.add(card, card.delivery, '', 1);
        changes.addVerdict(card, verdicts.get(card.uuid), 1);
      }
      after = cards.at(-1)?.uuid;
    }
    await changes.write(db);
  });
}
