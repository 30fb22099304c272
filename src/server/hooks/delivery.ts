import { hash } from 'node:crypto';
import type { CardRecord } from '../../store/store.js';
import type { Card } from '../../views/card.js';
import type { Said } from '../../services/cards.js';
import type { Caller, Dependencies } from '../dependencies.js';
import type { Service } from '../../services/services.js';
import { focusOf, withLink } from '../smart/card-links.js';
import type { HookRequest } from './request.js';

/** Records every card, and gives those to send: none in silent mode, and none that was overridden as it stands. */
export async function deliver(
  { views, audit }: Said,
  service: Service,
  { hookInstance, context }: HookRequest,
  caller: Caller,
  launchUrl: string | undefined,
  { store, clock }: Dependencies,
): Promise<Card[]> {
  const records: CardRecord[] = [];
  for (const { card, key, findings, substance } of views) {
    const fingerprint = hash('sha256', JSON.stringify([caller.id, service.id, context.patientId, substance]));
    const overridden = !service.silent && (await store.isOverridden(fingerprint, context.userId));
    records.push({
      uuid: card.uuid,
      created_at: new Date(clock()).toISOString(),
      client: caller.id,
      service: service.id,
      hook_instance: hookInstance,
      patient_id: context.patientId,
      encounter_id: context.encounterId ?? null,
      user_id: context.userId,
      model_version: service.version,
      delivery: service.silent ? 'silent' : overridden ? 'suppressed' : 'shown',
      fingerprint,
      findings: JSON.stringify(findings),
      suggestions: JSON.stringify(card.suggestions?.map(({ uuid, label }) => ({ uuid, label })) ?? []),
      focus: launchUrl === undefined ? null : focusOf(key, audit?.encounterId ?? context.encounterId),
    });
  }
  await store.recordCards(records);
  return views.filter((_, index) => records[index]?.delivery === 'shown').map(({ card }) => withLink(card, launchUrl));
}
