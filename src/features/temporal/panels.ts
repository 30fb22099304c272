// The paper's health-system features: what the patients of one primary care provider are like.

import { z } from 'zod';
import { groupBy } from '../../platform/groups.js';
import { YEAR_MS } from '../../platform/time.js';
import { isOverBy } from '../../timeline/hospital.js';
import { primaryCareAt } from '../../timeline/places.js';
import { ageInYears, firstRecordOf, type Timeline } from '../../timeline/timeline.js';
import type { Declared, Fact } from './declared.js';

/** A bundle keeps these figures, and those of fewer people could point to one of them. */
const MIN_PATIENTS = 11;

const panelSchema = z.object({
  patients: z.int(),
  cohort: z.int(),
  /** The share who had an emergency visit or a stay in the year before. */
  hospitalUse: z.number(),
  age: z.number().optional(),
  races: z.record(z.string(), z.int()).optional(),
});

/** Each provider's panel as it stood at a few times, oldest first. */
export const panelsSchema = z.array(z.object({ at: z.number(), providers: z.record(z.string(), panelSchema) }));

export type Panels = z.output<typeof panelsSchema>;
type Panel = z.output<typeof panelSchema>;

export const panelFactsOf = ({ attributes }: Declared): string[] =>
  Object.values(attributes).flatMap(({ fact }) => (fact?.startsWith('panel-') ? fact : []));

interface PanelOptions {
  isInCohort(this: void, timeline: Timeline, at: number): boolean;
  readonly withRace: boolean;
}

function panelOf(patients: readonly Timeline[], at: number, { isInCohort, withRace }: PanelOptions): Panel {
  const users = patients.filter(({ visits }) =>
    visits.some((visit) => visit.code !== 'Visit/OP' && isOverBy(visit, at) && at - visit.start < YEAR_MS),
  );
  const ages = patients.flatMap((timeline) => ageInYears(timeline, at) ?? []);
  const races = [...groupBy(patients, ({ race }) => race)].flatMap(([race, { length }]) =>
    race !== undefined && length >= MIN_PATIENTS ? [[race, length] as const] : [],
  );
  return {
    patients: patients.length,
    cohort: patients.filter((timeline) => isInCohort(timeline, at)).length,
    hospitalUse: Number((users.length / patients.length).toFixed(3)),
    ...(ages.length > 0 && { age: Number((ages.reduce((sum, age) => sum + age) / ages.length).toFixed(1)) }),
    ...(withRace && { races: Object.fromEntries(races) }),
  };
}

/** A snapshot reads nothing after its time, so a later prediction may use it whoever's chart went into it. */
export function fitPanels(people: readonly Timeline[], times: readonly number[], options: PanelOptions): Panels {
  return times.map((at) => {
    const living = people.filter((timeline) => firstRecordOf(timeline, at) <= at && (timeline.death ?? Infinity) > at);
    const providers = [...groupBy(living, (timeline) => primaryCareAt(timeline, at))].flatMap(([id, patients]) =>
      id !== undefined && patients.length >= MIN_PATIENTS ? [[id, panelOf(patients, at, options)] as const] : [],
    );
    return { at, providers: Object.fromEntries(providers) };
  });
}

/** Undefined where it is not known. */
export function factOf(fact: Fact, timeline: Timeline, at: number, panels: Panels): number | undefined {
  if (fact === 'age') return ageInYears(timeline, at);
  if (fact === 'female') return timeline.sex && Number(timeline.sex === 'female');
  const own = <T>(table: Record<string, T> | undefined, key: string | undefined): T | undefined =>
    table && key !== undefined && Object.hasOwn(table, key) ? table[key] : undefined;
  const panel = own(panels.findLast((snapshot) => snapshot.at <= at)?.providers, primaryCareAt(timeline, at));
  if (!panel) return undefined;
  return {
    'panel-patients': panel.patients,
    'panel-cohort': panel.cohort,
    'panel-hospital-use': panel.hospitalUse,
    'panel-age': panel.age,
    'panel-same-race': timeline.race === undefined ? undefined : (own(panel.races, timeline.race) ?? 0),
  }[fact];
}
