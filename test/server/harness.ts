import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Database from 'libsql';
import { pino } from 'pino';
import request from 'supertest';
import { prefetchFor } from '../../src/demo/prefetch.js';
import { parseConfig } from '../../src/platform/config.js';
import { startServer } from '../../src/server/server.js';
import { NOW } from './charts.js';

const cleanups: (() => unknown)[] = [];
afterAll(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
});

export function scratchDir() {
  const dir = mkdtempSync(join(tmpdir(), 'forechart-test-'));
  cleanups.push(() => rmSync(dir, { recursive: true }));
  return dir;
}

export function closeAfterAll<T extends { close(): unknown }>(server: T): T {
  cleanups.push(() => server.close());
  return server;
}

/** A loopback server that does as `handler` says, and remembers what it was asked. */
export async function mockServer(handler: RequestListener) {
  const requests: { url: string; authorization?: string }[] = [];
  const server = createServer((incoming, response) => {
    requests.push({ url: incoming.url!, authorization: incoming.headers.authorization });
    handler(incoming, response);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  cleanups.push(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as any).port}`, requests };
}

export const HOOK_OF = {
  'likely-diagnoses': 'patient-view',
  'onset-risk': 'patient-view',
  'early-warning': 'patient-view',
  'code-audit': 'encounter-discharge',
};
export type ServiceId = keyof typeof HOOK_OF;

export const hookBody = (service: ServiceId, context = {}, more = {}): any => ({
  hook: HOOK_OF[service],
  hookInstance: randomUUID(),
  context: {
    userId: 'Practitioner/doc',
    patientId: 'p',
    encounterId: service === 'code-audit' ? 'stay' : 'today',
    ...context,
  },
  ...more,
});

/** The real server, with a fixed clock. */
export async function forechart(config = {}, { dataDir = scratchDir(), now = NOW, ...more }: any = {}) {
  const logs: string[] = [];
  const logger = pino({}, { write: (line) => logs.push(line) });
  const server = await startServer({
    config: parseConfig(config),
    dataDir,
    port: 0,
    clock: () => now,
    logger,
    ...more,
  });
  let closed: Promise<void> | undefined;
  const close = () => (closed ??= server.close());
  cleanups.push(close);
  const http = request(server.url);
  const post = (path: string, body: any) => http.post(path).send(body);

  async function prefetched(service: ServiceId, chart: any, context = {}, more = {}) {
    const body = hookBody(service, context, more);
    const { services } = (await http.get('/cds-services')).body;
    return {
      ...body,
      prefetch: prefetchFor(chart, services.find(({ id }: any) => id === service).prefetch, body.context),
    };
  }
  async function answer(service: ServiceId, body: any): Promise<any[]> {
    const response = await post(`/cds-services/${service}`, body);
    expect([response.status, response.body.issue]).toEqual([200, undefined]);
    expectValidCards(response.body);
    return response.body.cards;
  }
  return {
    url: server.url,
    dataDir: dataDir as string,
    logs,
    http,
    post,
    close,
    prefetched,
    answer,
    cards: async (service: ServiceId, chart: any[], context = {}, more = {}) =>
      answer(service, await prefetched(service, chart, context, more)),
    rows(table: string): any[] {
      const database = new Database(join(dataDir, 'forechart.db'));
      const rows = database.prepare(`select * from ${table}`).all();
      database.close();
      return rows;
    },
  };
}

export type Forechart = Awaited<ReturnType<typeof forechart>>;

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** The rules of CDS Hooks for a response, and Epic's narrower ones. */
export function expectValidCards({ cards, ...rest }: any) {
  expect(rest).toEqual({});
  for (const card of cards) {
    expect(JSON.stringify(card)).not.toMatch(/:(null|""|\[\]|\{\})|undefined|NaN/);
    expect(card).toMatchObject({
      uuid: expect.stringMatching(UUID),
      summary: expect.stringMatching(/^.{1,139}$/),
      detail: expect.any(String),
      indicator: expect.stringMatching(/^(info|warning|critical)$/),
      selectionBehavior: 'any',
      source: { label: 'Forechart', topic: { code: expect.stringMatching(/^[A-Za-z0-9]{1,100}$/) } },
    });
    for (const reason of card.overrideReasons)
      expect(Object.keys(reason).sort()).toEqual(['code', 'display', 'system']);
    for (const suggestion of card.suggestions ?? []) {
      expect(suggestion).toEqual({
        label: expect.any(String),
        uuid: expect.stringMatching(UUID),
        actions: [{ type: 'create', description: suggestion.label, resource: expect.any(Object) }],
      });
    }
  }
}

export const withoutUuids = (cards: any) =>
  JSON.parse(JSON.stringify(cards, (key, value) => (key === 'uuid' ? undefined : value)));

export function expectOutcome(response: any, status: number, cause: RegExp) {
  expect([response.status, response.body.resourceType]).toEqual([status, 'OperationOutcome']);
  expect(response.body.issue[0].diagnostics).toMatch(cause);
}
