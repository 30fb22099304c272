import type { CodeableConcept, RiskAssessment } from 'fhir/r4.js';
import { limitsOf } from '../findings/finding.js';
import { memoize } from '../platform/memo.js';
import type { Model, Scores } from '../scoring/model.js';
import { describeCohort } from '../tasks/onset/definition.js';
import { meets } from '../tasks/onset/rules.js';
import { windowOf } from '../tasks/onset/window.js';
import { icd10cmTitle } from '../terminology/icd10cm.js';
import { EVENT_KINDS, type Timeline, type Visit } from '../timeline/timeline.js';
import { ICD10CM_SYSTEM } from './card.js';
import { escapeMarkdown } from './markdown.js';
import { describeLimits } from './phrases.js';

const outcomeOf = memoize((code): CodeableConcept => ({
  coding: [{ system: ICD10CM_SYSTEM, code, display: icd10cmTitle(code) }],
}));

/** A patient's place among a population for one outcome, and what raised their score most. */
export interface Ranked {
  readonly rank: number;
  readonly reasons: readonly string[];
}

function rationaleOf(ranked: Ranked | undefined): string | undefined {
  return ranked && [`Rank ${ranked.rank}`, ranked.reasons.join('; ')].filter(Boolean).join(': ');
}

/** Every outcome that the model scores, with no threshold. Its limits go in the notes, as does a visit that it generates. */
export async function riskAssessment(
  model: Model,
  scores: Scores,
  timeline: Timeline,
  { at, visit }: { at: number; visit?: Visit },
  ranks?: ReadonlyMap<number, Ranked>,
): Promise<RiskAssessment> {
  const limits = limitsOf(timeline, EVENT_KINDS, ({ time = at }) => time <= at, scores.outOfRange);
  const sentences = describeLimits(limits, model);
  const rules = model.onset?.onset;
  if (rules && !rules.requires.every((criterion) => meets(criterion, timeline, at))) {
    sentences.push(
      `The model is for people ${describeCohort(rules)}. This patient is not one, so its number means nothing.`,
    );
  }
  const warning = model.warning?.description.warning;
  const fault = model.warning?.cohortFault(timeline, at);
  if (fault) {
    const cohort = `The model is for patients with ${warning!.cohort.name}`;
    sentences.push(`${cohort}. This patient is outside that cohort (${fault}), so its number means nothing.`);
  }
  sentences.push(...(scores.caveats ?? []));
  const generated = await scores.generate?.();
  if (generated)
    sentences.push(`Generated next visit, in order of priority: ${generated.join(', ') || 'no diagnosis'}.`);
  const notes = sentences.map((sentence) => ({ text: escapeMarkdown(sentence) }));
  const span = rules ?? (warning && { gapDays: 0, horizonDays: warning.horizonDays });
  const window = span && windowOf(span, at);
  const outcomeFor = (code: string): CodeableConcept =>
    warning ? { coding: [{ system: 'urn:forechart:outcome', code, display: warning.outcome.name }] } : outcomeOf(code);
  const whenPeriod = window && { start: new Date(window.start).toISOString(), end: new Date(window.end).toISOString() };
  const prediction = scores.codes
    .map((code, label) => ({
      outcome: outcomeFor(code),
      probabilityDecimal: scores.probabilities[label]!,
      whenPeriod,
      rationale: rationaleOf(ranks?.get(label)),
    }))
    .filter(({ probabilityDecimal }) => !Number.isNaN(probabilityDecimal));
  return {
    resourceType: 'RiskAssessment',
    status: 'final',
    code: { coding: [{ system: 'urn:forechart:task', code: model.task }] },
    method: { coding: [{ system: 'urn:forechart:model', code: model.version }] },
    subject: { reference: `Patient/${timeline.patientId}` },
    ...(visit && { encounter: { reference: `Encounter/${visit.id}` } }),
    occurrenceDateTime: new Date(at).toISOString(),
    ...(prediction.length > 0 && { prediction }),
    ...(notes.length > 0 && { note: notes }),
  };
}
