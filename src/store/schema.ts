import { type Kysely, type Migration, sql } from 'kysely';

export type Dialect = 'sqlite' | 'postgres';

async function createTable(db: Kysely<unknown>, name: string, columns: string[], key: string[]): Promise<void> {
  let table = db.schema.createTable(name);
  for (const column of columns) table = table.addColumn(column, 'text');
  await table.addPrimaryKeyConstraint(`${name}_key`, key as never[]).execute();
}

/** A B-tree key in PostgreSQL holds about 2,700 bytes. A hash index has no limit, and still compares whole values. */
const KEYS_OF_ANY_LENGTH = [
  ...Object.entries({
    feedback: 'card, client, service, outcome, outcome_at, suggestions, reason, comment',
    overrides: 'fingerprint, user_id',
    used_tokens: 'issuer, jti',
  }).map(
    ([table, key]) => `alter table ${table} drop constraint ${table}_key, replica identity full,
      add constraint ${table}_key exclude using hash ((array[${key}]) with =)`,
  ),
  'create index overrides_by_fingerprint on overrides (fingerprint)',
];

const worklistTables = (dialect: Dialect): string[] => [
  `create table encounters (
    id text primary key, client text not null, patient_id text not null, encounter_id text not null,
    encounter_at text not null, codes text, digest text not null)`,
  `create index encounters_by_patient on encounters ${dialect === 'postgres' ? 'using hash' : ''} (patient_id)`,
  `create table findings (
    id text primary key, encounter text not null references encounters, key text not null, client text not null,
    encounter_at text not null, setting text not null, kind text not null, rule text not null, code text not null,
    priority double precision not null, state text not null, closure text, decision text, version integer not null,
    created_at text not null, updated_at text not null, digest text not null)`,
  'create index findings_by_encounter on findings (encounter)',
  'create table finding_details (id text primary key references findings, details text not null)',
  `create table finding_history (
    finding text not null references findings, version integer not null, at text not null, action text not null,
    kind text not null, rule text not null, stands integer not null, user_issuer text, user_subject text,
    user_name text, reason text, comment text, details text, primary key (finding, version))`,
  `create table comparisons (
    encounter text not null references encounters, code text not null, name text not null, stratum text not null,
    probability double precision not null, facts text not null, primary key (encounter, code))`,
  'create index comparisons_by_stratum on comparisons (code, stratum, encounter)',
  `create table access_log (
    id ${dialect === 'postgres' ? 'bigint generated always as identity' : 'integer'} primary key, at text not null,
    user_issuer text not null, user_subject text not null, user_name text, action text not null, client text,
    patient_id text, target text)`,
  `create index access_log_by_patient on access_log ${dialect === 'postgres' ? 'using hash' : ''} (patient_id)`,
  'create index access_log_by_user on access_log (user_subject)',
  `create table reviews (
    id text primary key, user_issuer text not null, created_by text not null, created_at text not null,
    closed_at text, title text not null, design text not null, population text not null)`,
  `create table review_cases (
    id text primary key, review text not null references reviews, position integer not null, client text not null,
    patient_id text not null, encounter_id text not null, code text not null, name text not null,
    stratum text not null, probability double precision not null, facts text not null, unique (review, position))`,
  `create table verdicts (
    review_case text not null references review_cases, user_subject text not null, at text not null,
    present integer not null, confidence text not null, primary key (review_case, user_subject))`,
];

const APP_TABLES = [
  `create table sessions (
    id text primary key, sealed text not null, version integer not null, expires_at text not null,
    leased_until text not null)`,
  'create table spent_states (state text primary key, expires_at text not null)',
  'create table server_keys (name text primary key, value text not null)',
  `create table card_counts (
    id text primary key, client text not null, service text not null, day text not null, task text not null,
    rule text not null, measure text not null, reason text not null, count integer not null)`,
  'alter table cards add column focus text',
];

const DRIFT_TABLES = [
  `create table drift_counts (
    id text primary key, client text not null, task text not null, version text not null, day text not null,
    measure text not null, bin text not null, count integer not null)`,
  'create index drift_counts_by_model on drift_counts (task, version)',
];

const RETENTION_INDEXES = [
  'create index if not exists cards_by_time on cards (created_at)',
  'create index if not exists feedback_by_time on feedback (outcome_at)',
  'create index if not exists encounters_by_time on encounters (encounter_at)',
  'create index if not exists access_log_by_time on access_log (at)',
];

/** The format's versions, in order. One that was released never changes: add the next. */
export const migrationsFor = (dialect: Dialect): Record<string, Migration> => ({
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
  '002-worklist': {
    async up(db: Kysely<unknown>) {
      const statements = [...worklistTables(dialect), ...(dialect === 'postgres' ? KEYS_OF_ANY_LENGTH : [])];
      for (const statement of statements) await sql.raw(statement).execute(db);
    },
  },
  '003-app': {
    async up(db: Kysely<unknown>) {
      // SQLite's key of `feedback` begins with the card already.
      const index = dialect === 'postgres' ? ['create index feedback_by_card on feedback (card)'] : [];
      for (const statement of [...APP_TABLES, ...index]) await sql.raw(statement).execute(db);
    },
  },
  '004-drift': {
    async up(db: Kysely<unknown>) {
      for (const statement of DRIFT_TABLES) await sql.raw(statement).execute(db);
    },
  },
  '005-retention': {
    async up(db: Kysely<unknown>) {
      for (const statement of RETENTION_INDEXES) await sql.raw(statement).execute(db);
    },
  },
});
