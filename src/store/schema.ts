import type { Kysely, Migration } from 'kysely';

/** Times are ISO 8601 instants in UTC. `client` is the JWT's issuer and tenant, or empty without authentication. */
export interface Tables {
  cards: {
    uuid: string;
    created_at: string;
    client: string;
    service: string;
    hook_instance: string;
    patient_id: string;
    encounter_id: string | null;
    user_id: string;
    model_version: string;
    /** `silent` and `suppressed` cards were made and not sent. */
    delivery: 'shown' | 'silent' | 'suppressed';
    /** Equal for cards that say the same to the same client about the same patient. */
    fingerprint: string;
    /** JSON: each code with its probability. */
    findings: string;
    /** JSON: each suggestion's uuid, with its label. */
    suggestions: string;
  };
  feedback: {
    card: string;
    client: string;
    service: string;
    outcome: 'accepted' | 'overridden';
    outcome_at: string;
    /** JSON: the uuids of the accepted suggestions. */
    suggestions: string;
    reason: string;
    comment: string;
  };
  /** The cards that stay away, by fingerprint. An empty `user_id` stands for everyone. */
  overrides: { fingerprint: string; user_id: string };
  used_tokens: { issuer: string; jti: string; expires_at: string };
}

async function createTable(db: Kysely<unknown>, name: string, columns: string[], key: string[]): Promise<void> {
  let table = db.schema.createTable(name);
  for (const column of columns) table = table.addColumn(column, 'text');
  await table.addPrimaryKeyConstraint(`${name}_key`, key as never[]).execute();
}

/** The format's versions, in order. One that was released never changes: add the next. */
export const MIGRATIONS: Readonly<Record<string, Migration>> = {
  '001-cards-and-feedback': {
    async up(db: Kysely<unknown>) {
      const card = ['uuid', 'created_at', 'client', 'service', 'hook_instance', 'patient_id', 'encounter_id'];
      const content = ['user_id', 'model_version', 'delivery', 'fingerprint', 'findings', 'suggestions'];
      await createTable(db, 'cards', [...card, ...content], ['uuid']);
      // The whole row is the key, so that a report sent twice is kept once and no other is lost.
      const feedback = ['card', 'client', 'service', 'outcome', 'outcome_at', 'suggestions', 'reason', 'comment'];
      await createTable(db, 'feedback', feedback, feedback);
      await createTable(db, 'overrides', ['fingerprint', 'user_id'], ['fingerprint', 'user_id']);
      await createTable(db, 'used_tokens', ['issuer', 'jti', 'expires_at'], ['issuer', 'jti']);
    },
  },
};
