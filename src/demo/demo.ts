import express from 'express';
import { pino } from 'pino';
import { STRATA, type Stratum } from '../evaluation/review-design.js';
import { type Config, parseConfig } from '../platform/config.js';
import { shippedPath } from '../platform/paths.js';
import { ROLES } from '../platform/users-config.js';
import { closeNow, listen } from '../server/listen.js';
import { answerWithOutcome } from '../server/outcomes.js';
import { openForechart } from '../server/server.js';
import type { Store } from '../store/store.js';
import { loadTerminology } from '../terminology/terminology.js';
import { renderCards } from '../views/terminal.js';
import { type Authority, CLIENT_ID } from './auth/authority.js';
import { findUser } from './auth/users.js';
import { CdsClient } from './cds-client.js';
import { Charts } from './charts.js';
import { type Fixture, loadFixtures, narrativeOf } from './fixtures.js';
import { frontPageRoutes } from './front-page.js';
import { asCurl, hookCallFor, requestCards } from './hook-calls.js';
import { sampleEhr } from './sample-ehr.js';

export interface Demo {
  readonly url: string;
  readonly fhirUrl: string;
  readonly fixtures: readonly Fixture[];
  close(): Promise<void>;
}

export interface DemoOptions {
  /** How long the sample EHR's access tokens last. */
  readonly tokenSeconds?: number;
  /** The folder of the built pages. */
  readonly webDir?: string;
}

/** HL7's public test client, which calls both servers from the user's own browser. */
const SANDBOX_ORIGIN = 'https://sandbox.cds-hooks.org';
const HOST = '127.0.0.1';
const REVIEWED_CODES = ['E11', 'N17', 'N18'];
const CASES_PER_STRATUM = 5;

/** It reads no config file and no environment variable, so it cannot reach a real server's database. */
function configFor({ issuer, fhirUrl }: Authority, frameAncestors: readonly string[]): Config {
  const roles = Object.fromEntries(ROLES.map((role) => [role, { values: [role] }]));
  return parseConfig({
    fhirServers: [fhirUrl],
    corsOrigins: [SANDBOX_ORIGIN],
    smart: [{ name: 'Sample EHR', fhirServer: fhirUrl, issuer, clientId: CLIENT_ID, frameAncestors, roles }],
    users: [{ issuer, audience: 'forechart-worklist', roles, signIn: { name: 'Sample staff', clientId: CLIENT_ID } }],
  });
}

async function drawReview(store: Store, issuer: string): Promise<void> {
  const { id: subject, name } = findUser('manager')!;
  const sizes = Object.fromEntries(STRATA.map((stratum) => [stratum, CASES_PER_STRATUM])) as Record<Stratum, number>;
  const manager = { issuer, subject, name, clients: [{ issuer: '' }] };
  await store.reviews.draw(manager, 'Sample stays', { codes: REVIEWED_CODES, seed: 1, sizes }, Date.now());
}

/** Starts Forechart, with no clients and so on loopback only, and a sample EHR of synthetic patients on another port. */
export async function startDemo(port: number, dataDir: string, options: DemoOptions = {}): Promise<Demo> {
  const { tokenSeconds, webDir = shippedPath('dist', 'web') } = options;
  const closers: (() => Promise<void>)[] = [];
  async function close(): Promise<void> {
    for (const closer of closers.splice(0)) await closer();
  }
  try {
    // Each server's settings name the other's port, so both listen first. An early request waits until all is loaded.
    let open!: () => void;
    const opened = new Promise<void>((resolve) => (open = resolve));
    const site = express().disable('x-powered-by').disable('etag');
    const { url, server } = await listen(
      port,
      HOST,
      (request, response) => void opened.then(() => void site(request, response)),
    );
    closers.push(() => closeNow(server));
    const ehr = await listen(0, HOST);
    closers.push(() => closeNow(ehr.server));

    const fixtures = loadFixtures(Date.now());
    const charts = new Charts(fixtures);
    const origins = [url, url.replace(HOST, 'localhost')].map((each) => new URL(each).origin);
    const { authority, handler } = sampleEhr(ehr.url, charts, {
      redirectUris: origins.map((origin) => `${origin}/app/callback`),
      frameAncestors: origins,
      corsOrigins: [SANDBOX_ORIGIN],
      tokenSeconds,
    });
    ehr.server.on('request', handler);

    const forechart = await openForechart({ config: configFor(authority, origins), dataDir, webDir });
    closers.push(() => forechart.close());
    const client = new CdsClient(url, charts, authority);
    const seeded = opened.then(() => client.auditStays()).then(() => drawReview(forechart.store, authority.issuer));
    // Whoever waits for /healthz finds the worklist filled.
    site.get('/healthz', (_request, _response, next) => void seeded.then(() => next(), next));
    site.use(frontPageRoutes({ origins, webDir, charts, authority, client, terminology: loadTerminology() }));
    site.use(answerWithOutcome(pino({ enabled: false })));
    site.use((request, response) => forechart.handler(request, response));
    open();
    await seeded;
    return { url, fhirUrl: authority.fhirUrl, fixtures, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Calls a hook for each patient over HTTP. Yields the cards as text, then how to make such a call oneself, between two mentions of the page. */
export async function* tour({ url, fhirUrl, fixtures }: Demo): AsyncGenerator<string> {
  const invitation = `Open the demo in a browser: ${url}/`;
  yield `${invitation}\n`;
  let example: string | undefined;
  for (const fixture of fixtures) {
    const call = hookCallFor(url, fixture, { fhirServer: fhirUrl });
    const cards = await requestCards(call);
    for (const service of call.body.hook === 'patient-view' ? ['onset-risk', 'early-warning'] : []) {
      cards.push(...(await requestCards({ ...call, url: `${url}/cds-services/${service}` })));
    }
    if (cards.length > 0) example ??= asCurl(call);
    const about = narrativeOf(fixture.patient) ?? '';
    yield `== ${fixture.patient.id} (${call.body.hook})\n${about}\n\n${renderCards(cards) || 'No card.'}\n`;
  }
  yield [
    `CDS services: ${url}/cds-services`,
    `FHIR server:  ${fhirUrl}`,
    '',
    'Call a hook yourself from another terminal (Ctrl-C here stops the demo):',
    '',
    example,
    '',
    invitation,
  ].join('\n');
}
