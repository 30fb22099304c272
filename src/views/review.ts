import { isoDate } from '../platform/time.js';
import { EVENT_KINDS, type EventKind, type Omission, type Timeline } from '../timeline/timeline.js';
import type { Card, CardView } from './card.js';
import { describeOmissions } from './phrases.js';
import { printable, renderCards } from './terminal.js';

const UNMAPPED_NAMED = 5;

/** What `forechart predict` prints. */
export interface Review {
  readonly patientId: string;
  readonly cards: readonly Card[];
  readonly services: readonly {
    readonly service: string;
    readonly at: string;
    readonly encounterId?: string;
    /** Each finding with the uuid of its card. Its probability is here even when the card holds it back. */
    readonly findings: readonly (CardView['findings'][number] & { card: string })[];
  }[];
  /** The number of events of each kind that were known. */
  readonly events: Readonly<Record<EventKind, number>>;
  /** The first date of what was not yet known, if anything was. */
  readonly laterDataFrom?: string;
  readonly unmapped: readonly Pick<Omission, 'kind' | 'reason' | 'label' | 'coding'>[];
  readonly unread: readonly string[];
}

export function reviewOf(
  timeline: Timeline,
  at: number,
  results: readonly { service: string; at: number; encounterId?: string; views: readonly CardView[] }[],
): Review {
  const count = (kind: EventKind): number => timeline.events.filter((e) => e.kind === kind && e.known <= at).length;
  const later = timeline.events.find(({ known }) => known > at);
  return {
    patientId: timeline.patientId,
    cards: results.flatMap(({ views }) => views.map(({ card }) => card)),
    services: results.map(({ service, at, encounterId, views }) => ({
      service,
      at: new Date(at).toISOString(),
      encounterId,
      findings: views.flatMap(({ card, findings }) => findings.map((finding) => ({ ...finding, card: card.uuid }))),
    })),
    events: Object.fromEntries(EVENT_KINDS.map((kind) => [kind, count(kind)])) as Record<EventKind, number>,
    laterDataFrom: later && isoDate(later.known),
    unmapped: timeline.omissions
      .filter(({ time = at }) => time <= at)
      .map(({ kind, reason, label, coding }) => ({ kind, reason, label, coding })),
    unread: timeline.gaps.map(({ description }) => description),
  };
}

export function renderReview({ patientId, cards, services, events, laterDataFrom, unmapped, unread }: Review): string {
  const sections = services.map(({ service, at, encounterId, findings }) => {
    const where = encounterId === undefined ? '' : `, encounter ${encounterId}`;
    return `${service} as of ${at.slice(0, 16).replace('T', ' ')} UTC${where}: ${findings.length || 'no'} ${findings.length === 1 ? 'finding' : 'findings'}`;
  });
  const coded = unmapped.map(({ kind, label, coding }) => ({ kind, label: coding ? `${label} [${coding}]` : label }));
  const footer = [
    `Events read: ${EVENT_KINDS.map((kind) => `${kind} ${events[kind]}`).join(', ')}.`,
    unmapped.length > 0 && `Not mapped: ${describeOmissions(coded, UNMAPPED_NAMED)}.`,
    unread.length > 0 && `Could not read: ${unread.join('; ')}.`,
    laterDataFrom && `Entries from ${laterDataFrom} on were not yet known. Choose the time with --at or --encounter.`,
  ].filter((line) => typeof line === 'string');
  const lines = (texts: readonly string[]): string => texts.map(printable).join('\n');
  return [lines([`Patient ${patientId}`, ...sections]), renderCards(cards) || 'No cards.', lines(footer)].join('\n\n');
}
