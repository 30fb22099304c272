// Tells a database that is down, full or locked from a fault of ours.

const SQLITE = /^SQLITE_(?:FULL|IOERR|BUSY|LOCKED|READONLY|CANTOPEN|NOMEM)/;
/**
 * The connection, a login, a dropped database, a standby, resources, an operator, I/O.
 * https://www.postgresql.org/docs/current/errcodes-appendix.html
 */
const POSTGRES = /^(?:08...|28...|3D000|25006|25P03|53...|57...|58030)$/;
const NETWORK = /^(?:ECONNREFUSED|ECONNRESET|EPIPE|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH|ENOTFOUND|EAI_AGAIN)$/;
/** node-postgres and Kysely give these no code. */
const DRIVER =
  /^(?:Connection terminated|timeout exceeded when trying to connect|Client has encountered a connection error|driver has already been destroyed)/;

/** A name for the outage that is safe to log, or undefined for any other error. */
export function outageOf(error: unknown): string | undefined {
  const { code = '', message = '' } = (error ?? {}) as Partial<NodeJS.ErrnoException>;
  if ([SQLITE, POSTGRES, NETWORK].some((pattern) => pattern.test(code))) return code;
  return DRIVER.exec(message)?.[0];
}
