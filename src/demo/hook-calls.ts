import { randomUUID } from 'node:crypto';
import { ForechartError } from '../platform/errors.js';
import type { Card } from '../views/card.js';
import { type Fixture, isStay } from './fixtures.js';

/** A call to one service, as an EHR would make it. */
export interface HookCall {
  readonly url: string;
  readonly body: {
    readonly hook: string;
    readonly hookInstance: string;
    readonly context: Readonly<Record<string, string | undefined>>;
  };
}

/** A discharge for a hospital stay, and the opening of the chart for any other visit. `fields` join the body. */
export function hookCallFor(
  serverUrl: string,
  { patient, encounter }: Pick<Fixture, 'patient' | 'encounter'>,
  fields: Readonly<Record<string, unknown>> = {},
): HookCall {
  const [service, hook] = isStay(encounter)
    ? ['code-audit', 'encounter-discharge']
    : ['likely-diagnoses', 'patient-view'];
  const context = { userId: 'Practitioner/demo', patientId: patient.id, encounterId: encounter.id };
  return {
    url: `${serverUrl}/cds-services/${service}`,
    body: { hook, hookInstance: randomUUID(), context, ...fields },
  };
}

export async function requestCards({ url, body }: HookCall, headers: Record<string, string> = {}): Promise<Card[]> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', ...headers },
    body: JSON.stringify(body),
  });
  if (!response.ok) {
    throw new ForechartError('unavailable', `${url} answered ${response.status}: ${await response.text()}`);
  }
  return ((await response.json()) as { cards: Card[] }).cards;
}

/** The same call for a POSIX shell. */
export function asCurl({ url, body }: HookCall): string {
  return `curl ${url} -H 'Content-Type: application/json' -d '${JSON.stringify(body)}'`;
}
