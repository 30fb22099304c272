import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import request from 'supertest';
import { prefetchFor } from '../../src/demo/prefetch.js';
import { NOW } from '../server/charts.js';
import { hookBody, type ServiceId } from '../server/harness.js';
import { EHR, PUBLIC_URL, sign } from '../worklist/site.js';

export const LIKELY = '/cds-services/likely-diagnoses';

export const clientToken = (path: string, more = {}, now = NOW) =>
  sign({ iss: EHR, aud: PUBLIC_URL + path, iat: now / 1000, exp: now / 1000 + 300, jti: randomUUID(), ...more });

/** An EHR that signs each call. */
export function ehrOf(url: string, claims = {}, now = NOW) {
  async function call(path: string, body?: object) {
    const token = await clientToken(path, claims, now);
    return (body ? request(url).post(path).send(body) : request(url).get(path)).auth(token, { type: 'bearer' });
  }
  async function prefetched(service: ServiceId, chart: any[], context = {}) {
    const body = hookBody(service, context);
    const { prefetch } = (await call('/cds-services')).body.services.find(({ id }: any) => id === service);
    return { ...body, prefetch: prefetchFor(chart, prefetch, body.context) };
  }
  return { call, prefetched };
}

export const override = (card: string, userComment = '') => ({
  feedback: [
    { card, outcome: 'overridden', outcomeTimestamp: new Date(NOW).toISOString(), overrideReason: { userComment } },
  ],
});

export async function until(probe: () => unknown) {
  for (let tries = 0; !(await probe()); tries++) {
    if (tries === 500) throw new Error(`It never held that ${probe}`);
    await sleep(20);
  }
}
