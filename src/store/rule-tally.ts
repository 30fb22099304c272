import type { Db } from './database.js';

/** Cards, not reports: each is counted once, by the last thing that was said of it. */
export interface RuleTally {
  shown: number;
  accepted: number;
  overridden: number;
  /** How often each reason for an override was given. */
  readonly reasons: Map<string, number>;
}

const PAGE = 5000;

export async function tallyRules(db: Db, task: string): Promise<Map<string, RuleTally>> {
  const tallies = new Map<string, RuleTally>();
  const verdicts = await db
    .selectFrom('feedback')
    .innerJoin('cards', (join) =>
      join
        .onRef('cards.uuid', '=', 'feedback.card')
        .onRef('cards.client', '=', 'feedback.client')
        .onRef('cards.service', '=', 'feedback.service'),
    )
    .select(['card', 'outcome', 'reason'])
    .where('findings', 'like', '%"rules":%')
    .orderBy('outcome_at')
    .execute();
  const lastVerdicts = new Map(verdicts.map((verdict) => [verdict.card, verdict]));

  for (let after: string | undefined = ''; after !== undefined;) {
    const cards: { uuid: string; findings: string }[] = await db
      .selectFrom('cards')
      .select(['uuid', 'findings'])
      .where('delivery', '=', 'shown')
      .where('findings', 'like', '%"rules":%')
      .where('uuid', '>', after)
      .orderBy('uuid')
      .limit(PAGE)
      .execute();
    for (const { uuid, findings } of cards) {
      const verdict = lastVerdicts.get(uuid);
      const own = (JSON.parse(findings) as { task?: string; rules?: string[] }[]).filter((one) => one.task === task);
      for (const rule of own.flatMap(({ rules = [] }) => rules)) {
        if (!tallies.has(rule)) tallies.set(rule, { shown: 0, accepted: 0, overridden: 0, reasons: new Map() });
        const tally = tallies.get(rule)!;
        tally.shown++;
        if (verdict) tally[verdict.outcome]++;
        if (verdict?.reason) tally.reasons.set(verdict.reason, (tally.reasons.get(verdict.reason) ?? 0) + 1);
      }
    }
    after = cards.at(-1)?.uuid;
  }
  return tallies;
}
