// A hook's call, from its body to all that is to be stored, counted and sent.

import { hash } from 'node:crypto';
import type { Profile } from '../../evaluation/drift.js';
import type { Said } from '../../services/cards.js';
import type { Catalog } from '../../services/catalog.js';
import { profilesOf } from '../../services/drift.js';
import type { Service } from '../../services/services.js';
import type { Read } from '../../sources/fhir/shared-reads.js';
import type { Subject } from '../../store/drift-counts.js';
import type { CardRecord, HookCall } from '../../store/hook-calls.js';
import { auditOf } from '../../store/record-audit.js';
import { countOmissions, type Gap } from '../../timeline/timeline.js';
import type { Caller } from '../dependencies.js';
import { parseBody } from '../json.js';
import { focusOf, withLink } from '../smart/card-links.js';
import { answerHook } from './answer.js';
import { type HookRequest, parseHookRequest } from './request.js';

export interface HookJob {
  readonly kind: 'hook';
  readonly serviceId: string;
  readonly body: Uint8Array;
  readonly caller: Caller;
  /** Missing when the caller cannot launch the app. */
  readonly launchUrl?: string;
  readonly now: number;
}

export interface HookResult {
  readonly toStore: HookCall;
  /** The JSON of each of its cards. */
  readonly cards: readonly string[];
  readonly profiles: readonly (readonly [Subject, Profile])[];
  /** Missing when the call needed no chart. */
  readonly chart?: { readonly events: number; readonly unmapped: object; readonly gaps: readonly Gap[] };
}

function recordsOf(
  { views, audit }: Said,
  service: Service,
  { hookInstance, context }: HookRequest,
  { caller, launchUrl, now }: HookJob,
): CardRecord[] {
  return views.map(({ card, key, findings, substance }) => ({
    uuid: card.uuid,
    created_at: new Date(now).toISOString(),
    client: caller.id,
    service: service.id,
    hook_instance: hookInstance,
    patient_id: context.patientId,
    encounter_id: context.encounterId ?? null,
    user_id: context.userId,
    model_version: service.version,
    delivery: service.silent ? 'silent' : 'shown',
    fingerprint: hash('sha256', JSON.stringify([caller.id, service.id, context.patientId, substance])),
    findings: JSON.stringify(findings),
    suggestions: JSON.stringify(card.suggestions?.map(({ uuid, label }) => ({ uuid, label })) ?? []),
    focus: launchUrl === undefined ? null : focusOf(key, audit?.encounterId ?? context.encounterId),
  }));
}

export async function doHook(job: HookJob, { services, terminology }: Catalog, read: Read): Promise<HookResult> {
  const { caller, launchUrl, now } = job;
  const service = services.get(job.serviceId)!;
  const request = parseHookRequest(parseBody(job.body), service);
  const answer = await answerHook(service, request, caller, { terminology, now, read });
  const { views, audit, timeline } = answer;
  return {
    toStore: { cards: recordsOf(answer, service, request, job), audit: audit && auditOf(caller.id, audit, now) },
    cards: views.map(({ card }) => JSON.stringify(withLink(card, launchUrl))),
    profiles: timeline ? profilesOf(caller.id, now, timeline, answer) : [],
    chart: timeline && { events: timeline.events.length, unmapped: countOmissions(timeline), gaps: timeline.gaps },
  };
}
