import { type Expression, sql, type SqlBool } from 'kysely';

/** One EHR client's data, or only that of some of its tenants. */
export interface ClientScope {
  readonly issuer: string;
  readonly tenants?: readonly string[];
}

/** A person who has signed in. */
export interface User {
  readonly issuer: string;
  readonly subject: string;
  readonly name?: string;
  /** Whose data they may see. */
  readonly clients: readonly ClientScope[];
}

/** The name under which a client's data is stored. The issuer is empty on a server with no clients. */
export function clientId(issuer: string, tenant?: string): string {
  return tenant === undefined ? issuer : `${issuer} ${tenant}`;
}

/** Whether data that is stored under this name is within the scope. */
export function covers({ issuer, tenants }: ClientScope, client: string): boolean {
  if (tenants) return tenants.some((tenant) => client === clientId(issuer, tenant));
  return client === issuer || client.startsWith(clientId(issuer, ''));
}

/** Whether the client in `column` is one whose data the user may see. */
export function visibleTo({ clients }: User, column: string): Expression<SqlBool> {
  const client = sql.ref(column);
  const tests = clients.flatMap(({ issuer, tenants }) => {
    if (tenants) return tenants.map((tenant) => sql`${client} = ${clientId(issuer, tenant)}`);
    const prefix = clientId(issuer, '');
    return sql`${client} = ${issuer} or substr(${client}, 1, ${sql.lit([...prefix].length)}) = ${prefix}`;
  });
  return sql<SqlBool>`(${sql.join([sql`1 = 0`, ...tests], sql` or `)})`;
}

/** The columns that say who did something. */
export function signedBy({ issuer, subject, name }: User): {
  user_issuer: string;
  user_subject: string;
  user_name: string | null;
} {
  return { user_issuer: issuer, user_subject: subject, user_name: name ?? null };
}

/** Those columns, as an answer shows them. */
export interface Signer {
  readonly issuer: string;
  readonly subject: string;
  readonly name?: string;
}

export function signerOf(row: { user_issuer: string; user_subject: string; user_name: string | null }): Signer {
  return { issuer: row.user_issuer, subject: row.user_subject, name: row.user_name ?? undefined };
}
