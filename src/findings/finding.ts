import type { Driver, Model, Scores } from '../scoring/model.js';
import type { Occasion as ScoredOccasion } from '../tasks/task.js';
import type { EventKind, Omission, Sex, Timeline } from '../timeline/timeline.js';

/** A model as a site has it. */
export interface SiteModel extends Model {
  /** Only if it began as a starter: the outcomes whose probabilities the site has refitted. */
  readonly recalibrated?: readonly string[];
}

/** Recalibration changes a starter's probabilities, and not what its cohorts taught it. */
export const hasPublicWeights = ({ starter, recalibrated }: SiteModel): boolean =>
  starter || recalibrated !== undefined;

/** Whether a card that gives these outcomes' probabilities must say that they are a starter's. */
export function isStarterFor({ starter, recalibrated = [] }: SiteModel, outcomes: readonly string[]): boolean {
  return starter && (outcomes.length === 0 || outcomes.some((outcome) => !recalibrated.includes(outcome)));
}

/** When, and for which visit, findings are wanted. */
export interface Occasion extends ScoredOccasion {
  /** A code that was on the visit by then is not raised. Live, that is every code on it. */
  readonly codedBy: number;
}

/** A code, how likely it is, and what in the patient's own chart says so. */
export interface Finding {
  /** An ICD-10-CM category. */
  readonly code: string;
  readonly probability: number;
  /** What raised the model's score the most. */
  readonly drivers: readonly Driver[];
}

/** What a reader must know to weigh a set of findings. */
export interface Limits {
  /** The parts of the chart that could not be read. */
  readonly unread: readonly string[];
  /** The records that were read and could not be mapped. */
  readonly unmapped: readonly Omission[];
  /** How the chart differs from all that the model was trained on. */
  readonly outOfRange: Scores['outOfRange'];
}

/** The two drivers that are no chart entries. */
export interface Person {
  readonly age?: number;
  readonly sex?: Sex;
}

export interface Report<T extends Finding> {
  readonly findings: readonly T[];
  readonly limits: Limits;
  readonly model: Model;
  /** All that the model said. Missing where the patient is not one that it is for. */
  readonly scores?: Scores;
  readonly patient: Person;
}

/** Whether the probabilities are fit to show: the model saw a whole chart, like those that it learnt from. */
export function isCalibrated({ unread, outOfRange }: Limits): boolean {
  return unread.length === 0 && outOfRange.length === 0;
}

/** Whether the diagnoses that the service cannot do without were all read. */
export function hasWholeDiagnoses({ gaps }: Timeline): boolean {
  return !gaps.some(({ essential, kind }) => essential && kind === 'diagnosis');
}

/** The limits that bear on a score which reads the given kinds of event, and the omissions that `matters` picks. */
export function limitsOf(
  timeline: Timeline,
  kinds: readonly (EventKind | 'visit')[],
  matters: (omission: Omission) => boolean,
  outOfRange: Scores['outOfRange'],
): Limits {
  const omissions = timeline.omissions.filter((omission) => kinds.includes(omission.kind) && matters(omission));
  const gaps = timeline.gaps.filter(({ kind }) => kind === undefined || kinds.includes(kind));
  const unreadable = omissions.filter(({ reason }) => reason === 'unreadable').map(({ label }) => label);
  return {
    unread: [...gaps.map(({ description }) => description), ...new Set(unreadable.sort())],
    unmapped: omissions.filter(({ reason }) => reason !== 'unreadable'),
    outOfRange,
  };
}

/** A driver that adds less than this share of the strongest one's push is noise on a card. */
const MIN_SHARE_OF_TOP = 0.3;

export function strongestDrivers(drivers: readonly Driver[], count: number): Driver[] {
  const raising = drivers.filter(({ contribution }) => contribution > 0);
  return raising
    .filter(({ contribution }) => contribution >= MIN_SHARE_OF_TOP * raising[0]!.contribution)
    .slice(0, count);
}
