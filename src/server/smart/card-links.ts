// From a card to the app. The link holds only the card's uuid; what it is about stays in the store.

import type { Request } from 'express';
import type { Config } from '../../platform/config.js';
import { ForechartError } from '../../platform/errors.js';
import { clientsOf } from '../../platform/smart-config.js';
import type { Store } from '../../store/store.js';
import { type ClientScope, covers } from '../../store/user.js';
import type { Focus } from '../../views/app/api.js';
import type { Card } from '../../views/card.js';
import type { Caller } from '../dependencies.js';

const PREFIX = 'card:';

/** The URL of one of the app's pages. A server with no `publicUrl` has no clients, and so takes only a loopback `Host`. */
export function pageUrl(page: string, { headers }: Pick<Request, 'headers'>, { publicUrl }: Config): string {
  return `${publicUrl ?? `http://${headers.host}`}/app/${page}`;
}

/** Undefined when the caller cannot launch the app. */
export function launchUrlFor({ id }: Caller, request: Pick<Request, 'headers'>, config: Config): string | undefined {
  return config.smart.some((entry) => covers(clientsOf(entry)[0], id)) ? pageUrl('launch', request, config) : undefined;
}

export function withLink(card: Card, url: string | undefined): Card {
  if (url === undefined) return card;
  return { ...card, links: [{ label: 'Open in Forechart', url, type: 'smart', appContext: `${PREFIX}${card.uuid}` }] };
}

/** What the store keeps for a card's link. */
export function focusOf(finding: string | undefined, encounterId: string | undefined): string {
  return JSON.stringify({ finding, encounterId });
}

/** Where an `appContext` leads. One that is not ours leads nowhere in particular. */
export async function followLink(
  store: Store,
  appContext: string | undefined,
  patientId: string,
  clients: readonly ClientScope[],
): Promise<{ focus: Focus; encounterId?: string } | undefined> {
  if (!appContext?.startsWith(PREFIX)) return undefined;
  const card = await store.findCard(appContext.slice(PREFIX.length));
  // One answer for all three, so that it does not tell whether the card exists.
  if (!card?.focus || card.patient_id !== patientId || !clients.some((scope) => covers(scope, card.client))) {
    throw new ForechartError(
      'wrong-patient',
      "The link is not from one of this patient's cards. Open the app from the chart.",
    );
  }
  const { finding, encounterId } = JSON.parse(card.focus) as { finding?: string; encounterId?: string };
  return { focus: { service: card.service, finding }, encounterId };
}
