// The wire types of https://cds-hooks.hl7.org/#card-attributes, as far as we send them.

import { randomUUID } from 'node:crypto';
import type { Coding, Condition, FhirResource, Task } from 'fhir/r4.js';
import type { Terminology } from '../terminology/terminology.js';

export const ICD10CM_SYSTEM = 'http://hl7.org/fhir/sid/icd-10-cm';
export const MAX_SUMMARY_LENGTH = 139;

export interface Suggestion {
  readonly label: string;
  readonly uuid: string;
  readonly actions: readonly { type: 'create'; description: string; resource: FhirResource }[];
}

export interface Link {
  readonly label: string;
  readonly url: string;
  readonly type: 'smart';
  readonly appContext: string;
}

export interface Card {
  readonly uuid: string;
  readonly summary: string;
  readonly detail: string;
  readonly indicator: 'info' | 'warning';
  readonly source: { readonly label: string; readonly topic: Coding };
  readonly suggestions?: readonly Suggestion[];
  readonly selectionBehavior: 'any';
  readonly overrideReasons: readonly Coding[];
  readonly links?: readonly Link[];
}

/** A card, with what the store keeps of it. */
export interface CardView {
  readonly card: Card;
  /** The key of the finding that it leads with. A card that says what was not assessed has none. */
  readonly key?: string;
  /** `task` is there where a service has several. A possibly undiagnosed disease has no probability. */
  readonly findings: readonly {
    readonly code: string;
    readonly probability?: number;
    readonly task?: string;
    /** The ids of the rules that an early warning showed. */
    readonly rules?: readonly string[];
  }[];
  /** Equal for two cards that say the same on the same grounds, though their probabilities drift by the day. */
  readonly substance: string;
}

/** The override that speaks only for the user who gave it. */
export const WRONG_RECIPIENT = 'inappropriate-recipient';

export const OVERRIDE_REASONS: readonly Coding[] = [
  { code: 'cds-not-applicable', display: 'Does not apply to this patient' },
  { code: 'need-more-info', display: 'Need more information' },
  { code: WRONG_RECIPIENT, display: 'Meant for someone else' },
].map((reason) => ({ system: 'http://terminology.hl7.org/CodeSystem/non-adherence-reason-codes', ...reason }));

export function makeCard(content: {
  summary: string;
  paragraphs: readonly string[];
  /** Epic remembers overrides by the code, which must be alphanumeric and stable. */
  topic: { code: string; display: string };
  indicator?: Card['indicator'];
  suggestions?: readonly Suggestion[];
}): Card {
  const { summary, paragraphs, topic, indicator = 'info', suggestions } = content;
  return {
    uuid: randomUUID(),
    summary: summary.length > MAX_SUMMARY_LENGTH ? `${summary.slice(0, MAX_SUMMARY_LENGTH - 1)}…` : summary,
    detail: paragraphs.filter(Boolean).join('\n\n'),
    indicator,
    source: { label: 'Forechart', topic: { system: 'urn:forechart:topic', ...topic } },
    suggestions: suggestions?.length ? suggestions : undefined,
    selectionBehavior: 'any',
    overrideReasons: OVERRIDE_REASONS,
  };
}

export interface Subject {
  readonly patientId: string;
  /** Without it there is nothing to add a code to. */
  readonly encounterId?: string;
}

const ENCOUNTER_DIAGNOSIS = {
  system: 'http://terminology.hl7.org/CodeSystem/condition-category',
  code: 'encounter-diagnosis',
};

export function suggestCode(
  code: string,
  { patientId, encounterId }: Subject,
  terminology: Terminology,
  category: { system?: string; code: string } = ENCOUNTER_DIAGNOSIS,
): Suggestion {
  const display = terminology.title(`ICD10CM/${code}`) ?? code;
  const label = `Add ${code} ${display} to this encounter`;
  const resource: Condition = {
    resourceType: 'Condition',
    category: [{ coding: [category] }],
    code: { coding: [{ system: ICD10CM_SYSTEM, code, display }], text: display },
    subject: { reference: `Patient/${patientId}` },
    encounter: { reference: `Encounter/${encounterId}` },
  };
  // Epic shows the action's description in place of the label, and would preselect `isRecommended`.
  return { label, uuid: randomUUID(), actions: [{ type: 'create', description: label, resource }] };
}

/** https://hl7.org/fhir/R4/task.html. The EHR chooses its owner. */
export function suggestTask(label: string, { patientId, encounterId }: Subject, content: Partial<Task>): Suggestion {
  const resource: Task = {
    resourceType: 'Task',
    status: 'requested',
    intent: 'order',
    for: { reference: `Patient/${patientId}` },
    ...(encounterId !== undefined && { encounter: { reference: `Encounter/${encounterId}` } }),
    ...content,
  };
  return { label, uuid: randomUUID(), actions: [{ type: 'create', description: label, resource }] };
}
