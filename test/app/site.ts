// Forechart beside a sample EHR that a test can make misbehave, and a browser that signs in to them.

import express from 'express';
import { decodeJwt, SignJWT } from 'jose';
import request from 'supertest';
import { SIGNING } from '../../src/demo/auth/authority.js';
import { DEFAULT_USER } from '../../src/demo/auth/users.js';
import { Charts } from '../../src/demo/charts.js';
import { sampleEhr } from '../../src/demo/sample-ehr.js';
import { closeNow, listen } from '../../src/server/listen.js';
import { NOW } from '../server/charts.js';
import { closeAfterAll } from '../server/harness.js';

export const ROLES = {
  coder: { values: ['coder'] },
  analyst: { values: ['analyst'] },
  'privacy-officer': { values: ['privacy-officer'] },
};

export const chartOf = (resources: any[]) => ({ patient: resources[0], resources });

export async function startEhr(charts: any[], time = { now: NOW }) {
  const { url: origin, server } = await listen(0, '127.0.0.1');
  closeAfterAll({ close: () => closeNow(server) });
  const redirectUris: string[] = [];
  const { authority, handler } = sampleEhr(origin, new Charts(charts), {
    redirectUris,
    frameAncestors: [],
    clock: () => time.now,
  });
  const ehr = {
    origin,
    url: authority.fhirUrl,
    authority,
    redirectUris,
    /** What the token endpoint was asked, and the secrets that it gave. */
    grants: [] as any[],
    secrets: [] as string[],
    /** Comes before the EHR's own routes. */
    intercept: undefined as express.RequestHandler | undefined,
    /** Changes the JSON of an answer. */
    rewrite: undefined as ((body: any, request: any) => any) | undefined,
    /** A `rewrite` that gives the id_token other claims. */
    claims:
      (claims: object, key: any = authority.keys.privateKey) =>
      async (body: any) =>
        body.id_token
          ? {
              ...body,
              id_token: await new SignJWT({ ...decodeJwt(body.id_token), ...claims })
                .setProtectedHeader(SIGNING)
                .sign(key),
            }
          : body,
    reset() {
      ehr.intercept = ehr.rewrite = undefined;
      ehr.grants.length = 0;
    },
  };
  const app = express().use('/auth/token', express.urlencoded());
  app.use((incoming, response, next) => {
    if (incoming.path === '/auth/token')
      ehr.grants.push({ ...incoming.body, authorization: incoming.headers.authorization });
    const json = response.json.bind(response);
    response.json = (body) => {
      ehr.secrets.push(...[body.access_token, body.refresh_token, body.id_token].filter(Boolean));
      void Promise.resolve(ehr.rewrite?.(body, incoming) ?? body).then(json);
      return response;
    };
    return ehr.intercept ? ehr.intercept(incoming, response, next) : next();
  });
  server.on('request', app.use(handler));
  return ehr;
}

export type Ehr = Awaited<ReturnType<typeof startEhr>>;

/** Starts a launch and follows it through the authorization server, as far as the callback page. */
export async function begin(url: string, body: object, choices = '') {
  const { authorizeUrl, secret } = (await request(url).post('/app/api/launch').send(body).expect(200)).body;
  const answer = await fetch(`${authorizeUrl}${choices}`, { redirect: 'manual' });
  const callback: any = { secret, ...Object.fromEntries(new URL(answer.headers.get('location')!).searchParams) };
  return { asked: Object.fromEntries(new URL(authorizeUrl).searchParams), callback };
}

export const finish = (url: string, callback: object) => request(url).post('/app/api/callback').send(callback);

export function userOf(url: string, token: string) {
  const get = (path: string) => request(url).get(path).auth(token, { type: 'bearer' });
  const post = (path: string, body?: object) => request(url).post(path).auth(token, { type: 'bearer' }).send(body);
  const read = async (path: string) => {
    const { status, body } = await get(path);
    expect([status, body.issue]).toEqual([200, undefined]);
    return body;
  };
  return { token, get, post, read, page: (query = '') => read(`/app/api/patient${query}`) };
}

export async function signIn(url: string, body: object, choices = '') {
  const { asked, callback } = await begin(url, body, choices);
  const { body: signedIn } = await finish(url, callback);
  expect(signedIn.issue).toBeUndefined();
  return { ...userOf(url, signedIn.token), session: signedIn.session, asked };
}

/** The body with which the launch page starts an EHR launch. */
export const ehrLaunch = (ehr: Ehr, context = {}) => ({
  iss: ehr.url,
  launch: ehr.authority.launch({ user: DEFAULT_USER, patientId: 'p', ...context }),
});

export function expectProblem({ status, body }: any, expected: number, code: string) {
  expect([status, body.issue?.[0].details.coding[0].code]).toEqual([expected, code]);
}
