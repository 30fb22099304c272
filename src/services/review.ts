import { ForechartError } from '../platform/errors.js';
import type { Terminology } from '../terminology/terminology.js';
import { findVisit, latestVisit, presentFor, type Timeline } from '../timeline/timeline.js';
import { type Review, reviewOf } from '../views/review.js';
import { cardsFor } from './cards.js';
import { inReadingOrder, type Service } from './services.js';

/** Every service's cards for one chart, outside any hook: as of now, a date, or an encounter. */
export async function reviewChart(
  services: Iterable<Service>,
  terminology: Terminology,
  timeline: Timeline,
  { now, at, encounterId }: { now: number; at?: number; encounterId?: string },
): Promise<Review> {
  const chosen = encounterId === undefined ? undefined : findVisit(timeline, encounterId);
  if (encounterId !== undefined && !chosen) {
    throw new ForechartError('invalid-input', 'The patient has no valid, dated Encounter with that id.');
  }
  const present = at ?? presentFor(chosen, now);
  const visit = chosen ?? latestVisit(timeline, present);
  const underWay = visit && (visit.state === 'open' || (visit.end ?? visit.start) >= present);
  const codedBy = at ?? Infinity;

  const results = inReadingOrder(services).map(async (service) => {
    let occasion = { at: present, visit, codedBy };
    if (service.task !== 'code-audit') {
      if (chosen?.state === 'finished') occasion = { ...occasion, at: at ?? chosen.start };
      else if (!chosen && !underWay) occasion = { ...occasion, visit: undefined };
    } else if (!chosen && underWay && visit.code !== 'Visit/IP') {
      // An office visit under way has no codes to audit yet.
      occasion = { ...occasion, visit: undefined };
    }
    const { views } = await cardsFor(service, terminology, timeline, occasion, encounterId ?? occasion.visit?.id);
    return { service: service.id, at: occasion.at, encounterId: occasion.visit?.id, views };
  });
  return reviewOf(timeline, present, await Promise.all(results));
}
