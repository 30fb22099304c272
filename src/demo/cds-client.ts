// The sample EHR as a CDS client: it calls the hooks over HTTP, sends feedback, and writes what was accepted.

import { randomUUID } from 'node:crypto';
import type { Encounter, FhirResource } from 'fhir/r4.js';
import { ForechartError } from '../platform/errors.js';
import { DAY_MS } from '../platform/time.js';
import type * as Api from '../views/app/api.js';
import type { Card } from '../views/card.js';
import { type Authority, CLIENT_ID } from './auth/authority.js';
import { Tickets } from './auth/tickets.js';
import { DEFAULT_USER } from './auth/users.js';
import type { Charts, SampleChart } from './charts.js';
import { isStay, latestEncounter } from './fixtures.js';

const HOOK_TOKEN_SECONDS = 60;
const CARD_SECONDS = 24 * 3600;
/** A chart is opened in an encounter that is under way, or that ended no longer ago than this. */
const CURRENT_MS = 2 * DAY_MS;
const SERVICE_ORDER = ['early-warning', 'likely-diagnoses', 'onset-risk', 'code-audit'];

interface Shown {
  readonly card: Card;
  readonly service: string;
  readonly patientId: string;
  /** The suggestions that are in the chart by now. */
  readonly applied: Set<string>;
}

function encounterFor({ resources }: SampleChart, hook: Api.DemoHookRequest['hook']): Encounter | undefined {
  const latest = latestEncounter(resources);
  if (hook === 'patient-view') {
    const lastSeen = Date.parse(latest?.period?.end ?? latest?.period?.start ?? '');
    return latest?.status === 'in-progress' || lastSeen > Date.now() - CURRENT_MS ? latest : undefined;
  }
  if (!latest) throw new ForechartError('invalid-input', 'The patient has no Encounter to be discharged from.');
  return latest;
}

export class CdsClient {
  readonly #shown = new Tickets<Shown>(Date.now);

  constructor(
    private readonly serverUrl: string,
    private readonly charts: Charts,
    private readonly authority: Authority,
  ) {}

  /** Calls every service that answers the hook, with a token for this patient alone. */
  async callHook({ patientId, hook }: Api.DemoHookRequest): Promise<Api.DemoHooks> {
    const encounterId = encounterFor(this.charts.get(patientId), hook)?.id;
    const discovery = await fetch(`${this.serverUrl}/cds-services`);
    const { services } = (await discovery.json()) as { services: { id: string; hook: string }[] };
    const ids = services.filter((service) => service.hook === hook).map(({ id }) => id);
    ids.sort((a, b) => SERVICE_ORDER.indexOf(a) - SERVICE_ORDER.indexOf(b));

    const grant = { user: DEFAULT_USER, patientId, scopes: ['patient/*.rs'], tokenSeconds: HOOK_TOKEN_SECONDS };
    const fhirAuthorization = { ...this.authority.tokensFor(grant), subject: CLIENT_ID };
    const exchanges = ids.map(async (service) => {
      const exchange = await this.#post(service, '', {
        hook,
        hookInstance: randomUUID(),
        fhirServer: this.authority.fhirUrl,
        fhirAuthorization,
        context: { userId: `Practitioner/${DEFAULT_USER.id}`, patientId, encounterId },
      });
      for (const card of (exchange.response as { cards?: Card[] }).cards ?? []) {
        this.#shown.issue({ card, service, patientId, applied: new Set() }, CARD_SECONDS, card.uuid);
      }
      return exchange;
    });
    return { encounterId, exchanges: await Promise.all(exchanges) };
  }

  /** Only what a card suggested can be written, and only once. */
  async sendFeedback(
    request: Api.DemoFeedbackRequest,
  ): Promise<{ exchange: Api.Exchange; created: FhirResource[]; patientId: string }> {
    const shown = this.#shown.read(request.card);
    if (!shown) throw new ForechartError('not-found', 'The demo has shown no such card. Open the chart again.');
    const { card, service, patientId, applied } = shown;
    const lacks = (what: string): never => {
      throw new ForechartError('invalid-input', `The card has no such ${what}.`);
    };

    let details: object;
    const created: FhirResource[] = [];
    if (request.outcome === 'accepted') {
      const chosen = request.suggestions.map(
        (id) => card.suggestions?.find(({ uuid }) => uuid === id) ?? lacks('suggestion'),
      );
      for (const { uuid, actions } of chosen) {
        if (!applied.has(uuid))
          created.push(...actions.map(({ resource }) => this.charts.write(patientId, resource, Date.now())));
        applied.add(uuid);
      }
      details = { acceptedSuggestions: chosen.map(({ uuid }) => ({ id: uuid })) };
    } else {
      const { reason: code, comment: userComment } = request;
      const reason = code && (card.overrideReasons.find((each) => each.code === code) ?? lacks('reason'));
      details = (reason ?? userComment) ? { overrideReason: { reason, userComment } } : {};
    }
    const item = { card: card.uuid, outcome: request.outcome, outcomeTimestamp: new Date().toISOString(), ...details };
    return { exchange: await this.#post(service, '/feedback', { feedback: [item] }), created, patientId };
  }

  /** Discharges every sample patient whose latest encounter is a stay, which fills the worklist. */
  async auditStays(): Promise<void> {
    for (const { patient, resources } of this.charts.all()) {
      if (isStay(latestEncounter(resources)))
        await this.callHook({ patientId: patient.id!, hook: 'encounter-discharge' });
    }
  }

  async #post(service: string, path: string, request: object): Promise<Api.Exchange> {
    const [url, started] = [`${this.serverUrl}/cds-services/${service}${path}`, performance.now()];
    const answer = await fetch(url, {
      method: 'POST',
      headers: { 'Content-Type': 'application/json' },
      body: JSON.stringify(request),
    });
    const response = (await answer.json()) as Api.Exchange['response'];
    return { service, url, request, status: answer.status, response, ms: Math.round(performance.now() - started) };
  }
}
