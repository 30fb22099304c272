import { DAY_MS } from '../../platform/time.js';
import type { TimelineEvent } from '../../timeline/timeline.js';
import { demographicFeatures } from '../demographics.js';
import type { Feature } from '../feature.js';
import type { Trail } from '../history.js';
import { WHOLE_CHART } from '../next-visit.js';
import type { OnsetChart } from './chart.js';

const YEAR_DAYS = 365;
/** A count of this many is about 1. */
const scaledCount = (count: number): number => Math.log1p(count) / 2;

function resultFeatures({ token, events }: Trail): Feature[] {
  const feature = (name: string, aspect: string, value: number): Feature => ({
    name,
    aspect,
    subject: token,
    value,
    events,
  });
  const values = events.flatMap(({ value }) => value ?? []);
  const answer = events.findLast((event) => event.answer)?.answer;
  return [
    ...(answer === undefined ? [] : [feature(token, answer, 1)]),
    ...(values.length === 0
      ? []
      : [
          feature(token, 'value', values.at(-1)!),
          feature(`${token} mean`, 'value', values.reduce((sum, value) => sum + value) / values.length),
        ]),
  ];
}

/**
 * The inputs of the logistic and boosted models: what is present, what is from the last year, and each test's last
 * and mean result. Counts by chapter let the many rare codes speak together.
 */
export function onsetFeatures(chart: OnsetChart, isKnown: (token: string) => boolean): Feature[] {
  const features = demographicFeatures(chart.age, chart.sex);
  const add = (subject: string, aspect: string, value: number, events: readonly TimelineEvent[] = []): number =>
    features.push({ name: subject, aspect, subject, value, events });
  const counts = new Map<string, number>();
  const count = (what: string): unknown => counts.set(what, (counts.get(what) ?? 0) + 1);

  for (const trail of chart.trails) {
    const { kind, token, events, daysAgo } = trail;
    if (!isKnown(token)) continue;
    add(token, 'present', 1, events);
    if (kind === 'measurement') {
      if (chart.withValues) features.push(...resultFeatures(trail));
      continue;
    }
    const recent = (daysAgo.at(-1) ?? Infinity) < YEAR_DAYS;
    add(token, 'last year', Number(recent), events);
    count(kind);
    if (recent) count(`${kind}, last year`);
    if (kind === 'diagnosis') count(`chapter ${token['ICD10CM/'.length]}`);
  }

  for (const code of ['Visit/ER', 'Visit/IP']) {
    const starts = chart.admissions.filter((visit) => visit.code === code).map(({ start }) => start);
    if (starts.length === 0) continue;
    add(code, 'count', scaledCount(starts.length));
    add(code, 'last year', Number(chart.at - starts.at(-1)! < YEAR_DAYS * DAY_MS));
  }
  for (const [what, number] of counts) add(WHOLE_CHART, what, scaledCount(number));
  return features;
}
