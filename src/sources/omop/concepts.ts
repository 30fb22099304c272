// The few concepts of OMOP's own vocabularies that decide how a row is read. Their ids never change, so they need no
// vocabulary. The lists are model-labelled.

import type { Sex, TimelineEvent, Visit } from '../../timeline/timeline.js';

const byId = <T>(...groups: (readonly [T, readonly number[]])[]): ReadonlyMap<string, T> =>
  new Map(groups.flatMap(([value, ids]) => ids.map((id) => [String(id), value] as const)));
const span = (first: number, last: number): number[] => Array.from({ length: last - first + 1 }, (_, at) => first + at);

export const SEXES = byId<Sex>(['male', [8507]], ['female', [8532]]);

/** In the words of US Core's categories. */
export const RACES = byId(
  ['White', [8527]],
  ['Black or African American', [8516]],
  ['Asian', [8515]],
  ['American Indian or Alaska Native', [8657]],
  ['Native Hawaiian or Other Pacific Islander', [8557]],
);
export const ETHNICITIES = byId(['Hispanic or Latino', [38003563]], ['Not Hispanic or Latino', [38003564]]);

export const VISITS = byId<Visit['code']>(
  // Inpatient visit, the same by way of the emergency room, inpatient hospital, intensive and critical care, observation.
  ['Visit/IP', [9201, 262, 8717, 32037, 581379, 581385]],
  ['Visit/ER', [9203, 8870, 581381]],
);
export const STILL_A_PATIENT = '32220';

export const OPERATORS = byId<TimelineEvent['comparator']>(
  ['<', [4171756]],
  ['<=', [4171754]],
  ['>=', [4171755]],
  ['>', [4172704]],
);

// Before 2020, a diagnosis's type also gave its place on the claim.
const INPATIENT_DETAIL = [...span(38000184, 38000198), ...span(44818709, 44818713)];
const INPATIENT_HEADER = span(38000200, 38000214);
const OUTPATIENT = [span(38000215, 38000229), span(38000230, 38000244)];
const INPATIENT_PRIMARY = [38000183, 38000199];

/** The type concepts of billing records, each with its kind of claim if that is not the facility's. */
export const CLAIMS = byId<string | undefined>(
  [undefined, [32019, 32810, 32812, 32821, ...span(32844, 32846), ...span(32853, 32855), ...span(32859, 32861)]],
  [undefined, [...INPATIENT_PRIMARY, ...INPATIENT_DETAIL, ...INPATIENT_HEADER, ...OUTPATIENT.flat()]],
  ['professional', span(32871, 32873)],
  ['pharmacy', [32869]],
  ['oral', [32816]],
);

/** By a diagnosis's status or type. An admission's primary diagnosis is not the stay's principal one. */
export const RANKS = byId(
  [1, [32902, 32903, 44786627, ...INPATIENT_PRIMARY]],
  ...[INPATIENT_DETAIL, INPATIENT_HEADER, ...OUTPATIENT].flatMap((ids) => ids.map((id, at) => [at + 1, [id]] as const)),
);

/** When a diagnosis was made, by its status or type: at `discharge`, or `early`, which is to say on its own date. */
export const STAGES = byId(
  // Discharge and final diagnoses, and discharge records and summaries.
  ['discharge', [32896, 32903, 32909, 4230359, 32823, 32824]],
  // Admission and preliminary diagnoses; admission notes, chief complaints and problem lists.
  ['early', [32890, 32901, 32907, 4203942, 32899, 4033240, 32819, 32822, 42894222, 32840, 38000245]],
);
export const PRELIMINARY: ReadonlySet<string> = new Set(['32899', '4033240']);
