-- A dump of a database that the last code with only migration 001 wrote. Never edit it.
BEGIN TRANSACTION;
CREATE TABLE "cards" ("uuid" text, "created_at" text, "client" text, "service" text, "hook_instance" text, "patient_id" text, "encounter_id" text, "user_id" text, "model_version" text, "delivery" text, "fingerprint" text, "findings" text, "suggestions" text, constraint "cards_key" primary key ("uuid"));
INSERT INTO "cards" VALUES('card-1','2026-06-15T12:00:00.000Z','','code-audit','hook-1','p','stay','Practitioner/doc','1','shown','print-1','[{"code":"N17","probability":0.9}]','[]');
CREATE TABLE "feedback" ("card" text, "client" text, "service" text, "outcome" text, "outcome_at" text, "suggestions" text, "reason" text, "comment" text, constraint "feedback_key" primary key ("card", "client", "service", "outcome", "outcome_at", "suggestions", "reason", "comment"));
INSERT INTO "feedback" VALUES('card-1','','code-audit','overridden','2026-06-15T12:05:00.000Z','[]','not-relevant','Déjà vu');
CREATE TABLE "kysely_migration" ("name" varchar(255) not null primary key, "timestamp" varchar(255) not null);
INSERT INTO "kysely_migration" VALUES('001-cards-and-feedback','2026-06-15T11:00:00.000Z');
CREATE TABLE "kysely_migration_lock" ("id" varchar(255) not null primary key, "is_locked" integer default 0 not null);
INSERT INTO "kysely_migration_lock" VALUES('migration_lock',0);
CREATE TABLE "overrides" ("fingerprint" text, "user_id" text, constraint "overrides_key" primary key ("fingerprint", "user_id"));
INSERT INTO "overrides" VALUES('print-1','');
CREATE TABLE "used_tokens" ("issuer" text, "jti" text, "expires_at" text, constraint "used_tokens_key" primary key ("issuer", "jti"));
INSERT INTO "used_tokens" VALUES('ehr','jti-1','2026-06-15T13:00:00.000Z');
COMMIT;
