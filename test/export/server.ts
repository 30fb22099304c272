import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { gzipSync } from 'node:zlib';
import { createLocalJWKSet, jwtVerify } from 'jose';

export const ndjson = (lines: unknown[]) => lines.map((line) => `${JSON.stringify(line)}\n`).join('');
export const outcome = (diagnostics: string, code = 'processing', severity = 'error') => ({
  resourceType: 'OperationOutcome',
  issue: [{ severity, code, diagnostics }],
});

export interface Seen {
  kind: 'configuration' | 'token' | 'kick-off' | 'status' | 'delete' | 'file';
  url: URL;
  request: IncomingMessage;
  body: string;
  at: number;
  /** Of a file. */
  content?: string;
  send(status: number, body?: unknown, headers?: Record<string, string>): true;
  response: ServerResponse;
}

const timeOf = (tick: number) => new Date(Date.UTC(2026, 0, 1) + tick * 1000).toISOString();
const ownerOf = (resource: any) => resource.subject?.reference.split('/')[1] ?? resource.id;

/** A Bulk Data server on two origins. `fault` may answer a request in its place. */
export async function bulkServer() {
  const resources = new Map<string, any>();
  const deleted = new Map<string, string>();
  const jobs = new Map<string, { manifest: any; files: string[] }>();
  const usedJtis = new Set<string>();
  let tick = 0;

  const mock = {
    base: '',
    otherOrigin: '',
    /** With these set, it wants a token. */
    jwks: undefined as any,
    tokens: new Set<string>(),
    tokenSeconds: 300,
    grant: (scope: string) => scope,
    members: new Set<string>(),
    linesPerFile: 3,
    seen: [] as Seen[],
    fault: undefined as ((seen: Seen) => unknown) | undefined,
    amend: ((manifest) => manifest) as (manifest: any, addFile: (content: string) => string) => unknown,
    of: (kind: Seen['kind']) => mock.seen.filter((seen) => seen.kind === kind),
    put(resourceType: string, id: string, patient?: string, more = {}) {
      const subject = patient && { reference: `Patient/${patient}` };
      const meta = { lastUpdated: timeOf(++tick) };
      resources.set(`${resourceType}/${id}`, { resourceType, id, meta, ...(subject && { subject }), ...more });
      deleted.delete(`${resourceType}/${id}`);
    },
    /** A patient's records stay behind, out of reach, and are not listed as deleted. */
    remove(reference: string) {
      if (resources.delete(reference)) deleted.set(reference, timeOf(++tick));
    },
    /** What a fresh export holds. */
    everything: (isGroup = false) =>
      [...resources.values()].filter(
        (resource) =>
          resources.has(`Patient/${ownerOf(resource)}`) && (!isGroup || mock.members.has(ownerOf(resource))),
      ),
    close: () => Promise.all(servers.map((server) => new Promise((done) => server.close(done).closeAllConnections()))),
  };

  function kickOff({ url, body, send }: Seen) {
    const posted: any[] | undefined = body ? JSON.parse(body).parameter : undefined;
    const values = (name: string) =>
      posted?.filter((each) => each.name === name).map((each) => each.valueString ?? each.valueInstant) ??
      url.searchParams.get(name)?.split(',') ??
      [];
    const [[since = ''], id] = [values('_since'), String(++tick)];
    const types = values('_type').length > 0 ? values('_type') : ['Patient', 'Condition', 'Observation'];
    const files: string[] = [];
    const addFile = (content: string) => `${mock.base}/files/${id}/${files.push(content) - 1}`;
    const changed = mock.everything(url.pathname.includes('/Group/')).filter(({ meta }) => meta.lastUpdated > since);
    const output = types.flatMap((type) => {
      const lines = changed.filter(({ resourceType }) => resourceType === type);
      return Array.from({ length: Math.ceil(lines.length / mock.linesPerFile) }, () => undefined).map(() => {
        const some = lines.splice(0, mock.linesPerFile);
        return { type, count: some.length, url: addFile(ndjson(some)) };
      });
    });
    const entry = [...deleted]
      .filter(([reference, at]) => since && at > since && types.includes(reference.split('/')[0]))
      .map(([url]) => ({ request: { method: 'DELETE', url } }));
    const bundle = { resourceType: 'Bundle', type: 'transaction', entry };
    const manifest = {
      transactionTime: timeOf(tick),
      requiresAccessToken: Boolean(mock.jwks),
      output,
      deleted: entry.length > 0 ? [{ type: 'Bundle', url: addFile(ndjson([bundle])) }] : [],
      error: [],
    };
    jobs.set(id, { manifest: mock.amend(manifest, addFile), files });
    send(202, '', { 'content-location': `${mock.base}/jobs/${id}` });
  }

  async function giveToken({ body, url, send }: Seen) {
    const form = new URLSearchParams(body);
    const expected = { issuer: 'forechart', subject: 'forechart', audience: url.href, typ: 'JWT' };
    const { payload } = await jwtVerify(form.get('client_assertion')!, createLocalJWKSet(mock.jwks), expected).catch(
      () => ({ payload: undefined }),
    );
    const isFresh = payload?.jti && !usedJtis.has(payload.jti) && payload.exp! <= Date.now() / 1000 + 300;
    if (!isFresh || form.get('grant_type') !== 'client_credentials') return send(401, { error: 'invalid_client' });
    const access_token = `secret-token-${usedJtis.add(payload.jti!).size}`;
    mock.tokens.add(access_token);
    const scope = mock.grant(form.get('scope')!);
    send(200, { access_token, token_type: 'bearer', expires_in: mock.tokenSeconds, scope });
  }

  async function answer(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url!, `http://${request.headers.host}`);
    const [, , place, id, file] = url.pathname.split('/');
    const job = jobs.get(id);
    const kinds = { '.well-known': 'configuration', token: 'token', files: 'file', jobs: 'status' } as any;
    const kind = request.method === 'DELETE' ? 'delete' : (kinds[place] ?? 'kick-off');
    const send: Seen['send'] = (status, body = '', headers = {}) => {
      const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
      response.writeHead(status, headers).end(isRaw ? body : JSON.stringify(body));
      return true;
    };
    const content = job?.files[Number(file)];
    const seen = { kind, url, request, response, send, content, body: await text(request), at: performance.now() };
    mock.seen.push(seen);
    if (mock.fault?.(seen)) return;
    if (kind === 'configuration') return send(200, { token_endpoint: `${mock.base}/token` });
    if (kind === 'token') return giveToken(seen);
    const isOpen = !mock.jwks || (kind === 'file' && job?.manifest.requiresAccessToken === false);
    if (!isOpen && !mock.tokens.has(request.headers.authorization?.slice('Bearer '.length) ?? '')) return send(401);
    if (kind === 'kick-off') return request.headers.prefer === 'respond-async' ? kickOff(seen) : send(400);
    if (!job) return send(404);
    if (kind === 'delete') return jobs.delete(id) && send(202);
    if (kind === 'status') return send(200, job.manifest);
    send(200, gzipSync(content!), { 'content-encoding': 'gzip' });
  }

  const servers = [createServer(answer), createServer(answer)];
  await Promise.all(servers.map((server) => new Promise<void>((ready) => server.listen(0, '127.0.0.1', ready))));
  const origins = servers.map((server) => `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  return Object.assign(mock, { base: `${origins[0]}/fhir`, otherOrigin: origins[1] });
}

export type BulkServer = Awaited<ReturnType<typeof bulkServer>>;
