import { DAY_MS, utcDay, YEAR_MS } from '../platform/time.js';
import type { EventKind, Sex } from '../timeline/timeline.js';
import { demographicFeatures, scaledAge } from './demographics.js';
import type { Extent, Feature } from './feature.js';
import type { History, Trail } from './history.js';

/** The subject of the features that describe the chart as a whole. No chart entry stands behind them. */
export const WHOLE_CHART = 'chart';
/** The subject of the time of year. */
export const SEASON = 'season';
/** Begins the subject of a category that the visit already has: `entered ICD10CM/I10`. */
export const ENTERED = 'entered ';

/** The measure that tells a hospital's records, which list all that a patient has, from an office's. */
export const DENSITY = 'diagnoses a visit';

/** What can be said about a code of each kind. A recipe chooses among these. */
export const ASPECTS = {
  diagnosis: ['present', 'diluted', 'days', 'last', 'recent', 'fading', 'share', 'streak', 'crowded', 'age'],
  measurement: ['present', 'value'],
  drug: ['present', 'diluted'],
  procedure: ['present'],
  insurance: ['present'],
} as const satisfies Record<EventKind, readonly string[]>;

export const RECENT_DAYS = 60;
export const FADING_DAYS = 300;
/** Up to this many drugs count in full. */
const UNDILUTED_DRUGS = 4;
/** The weight of a day with diagnoses, relative to the one after it. */
const STREAK_DECAY = 0.6;

export type AspectsRead = Readonly<Record<EventKind, readonly string[]>>;

/** When a prediction is made, and for whom. */
export interface Moment {
  readonly at: number;
  readonly age?: number;
  readonly sex?: Sex;
}

/** Each subject that the chart has gets all of the `aspects`, zeros too, so that an explanation can sum them. */
export function nextVisitFeatures(
  history: History,
  { at, age, sex }: Moment,
  aspects: AspectsRead = ASPECTS,
): Feature[] {
  const features = demographicFeatures(age, sex).concat(seasonFeatures(at));
  const days = history.diagnosisDaysAgo;
  const categories = countKind(history, 'diagnosis');
  const lastDay = days.at(-1) ?? Infinity;
  const crowding = Math.log1p(categories) / 2;
  features.push(
    wholeChartFeature('categories', crowding),
    wholeChartFeature('days', Math.log1p(days.length) / 2),
    wholeChartFeature('recent', Math.exp(-lastDay / RECENT_DAYS)),
  );
  const drugShare = Math.min(1, Math.sqrt(UNDILUTED_DRUGS / countKind(history, 'drug')));

  for (const trail of history.trails) {
    const { token, events, daysAgo } = trail;
    const wanted = aspects[trail.kind];
    const add = (aspect: string, value: number): void => {
      if (wanted.includes(aspect)) features.push({ name: token, aspect, subject: token, value, events });
    };
    add('present', 1);
    if (trail.kind === 'measurement') {
      const latest = events.findLast(({ value }) => value !== undefined);
      if (latest) add('value', latest.value!);
    } else if (trail.kind === 'drug') {
      add('diluted', drugShare);
    } else if (trail.kind === 'diagnosis') {
      const since = daysAgo.at(-1) ?? Infinity;
      const streak = streakOf(trail, days);
      add('diluted', (0.5 + streak) / Math.sqrt(categories));
      add('days', Math.log1p(daysAgo.length));
      add('last', Number(daysAgo.length > 0 && since === lastDay));
      add('recent', Math.exp(-since / RECENT_DAYS));
      add('fading', Math.exp(-since / FADING_DAYS));
      add('share', daysAgo.length / (days.length + 1));
      add('streak', streak);
      add('crowded', crowding - 0.8);
      add('age', scaledAge(age));
    }
  }
  return features;
}

/** Two harmonics of the year, for colds, allergies and the like. */
function seasonFeatures(at: number): Feature[] {
  const angle = (2 * Math.PI * utcDay(at) * DAY_MS) / YEAR_MS;
  const aspects = {
    winter: Math.cos(angle),
    spring: Math.sin(angle),
    solstices: Math.cos(2 * angle),
    'February and August': Math.sin(2 * angle),
  };
  return Object.entries(aspects).map(([aspect, value]) => ({
    name: SEASON,
    aspect,
    subject: SEASON,
    value,
    events: [],
  }));
}

export function wholeChartFeature(aspect: string, value: number): Feature {
  return { name: WHOLE_CHART, aspect, subject: WHOLE_CHART, value, events: [] };
}

/** Only the kinds that the model reads are measured. */
export function historyExtent(history: History, kinds: readonly string[]): Extent {
  const extent: Extent = {};
  if (kinds.includes('diagnosis')) {
    extent['distinct diagnoses'] = countKind(history, 'diagnosis');
    extent[DENSITY] = categoriesADay(history);
    extent['days with diagnoses'] = history.diagnosisDaysAgo.length;
    extent['days since the last diagnosis'] =
      history.diagnosisDaysAgo.at(-1) ?? (countKind(history, 'diagnosis') > 0 ? undefined : 0);
  }
  if (kinds.includes('drug')) extent['distinct drugs'] = countKind(history, 'drug');
  if (kinds.includes('measurement')) extent['distinct tests'] = countKind(history, 'measurement');
  if (kinds.includes('procedure')) extent['distinct procedures'] = countKind(history, 'procedure');
  return extent;
}

/** The share of the days with diagnoses that have this one, the latest counting most. */
export function streakOf({ daysAgo }: Trail, allDaysAgo: readonly number[]): number {
  let streak = 0;
  let weight = 1 - STREAK_DECAY;
  for (let day = allDaysAgo.length - 1, own = daysAgo.length - 1; own >= 0 && weight > 1e-4; day--) {
    if (allDaysAgo[day] === daysAgo[own]) {
      streak += weight;
      own--;
    }
    weight *= STREAK_DECAY;
  }
  return streak;
}

export function categoriesADay({ trails, diagnosisDaysAgo }: History): number {
  const entries = trails.reduce((sum, { kind, daysAgo }) => sum + (kind === 'diagnosis' ? daysAgo.length : 0), 0);
  return entries / Math.max(1, diagnosisDaysAgo.length);
}

export function countKind({ trails }: History, kind: EventKind): number {
  return trails.reduce((count, trail) => count + Number(trail.kind === kind), 0);
}
