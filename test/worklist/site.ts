import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import request from 'supertest';
import type { AuditRecord, Comparison, WorklistFinding } from '../../src/store/audit-record.js';
import { Store } from '../../src/store/store.js';
import { NOW } from '../server/charts.js';
import { closeAfterAll, forechart } from '../server/harness.js';

/** An empty database, with a way into it that is not the store's. */
export interface TestDatabase {
  readonly dataDir: string;
  readonly databaseUrl?: string;
  query(sql: string): Promise<any[]>;
}
export type NewDatabase = () => Promise<TestDatabase>;

export const PUBLIC_URL = 'https://cds.example.org';
export const EHR = 'https://ehr.example.org';
export const OTHER_EHR = 'https://ehr.example.org.other';
export const IDP = 'https://login.example.org';
export const OTHER_IDP = 'https://login.other.example';
export const AUDIENCE = 'forechart-worklist';

const { privateKey, publicKey } = await generateKeyPair('ES256');
export const jwks = { keys: [await exportJWK(publicKey)] };

export const roles = {
  coder: { values: ['coder'] },
  manager: { values: ['manager'] },
  reviewer: { values: ['reviewer'] },
  'privacy-officer': { values: ['privacy'] },
};

/** Every issuer has the same keys, so that nothing but a token's claims keeps it in its place. */
export const CONFIG = {
  publicUrl: PUBLIC_URL,
  clients: [EHR, OTHER_EHR].map((issuer) => ({ issuer, jwks })),
  users: [
    { issuer: IDP, audience: AUDIENCE, jwks, roles, clients: [{ issuer: EHR }] },
    { issuer: OTHER_IDP, audience: AUDIENCE, jwks, roles, clients: [{ issuer: OTHER_EHR, tenants: ['north'] }] },
  ],
};

export const sign = (claims: object, key: any = privateKey, alg = 'ES256') =>
  new SignJWT({ iss: IDP, aud: AUDIENCE, sub: 'ann', exp: NOW / 1000 + 300, ...claims })
    .setProtectedHeader({ alg })
    .sign(key);

/** The worklist API, as one user. */
export async function signIn(url: string, sub: string, roles: string[], more = {}) {
  const headers = { Authorization: `Bearer ${await sign({ sub, roles, ...more })}` };
  const get = (path: string) => request(url).get(`/worklist${path}`).set(headers);
  const post = (path: string, body?: object) => request(url).post(`/worklist${path}`).set(headers).send(body);
  const read = async (path: string) => (await get(path).expect(200)).body;
  return {
    get,
    post,
    read,
    findings: async (query = ''): Promise<any[]> => (await read(`/findings?${query}`)).findings,
    decide: ({ id, version }: any, action: string, rest = {}) =>
      post(`/findings/${id}/decision`, { action, version, ...rest }),
  };
}

export const openStore = async (database: TestDatabase) => closeAfterAll(await Store.open(database));

/** A server, and beside it a store on the same database, as a bulk audit would have. */
export async function site(newDatabase: NewDatabase) {
  const database = await newDatabase();
  const server = await forechart({ ...CONFIG, databaseUrl: database.databaseUrl }, { dataDir: database.dataDir });
  const store = await openStore(database);
  return {
    database,
    server,
    store,
    coder: await signIn(server.url, 'ann', ['coder'], { name: 'Ann Coder' }),
    as: (sub: string, roles: string[], more = {}) => signIn(server.url, sub, roles, more),
    record: (record: AuditRecord, client = EHR) => store.worklist.recordAll(client, [record], NOW),
  };
}

export const finding = (more: Partial<WorklistFinding> = {}): WorklistFinding => ({
  key: `missing:${more.code ?? 'N17'}`,
  kind: 'undocumented',
  rule: 'kdigo-aki',
  code: 'N17',
  summary: 'Creatinine rose',
  priority: 0.5,
  probability: 0.9,
  evidence: [{ statement: 'Up 0.9 in a day', entries: [{ text: 'Creatinine 1.9', source: 'Observation/2' }] }],
  query: 'Please clarify.',
  suggestedCodes: [],
  ...more,
});

export const comparison = (more: Partial<Comparison> = {}): Comparison => ({
  code: 'E11',
  name: 'Diabetes',
  probability: 0.9731,
  coded: false,
  opinion: 'present',
  facts: [],
  ...more,
});

export const audit = (more: Partial<AuditRecord> = {}): AuditRecord => ({
  patientId: 'patient-1',
  encounterId: 'stay-1',
  encounterAt: '2026-06-01T10:00:00Z',
  setting: 'inpatient',
  modelVersion: 'v1',
  findings: [finding()],
  settled: [],
  undecided: [],
  comparisons: [],
  ...more,
});
