import type { Feature } from '../features/feature.js';
import { WHOLE_CHART } from '../features/next-visit.js';
import type { Encoder } from '../features/vocabulary.js';
import type { Predictor } from '../learners/predictor.js';
import type { SparseRow } from '../learners/sparse.js';
import { compareEvents, compareText, type TimelineEvent } from '../timeline/timeline.js';

/** Something in the chart that moved a score. */
export interface Driver {
  /** `age`, `sex`, `season`, or a token: `ICD10CM/E11`, `RxNorm/6809`, `LOINC/2160-0`. */
  readonly subject: string;
  /** For an onset model: the subject with its result's bin or answer, such as `LOINC/8480-6#7`. */
  readonly token?: string;
  /** For an early-warning model, whose subjects are the keys of its attributes: the attribute in plain words. */
  readonly name?: string;
  /** Its share of the margin, in log-odds before calibration. */
  readonly contribution: number;
  /** The chart entries behind it, oldest first. */
  readonly events: readonly TimelineEvent[];
  /** The ids of the visits behind it. */
  readonly visits?: readonly string[];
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
    current.events = merged(current.events, events);
  }
  return [...subjects.values()];
}

/** The drivers of a linear or tree model's output, by its exact SHAP values. */
export function shapDrivers(
  subjects: readonly Subject[],
  predictor: Predictor,
  row: SparseRow,
  output: number,
): Driver[] {
  const phi = predictor.shap(row, output);
  const drivers: Driver[] = [];
  for (const { subject, columns, events } of subjects) {
    let contribution = 0;
    for (const column of columns) contribution += phi[column]!;
    if (contribution !== 0) drivers.push({ subject, contribution, events });
  }
  return drivers.sort(strongestFirst);
}

/** The mean of the members' explanations. */
export function blendDrivers(byMember: readonly (readonly Driver[])[]): Driver[] {
  const drivers = new Map<string, Driver>();
  for (const driver of byMember.flat()) {
    if (driver.subject === WHOLE_CHART) continue;
    const other = drivers.get(keyOf(driver));
    drivers.set(keyOf(driver), {
      ...driver,
      contribution: (other?.contribution ?? 0) + driver.contribution / byMember.length,
      events: other ? merged(other.events, driver.events) : driver.events,
    });
  }
  return [...drivers.values()].sort(strongestFirst);
}

const keyOf = ({ subject, token = subject }: Driver): string => token;

export function strongestFirst(a: Driver, b: Driver): number {
  return b.contribution - a.contribution || compareText(keyOf(a), keyOf(b));
}

function merged(a: readonly TimelineEvent[], b: readonly TimelineEvent[]): readonly TimelineEvent[] {
  return a === b || b.length === 0 ? a : [...new Set([...a, ...b])].sort(compareEvents);
}
