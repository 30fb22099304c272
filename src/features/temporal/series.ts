// A chart's attributes as they were known at one time.

import { memoize } from '../../platform/memo.js';
import { DAY_MS, utcDay } from '../../platform/time.js';
import type { Environment, EnvironmentVariable } from '../../sources/environment/environment.js';
import { setOf } from '../../tasks/codes.js';
import { isIn } from '../../tasks/warning/definition.js';
import { diagnosesOf } from '../../tasks/warning/visits.js';
import { isOverBy } from '../../timeline/hospital.js';
import { homeAt } from '../../timeline/places.js';
import type { Timeline, TimelineEvent } from '../../timeline/timeline.js';
import type { Attribute } from './declared.js';
import { factOf, type Panels } from './panels.js';

/** A chart event, a visit (which has the value 1), a day's air or weather, or a fact. */
export type Point = Pick<TimelineEvent, 'time' | 'code' | 'value' | 'undated' | 'visit'>;

export const isEvent = (point: Point): point is TimelineEvent => 'kind' in point;

/** What attributes read besides the chart. */
export interface Surroundings {
  readonly environment: Environment;
  readonly panels: Panels;
}

/** A local day is over everywhere by the end of the next day in UTC, so its point is dated then. */
const ENVIRONMENT_LAG_DAYS = 1;

const NONE: readonly Point[] = [];

function exposureOf(
  variable: EnvironmentVariable,
  timeline: Timeline,
  { at, days }: { at: number; days: number },
  environment: Environment,
): Point[] {
  const home = homeAt(timeline, at);
  const position = home && environment.locate(home);
  if (!position) return [];
  const first = utcDay(at + 1) - ENVIRONMENT_LAG_DAYS - days;
  const points: Point[] = [];
  environment.daily(variable, position, first, first + days - 1).forEach((value, i) => {
    const time = (first + i + 1 + ENVIRONMENT_LAG_DAYS) * DAY_MS - 1;
    if (!Number.isNaN(value)) points.push({ time, code: variable, value });
  });
  return points;
}

function visitsOf({ visits, codes }: Attribute, timeline: Timeline, at: number): Point[] {
  return timeline.visits
    .filter((visit) => isIn(visits!, visit) && isOverBy(visit, at))
    .filter((visit) => !codes || diagnosesOf(timeline, visit, at).some(({ code }) => setOf(codes)(code)))
    .map(({ id, code, start }) => ({ time: start, code, visit: id, value: 1 }));
}

function pointOf(attribute: Attribute, event: TimelineEvent, stays: ReadonlySet<string | undefined>): Point | false {
  const { answers, valid, homeDrugs } = attribute;
  if (event.kind === 'drug') return (homeDrugs ? !stays.has(event.visit) : !event.localForm) && event;
  if (event.kind !== 'measurement') return !event.provisional && event;
  const { value, answer } = event;
  if (answers) return answer !== undefined && { ...event, value: Number(answers.includes(answer)) };
  return value !== undefined && (!valid || (value >= valid[0] && value <= valid[1])) && event;
}

/**
 * The function returned gives each attribute's points that were known at `at`, in order of time.
 * `reachMs` says, by attribute, how far back to interpolate the environment.
 */
export function seriesReader(
  attributes: readonly Attribute[],
  reachMs: readonly number[],
  { environment, panels }: Surroundings,
): (timeline: Timeline, at: number) => (readonly Point[])[] {
  const indexes = (wanted: (attribute: Attribute) => unknown): number[] =>
    [...attributes.keys()].filter((index) => wanted(attributes[index]!));
  const ofCode = memoize((code) =>
    indexes(
      ({ codes, localCodes, visits }) => !visits && ((codes && setOf(codes)(code)) || localCodes?.includes(code)),
    ),
  );
  const ofKind = memoize((kind) => indexes(({ every }) => every === kind));
  const others = indexes((attribute) => attribute.visits ?? attribute.environment ?? attribute.fact);

  return (timeline, at) => {
    const series = new Array<readonly Point[]>(attributes.length).fill(NONE);
    const stays = new Set(timeline.visits.filter(({ code }) => code === 'Visit/IP').map(({ id }) => id));
    function add(index: number, event: TimelineEvent): void {
      const point = pointOf(attributes[index]!, event, stays);
      if (!point) return;
      if (series[index] === NONE) series[index] = [];
      (series[index] as Point[]).push(point);
    }
    for (const event of timeline.events) {
      if (event.known > at) continue;
      for (const index of ofCode(event.code)) add(index, event);
      for (const index of ofKind(event.kind)) add(index, event);
    }
    for (const index of others) {
      const attribute = attributes[index]!;
      if (attribute.visits) series[index] = visitsOf(attribute, timeline, at);
      else if (attribute.environment) {
        const days = Math.ceil(reachMs[index]! / DAY_MS);
        series[index] = exposureOf(attribute.environment, timeline, { at, days }, environment);
      } else {
        const value = factOf(attribute.fact!, timeline, at, panels);
        if (value !== undefined) series[index] = [{ time: at, code: attribute.fact!, value }];
      }
    }
    return series;
  };
}
