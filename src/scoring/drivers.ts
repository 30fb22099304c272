import type { Feature } from '../features/feature.js';
import { WHOLE_CHART } from '../features/next-visit.js';
import type { Encoder } from '../features/vocabulary.js';
import { compareEvents, compareText, type TimelineEvent } from '../timeline/timeline.js';

/** Something in the chart that moved a score. */
export interface Driver {
  /** `age`, `sex`, or a token: `ICD10CM/E11`, `RxNorm/6809`, `LOINC/2160-0`. */
  readonly subject: string;
  /** For an onset model: the subject with its result's bin or answer, such as `LOINC/8480-6#7`. */
  readonly token?: string;
  /** The sum of its features' SHAP values, before calibration: log-odds for a logistic model, votes for a forest. */
  readonly contribution: number;
  /** The chart entries behind it, oldest first. */
  readonly events: readonly TimelineEvent[];
}

/** A subject that the chart has and the model uses. */
export interface Subject {
  readonly subject: string;
  readonly columns: number[];
  events: readonly TimelineEvent[];
}

export function subjectsOf(features: readonly Feature[], encoder: Encoder): Subject[] {
  const subjects = new Map<string, Subject>();
  let current: Subject | undefined;
  for (const feature of features) {
    const { subject, events } = feature;
    const column = subject === WHOLE_CHART ? undefined : encoder.columnOf(feature);
    if (column === undefined) continue;
    if (current?.subject !== subject) current = subjects.get(subject);
    if (!current) subjects.set(subject, (current = { subject, columns: [], events }));
    current.columns.push(column);
    if (events !== current.events && events.length > 0) {
      current.events = [...new Set([...current.events, ...events])].sort(compareEvents);
    }
  }
  return [...subjects.values()];
}

/** `phi` holds the SHAP values by column. */
export function driversOf(subjects: readonly Subject[], phi: Float64Array): Driver[] {
  const drivers: Driver[] = [];
  for (const { subject, columns, events } of subjects) {
    let contribution = 0;
    for (const column of columns) contribution += phi[column]!;
    if (contribution !== 0) drivers.push({ subject, contribution, events });
  }
  return drivers.sort((a, b) => b.contribution - a.contribution || compareText(a.subject, b.subject));
}
