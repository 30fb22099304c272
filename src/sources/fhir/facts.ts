// Plain facts as the resources that would state them. A source of rows that goes through here gets, by construction,
// the Timeline that FHIR gives for the same facts.

import type { CodeableConcept, Encounter, FhirResource, Quantity, Reference } from 'fhir/r4.js';
import type { Coding } from '../../terminology/terminology.js';
import { compareEvents, type Timeline, type TimelineEvent, type Visit } from '../../timeline/timeline.js';
import { Chart } from './chart.js';
import { type TimelineOptions, toTimeline } from './to-timeline.js';

export interface Term {
  readonly codings: readonly Coding[];
  readonly text?: string;
}

/** Every date is in ISO 8601. */
export interface VisitFact {
  readonly id: string;
  readonly code: Visit['code'];
  readonly start: string;
  readonly end?: string;
  readonly open: boolean;
}

export type Fact = {
  /** What its events name as their source. */
  readonly source: string;
  readonly term: Term;
  readonly date: string;
  readonly visit?: string;
} & (
  | {
      readonly is: 'documented';
      /** It was made only when its visit ended, whatever its date. */
      readonly atClose: boolean;
      readonly ended?: string;
      readonly rank?: number;
      readonly provisional: boolean;
    }
  | { readonly is: 'billed'; readonly ended?: string; readonly rank?: number; readonly claim?: string }
  | {
      readonly is: 'result';
      readonly value?: number;
      readonly comparator?: TimelineEvent['comparator'];
      /** The standard one, and the source's own spelling. */
      readonly units: readonly [string | undefined, string | undefined];
      readonly answer?: Term;
    }
  | { readonly is: 'drug'; readonly route: Term }
  | { readonly is: 'procedure'; readonly billedOn?: string }
  | { readonly is: 'payer' }
);

const CLASSES = { 'Visit/IP': 'IMP', 'Visit/ER': 'EMER', 'Visit/OP': 'AMB' } as const;
const CLAIM_TYPES = 'http://terminology.hl7.org/CodeSystem/claim-type';

const conceptOf = ({ codings, text }: Term): CodeableConcept => ({ coding: codings as Coding[], text });

/** It lacks the elements that FHIR requires and our readers do not. */
function resourceOf(fact: Fact, id: string): Partial<FhirResource> {
  const { date } = fact;
  const code = conceptOf(fact.term);
  const encounter: Reference | undefined = fact.visit === undefined ? undefined : { reference: `urn:${fact.visit}` };
  const item = encounter && [{ sequence: 1, productOrService: {}, encounter: [encounter] }];
  switch (fact.is) {
    case 'documented':
      return {
        resourceType: 'Condition',
        id,
        code,
        encounter,
        onsetDateTime: fact.atClose ? undefined : date,
        clinicalStatus: fact.ended === undefined ? undefined : { coding: [{ code: 'resolved' }] },
        verificationStatus: fact.provisional ? { coding: [{ code: 'provisional' }] } : undefined,
      };
    case 'billed':
      return {
        resourceType: 'Claim',
        id,
        item,
        type: fact.claim === undefined ? undefined : { coding: [{ system: CLAIM_TYPES, code: fact.claim }] },
        created: date,
        billablePeriod: { start: date, end: fact.ended },
        diagnosis: [{ sequence: fact.rank!, diagnosisCodeableConcept: code }],
      };
    case 'result': {
      const { value, comparator, units, answer } = fact;
      const quantity: Quantity = { code: units[0], unit: units[1], value, comparator };
      const written = value === undefined ? answer : undefined;
      return {
        resourceType: 'Observation',
        id,
        code,
        encounter,
        effectiveDateTime: date,
        valueQuantity: value === undefined && !written ? undefined : quantity,
        valueCodeableConcept: written && conceptOf(written),
        valueString: written?.text,
      };
    }
    case 'drug':
      return {
        resourceType: 'MedicationRequest',
        id,
        encounter,
        medicationCodeableConcept: code,
        authoredOn: date,
        dosageInstruction: [{ route: conceptOf(fact.route) }],
      };
    case 'procedure':
      return fact.billedOn === undefined
        ? { resourceType: 'Procedure', id, code, encounter, performedDateTime: date }
        : {
            resourceType: 'Claim',
            id,
            item,
            created: fact.billedOn,
            procedure: [{ sequence: 1, date, procedureCodeableConcept: code }],
          };
    case 'payer':
      return { resourceType: 'Coverage', id, type: code, period: { start: date } };
  }
}

/** The Timeline says nothing of the person. A visit's id must have no colon. */
export function timelineOfFacts(
  visits: readonly VisitFact[],
  facts: readonly Fact[],
  options: TimelineOptions,
): Timeline {
  const encounters = new Map<string | undefined, Encounter>(
    visits.map(({ id, code, start, end, open }) => [
      id,
      {
        resourceType: 'Encounter',
        id,
        status: open ? 'in-progress' : 'finished',
        class: { code: CLASSES[code] },
        period: { start, end },
      },
    ]),
  );
  const chart = new Chart([...encounters.values()].map((resource) => ({ resource })));
  facts.forEach((fact, index) => {
    chart.add({ resource: resourceOf(fact, String(index)) as FhirResource });
    const encounter = fact.is === 'documented' && fact.rank !== undefined && encounters.get(fact.visit);
    if (encounter)
      (encounter.diagnosis ??= []).push({ condition: { reference: `Condition/${index}` }, rank: fact.rank });
  });

  const timeline = toTimeline(chart, options);
  const events = timeline.events as (TimelineEvent & { source: string })[];
  for (const event of events) event.source = facts[Number(event.source.slice(event.source.indexOf('/') + 1))]!.source;
  events.sort(compareEvents);
  return timeline;
}
