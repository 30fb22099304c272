// https://hl7.org/fhir/uv/bulkdata/export.html#bulk-data-kick-off-request

import type { Refuse } from './authorization.js';
import { type Network, type Reply, request } from './client.js';
import { fewerTypes, typesNamed } from './outcomes.js';

const WHAT = 'the export request';
const NO_SUCH_METHOD = new Set([404, 405, 501]);
const BAD_PARAMETERS = new Set([400, 403, 422]);

/** Whose records a folder holds. It never changes. */
export interface Source {
  readonly base: string;
  /** `$export`, `Patient/$export` or `Group/{id}/$export` */
  readonly operation: string;
  readonly filters: readonly string[];
}

export interface Ask {
  readonly types: readonly string[];
  readonly since?: string;
  readonly until?: string;
}

export interface KickOff {
  /** Those that the server took. */
  readonly types: readonly string[];
  readonly statusUrl?: string;
  /** The server takes no `_type`, and exports the types that it likes. */
  readonly isUntyped?: boolean;
  /** Why it took none. */
  readonly refusal?: Reply;
}

export const typeOfFilter = (filter: string): string => filter.slice(0, filter.indexOf('?'));

/** Up to version 3 every server takes GET, and Oracle Health nothing else. Version 4 takes only POST. */
async function send(network: Network, source: Source, ask: Ask, isUntyped = false): Promise<Reply> {
  const { base, operation } = source;
  const { types, since, until } = ask;
  const filters = source.filters.filter((filter) => types.includes(typeOfFilter(filter)));
  const parameters = Object.entries({
    _outputFormat: ['application/fhir+ndjson'],
    _type: isUntyped ? [] : types,
    _typeFilter: filters,
    _since: since ? [since] : [],
    _until: until ? [until] : [],
  }).filter(([, values]) => values.length > 0);
  const headers = { accept: 'application/fhir+json', prefer: 'respond-async' };
  const call = { what: WHAT, url: new URL(`${base}/${operation}`), headers, token: 'api' } as const;

  // Version 3 repeats `_typeFilter`. Versions 1 and 2 join filters with commas, so a comma inside one is escaped.
  const get = (repeated?: string): Promise<Reply> => {
    const query = new URLSearchParams();
    for (const [name, values] of parameters) {
      const escaped = values.map((value) => value.replaceAll(',', '%2C'));
      for (const value of name === repeated ? escaped : [escaped.join(',')]) query.append(name, value);
    }
    return request(network, { ...call, url: new URL(`?${query.toString()}`, call.url) });
  };
  let got = await get('_typeFilter');
  if (filters.length > 1 && BAD_PARAMETERS.has(got.status)) {
    const joined = await get();
    // If both are refused, the one that is not about the filters' form tells which types to leave out.
    if (!BAD_PARAMETERS.has(joined.status) || got.text.includes('_typeFilter')) got = joined;
  }
  const explains = ({ text }: Reply): boolean => typesNamed(text, types).some((type) => type !== 'Patient');
  if (!NO_SUCH_METHOD.has(got.status) && (got.status !== 400 || explains(got))) return got;

  const parameter = parameters.flatMap(([name, values]) =>
    values.map((value) => ({ name, [name === '_since' || name === '_until' ? 'valueInstant' : 'valueString']: value })),
  );
  const posted = await request(network, {
    ...call,
    method: 'POST',
    headers: { ...headers, 'content-type': 'application/fhir+json' },
    body: () => JSON.stringify({ resourceType: 'Parameters', parameter }),
  });
  return NO_SUCH_METHOD.has(posted.status) ? got : posted;
}

function statusUrlOf({ status, headers, url }: Reply): string | undefined {
  const location = headers['content-location'];
  return status === 202 && location ? URL.parse(location, url.href)?.href : undefined;
}

/**
 * Starts a job for as many of the types as the server will export. It does not ask for lenient handling, with which
 * a server drops what it does not support and need not say so.
 */
export async function kickOff(network: Network, refuse: Refuse, source: Source, ask: Ask): Promise<KickOff> {
  for (let { types } = ask; ;) {
    const reply = await send(network, source, { ...ask, types });
    const statusUrl = statusUrlOf(reply);
    if (statusUrl) return { types, statusUrl };
    if (!BAD_PARAMETERS.has(reply.status)) throw kickOffError(refuse, reply);
    // The types of an update were all taken before, so unless one is named, the trouble is `_since`.
    const isSince = ask.since && (/_since/.test(reply.text) || typesNamed(reply.text, types).length === 0);
    const fewer = isSince ? undefined : fewerTypes(reply.text, types);
    if (fewer?.length) {
      types = fewer;
      continue;
    }
    // Every server exports Patient, so the trouble may be `_type` itself. Other types may just be beyond the server.
    const mayBeType = types.includes('Patient') && (!isSince || /_type\b/.test(reply.text));
    const untyped = mayBeType ? statusUrlOf(await send(network, source, ask, true)) : undefined;
    return untyped ? { types: ask.types, statusUrl: untyped, isUntyped: true } : { types: [], refusal: reply };
  }
}

export function kickOffError(refuse: Refuse, reply: Reply): Error {
  if (reply.status === 202) return refuse(reply, WHAT, 'It gave no status URL in Content-Location.');
  if (reply.status === 401) return refuse(reply, WHAT, 'It wants a valid token: check --client-id and --key.');
  const advice =
    'Check the base URL, --group (which Epic and Oracle Health need), the filters, and what the client may read.';
  return refuse(reply, WHAT, advice);
}
