import { z } from 'zod';
import { DAY_MS } from '../../platform/time.js';
import { HABITS } from '../../terminology/answers.js';
import { isOverBy } from '../../timeline/hospital.js';
import { ageInYears, EVENT_KINDS, type Sex, type Timeline, type Visit } from '../../timeline/timeline.js';
import type { Extent } from '../feature.js';
import { historyOf, type Trail } from '../history.js';
import { withoutHospitalDrugs } from './home-drugs.js';

/** What can be left out besides a kind of event. Without `values` a result says only that the test was done. */
const FEATURE_GROUPS = ['age', 'sex', 'values', 'habits', 'hospital-drugs'] as const;

const TEN_YEARS = 3650;

/** What an onset model reads. */
export const inputsSchema = z.strictObject({
  lookbackDays: z
    .partialRecord(z.enum(EVENT_KINDS), z.int().positive())
    .default({ diagnosis: TEN_YEARS, drug: TEN_YEARS, procedure: TEN_YEARS, measurement: TEN_YEARS }),
  /** How far back it reads emergency visits and stays, the paper's admission types. 0 is not at all. */
  admissionDays: z.int().nonnegative().default(TEN_YEARS),
  without: z.array(z.enum(FEATURE_GROUPS)).default([]),
  /** Tokens that the cohort has wrong. */
  ignore: z.array(z.string()).default([]),
});

export type Inputs = z.output<typeof inputsSchema>;

/** A chart as an onset model sees it. Both its features and its token sequence are made from this. */
export interface OnsetChart {
  readonly at: number;
  readonly age?: number;
  readonly sex?: Sex;
  readonly trails: readonly Trail[];
  readonly admissions: readonly Visit[];
  readonly withValues: boolean;
}

export function onsetChart(timeline: Timeline, at: number, inputs: Inputs): OnsetChart {
  const { lookbackDays, admissionDays, without, ignore } = inputs;
  const isRead = ({ token }: Trail): boolean =>
    !ignore.includes(token) && !(without.includes('habits') && HABITS.has(token));
  const events = without.includes('hospital-drugs')
    ? withoutHospitalDrugs(timeline.events, timeline.visits)
    : timeline.events;
  return {
    at,
    age: without.includes('age') ? undefined : ageInYears(timeline, at),
    sex: without.includes('sex') ? undefined : timeline.sex,
    trails: historyOf({ ...timeline, events }, { at }, lookbackDays).trails.filter(isRead),
    admissions: timeline.visits.filter(
      (visit) => visit.code !== 'Visit/OP' && isOverBy(visit, at) && at - visit.start < admissionDays * DAY_MS,
    ),
    withValues: !without.includes('values'),
  };
}

/** Only the codes that the model knows are counted: it is blind to the rest, however many there are. */
export function extentOf({ age, sex, trails, admissions }: OnsetChart, isKnown: (token: string) => boolean): Extent {
  const count = (wanted: Trail['kind']): number =>
    trails.filter(({ kind, token }) => kind === wanted && isKnown(token)).length;
  return {
    age,
    sex: sex && Number(sex === 'female'),
    'distinct diagnoses': count('diagnosis'),
    'distinct drugs': count('drug'),
    'emergency visits and stays': admissions.length,
  };
}
