import type { Timeline, Visit } from '../timeline/timeline.js';

/** The chart as an export made just before `until` would have had it. */
export function cutOff(timeline: Timeline, until: number): Timeline {
  const { events, visits, omissions, death = Infinity } = timeline;
  return {
    ...timeline,
    death: death < until ? death : undefined,
    events: events.filter(({ known }) => known < until),
    visits: visits
      .filter(({ start }) => start < until)
      .map((visit): Visit => ((visit.end ?? 0) < until ? visit : { ...visit, end: undefined, state: 'open' })),
    omissions: omissions.filter(({ time = -Infinity }) => time < until),
  };
}
