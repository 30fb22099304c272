import type { Encounter, Reference } from 'fhir/r4.js';
import { DAY_MS } from '../../platform/time.js';
import { compareText, type Visit } from '../../timeline/timeline.js';
import type { Chart } from './chart.js';
import type { Dates, Moment } from './dates.js';
import { textOf } from './elements.js';

const VOIDED = new Set(['entered-in-error', 'cancelled']);
const INPATIENT_CLASSES = new Set(['IMP', 'ACUTE', 'NONAC', 'OBSENC', 'SS', 'INPATIENT']);
const EMERGENCY_CLASSES = new Set(['EMER', 'EMERGENCY']);
const OPEN = new Set(['arrived', 'triaged', 'in-progress', 'onleave']);
const MAX_NESTING = 8;

/** Where an event's encounter puts it. */
export interface Placement {
  /** The outermost encounter that it is a part of. */
  readonly visit: string;
  readonly isPart?: boolean;
  readonly start?: Moment;
  /** The encounter's end, or its start while it has none: by then, what it holds had been recorded. */
  readonly close?: Moment;
}

export interface Encounters {
  readonly visits: readonly Visit[];
  /** A finished emergency visit or stay has no date, and so is not among them. */
  readonly hasUndatedAdmission: boolean;
  place(reference: Reference | undefined): Placement | undefined;
  placeById(id: string): Placement;
}

const classOf = (encounter: Encounter): string => textOf(encounter.class?.code)?.toUpperCase() ?? '';
const isEmergency = (encounter: Encounter): boolean => EMERGENCY_CLASSES.has(classOf(encounter));

/**
 * Class alone misses many stays: some systems file an admission under the way in (`EMER`, `AMB`). So a stay is also
 * an encounter that lasts a day, or one with admission details that is more than a lone emergency visit.
 */
function classify(encounter: Encounter, durationMs: number, hasParts: boolean): Visit['code'] {
  if (INPATIENT_CLASSES.has(classOf(encounter)) || durationMs >= DAY_MS) return 'Visit/IP';
  const emergency = isEmergency(encounter);
  if (encounter.hospitalization && (hasParts || !emergency)) return 'Visit/IP';
  return emergency ? 'Visit/ER' : 'Visit/OP';
}

export function readEncounters(chart: Chart, dates: Dates): Encounters {
  const encounters = new Map([...chart.all('Encounter')].filter(([, { status }]) => !VOIDED.has(status)));

  const outermost = (id: string): string => {
    let root = id;
    for (let depth = 0; depth < MAX_NESTING; depth++) {
      const parent = chart.idIn(encounters.get(root)?.partOf, 'Encounter');
      if (parent === undefined || !encounters.has(parent)) return root;
      root = parent;
    }
    return id;
  };

  const placements = new Map<string, Placement & { end?: Moment }>();
  const parts = new Map<string, string[]>();
  for (const [id, { period }] of encounters) {
    const [start, end] = [dates.first(period?.start), dates.first(period?.end)];
    const visit = outermost(id);
    placements.set(id, { visit, isPart: visit !== id, start: start ?? end, end, close: end ?? start });
    if (visit === id) continue;
    if (!parts.has(visit)) parts.set(visit, []);
    parts.get(visit)?.push(id);
  }

  const visits: Visit[] = [];
  let hasUndatedAdmission = false;
  for (const [id, encounter] of encounters) {
    const { visit, start, end } = placements.get(id)!;
    if (visit !== id) continue;
    if (!start) {
      hasUndatedAdmission ||= encounter.status === 'finished' && classify(encounter, 0, false) !== 'Visit/OP';
      continue;
    }
    const open = OPEN.has(encounter.status);
    const planned = encounter.status === 'planned';
    // An open encounter's end is only a plan.
    const ended = open || planned ? undefined : end;
    // An office visit that is still open after a day was only never closed.
    const durationMs = (ended?.time ?? (open && isEmergency(encounter) ? dates.now : start.time)) - start.time;
    // A discharge date with no time of day takes in the whole of that day.
    const lastInstant = ended && ended.time + (encounter.period?.end?.length === 10 ? DAY_MS - 1 : 0);
    visits.push({
      id,
      code: classify(encounter, durationMs, parts.has(id)),
      start: start.time,
      end: lastInstant,
      state: planned ? 'planned' : encounter.status === 'finished' || ended ? 'finished' : 'open',
      parts: parts.get(id),
    });
  }

  const placeById = (id: string): Placement => placements.get(id) ?? { visit: id };
  return {
    visits: visits.sort((a, b) => a.start - b.start || compareText(a.id, b.id)),
    hasUndatedAdmission,
    placeById,
    place(reference) {
      const id = chart.idIn(reference, 'Encounter');
      return id === undefined ? undefined : placeById(id);
    },
  };
}
