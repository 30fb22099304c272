// What each service makes of the chart, on the same occasion as its hook.

import type { Occasion } from '../../findings/finding.js';
import { liveOccasion, reportsFor } from '../../services/cards.js';
import type { Service } from '../../services/services.js';
import { findVisit, latestVisit, type Timeline, type Visit } from '../../timeline/timeline.js';
import type { Context, SectionDraft } from '../../views/app/draft.js';
import { auditSection, likelySection, onsetSection, warningSection } from '../../views/app/sections.js';

export interface Question extends Context {
  readonly encounterId?: string;
  /** The service of the card that the app was opened from. */
  readonly openedFrom?: string;
  /** The user works on the codes, and so sees the whole audit even where its cards are for physicians. */
  readonly isCoder: boolean;
}

export interface Assessment extends SectionDraft {
  readonly service: Service;
  readonly timeline: Timeline;
  readonly occasion: Occasion;
}

/** An office visit under way has no codes to audit, unless its discharge has brought a card. */
function visitToAudit(
  service: Service,
  timeline: Timeline,
  { now, encounterId, openedFrom }: Question,
): Visit | undefined {
  const visit = encounterId === undefined ? latestVisit(timeline, now) : findVisit(timeline, encounterId);
  const isDue = visit?.state === 'finished' || (visit?.code === 'Visit/IP' && visit.state === 'open');
  return isDue || openedFrom === service.id ? visit : undefined;
}

async function sectionOf(
  service: Service,
  timeline: Timeline,
  occasion: Occasion,
  question: Question,
): Promise<SectionDraft> {
  if (service.silent) return { status: 'silent', drafts: [], notes: [] };
  if (service.task !== 'code-audit' && (timeline.death ?? Infinity) <= occasion.at)
    return { status: 'not-applicable', drafts: [], notes: ['The patient has died.'] };
  const found = await reportsFor(service, question.terminology, timeline, occasion);
  switch (found.task) {
    case 'next-visit':
      return likelySection(found.report, question);
    case 'onset':
      return onsetSection(found.reports, question);
    case 'warning':
      return warningSection(found.reports, question);
    case 'code-audit': {
      const gap = timeline.gaps.find(({ kind }) => kind === 'visit');
      if (!found.report && gap)
        return { status: 'incomplete', drafts: [], notes: [`Could not read: ${gap.description}.`] };
      return auditSection(found.report, found.settings.audience === 'physician' && !question.isCoder, question);
    }
  }
}

export async function assess(service: Service, timeline: Timeline, question: Question): Promise<Assessment> {
  const { now, encounterId } = question;
  const occasion =
    service.task === 'code-audit'
      ? liveOccasion(visitToAudit(service, timeline, question), undefined, now)
      : liveOccasion(encounterId === undefined ? undefined : findVisit(timeline, encounterId), encounterId, now);
  return { service, timeline, occasion, ...(await sectionOf(service, timeline, occasion, question)) };
}
