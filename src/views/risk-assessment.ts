import type { CodeableConcept, RiskAssessment } from 'fhir/r4.js';
import { limitsOf } from '../findings/finding.js';
import { DAY_MS } from '../platform/time.js';
import type { Model, Scores } from '../scoring/model.js';
import type { Terminology } from '../terminology/terminology.js';
import { EVENT_KINDS, type Timeline, type Visit } from '../timeline/timeline.js';
import { ICD10CM_SYSTEM } from './card.js';
import { escapeMarkdown } from './markdown.js';
import { describeLimits } from './phrases.js';

const outcomes = new WeakMap<Model, CodeableConcept[]>();

function outcomesOf(model: Model, terminology: Terminology): CodeableConcept[] {
  const concept = (code: string): CodeableConcept => ({
    coding: [{ system: ICD10CM_SYSTEM, code, display: terminology.title(`ICD10CM/${code}`) }],
  });
  if (!outcomes.has(model)) outcomes.set(model, model.labels.map(concept));
  return outcomes.get(model)!;
}

/** Every outcome that the model scores, with no threshold. Its limits go in the notes. */
export function riskAssessment(
  model: Model,
  scores: Scores,
  timeline: Timeline,
  { at, visit }: { at: number; visit?: Visit },
  terminology: Terminology,
): RiskAssessment {
  const limits = limitsOf(timeline, EVENT_KINDS, ({ time = at }) => time <= at, scores.outOfRange);
  const notes = describeLimits(limits, model).map((sentence) => ({ text: escapeMarkdown(sentence) }));
  const start = new Date(at).toISOString();
  const whenPeriod = model.onset && { start, end: new Date(at + model.onset.onset.horizonDays * DAY_MS).toISOString() };
  const prediction = outcomesOf(model, terminology)
    .map((outcome, label) => ({ outcome, probabilityDecimal: scores.probabilities[label]!, whenPeriod }))
    .filter(({ probabilityDecimal }) => !Number.isNaN(probabilityDecimal));
  return {
    resourceType: 'RiskAssessment',
    status: 'final',
    code: { coding: [{ system: 'urn:forechart:task', code: model.task }] },
    method: { coding: [{ system: 'urn:forechart:model', code: model.version }] },
    subject: { reference: `Patient/${timeline.patientId}` },
    ...(visit && { encounter: { reference: `Encounter/${visit.id}` } }),
    occurrenceDateTime: start,
    ...(prediction.length > 0 && { prediction }),
    ...(notes.length > 0 && { note: notes }),
  };
}
