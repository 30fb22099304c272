// A chart's diagnoses by category, and which categories a card may name.

import { groupBy } from '../../platform/groups.js';
import { DAY_MS } from '../../platform/time.js';
import { categoriesOf } from '../../tasks/next-visit.js';
import { icd10cm } from '../../terminology/icd10cm.js';
import { bareCode, categoryOf, isOnVisit, type Timeline, type TimelineEvent } from '../../timeline/timeline.js';
import { isAcuteEvent, isPregnancy, isSensitive, isShowable, relativesOf, type SensitiveGroup } from '../card-rules.js';
import type { Occasion, Person } from '../finding.js';

/** A category that the patient has had before this visit. */
export interface PastCategory {
  /** Oldest first. */
  readonly entries: readonly TimelineEvent[];
  readonly last: TimelineEvent;
  /** It is within the model's lookback. */
  readonly isRecent: boolean;
  readonly isChronic: boolean;
  readonly isOver: boolean;
}

export interface Categories {
  readonly past: ReadonlyMap<string, PastCategory>;
  /** Those that the visit already has. */
  readonly onVisit: ReadonlySet<string>;
  /** The visit's diagnoses that were confirmed and known at the time of the prediction. */
  readonly entered: readonly TimelineEvent[];
}

/** An infarction is coded as such for four weeks (Official Guidelines I.C.9.e). We give every acute event as long. */
const ACUTE_DAYS = 28;
const PREGNANCY_DAYS = 300;

/** What is chronic is over once it is both old and resolved, and anything else once it is either. */
function isOverBy(
  at: number,
  last: TimelineEvent,
  { isRecent, isChronic }: Pick<PastCategory, 'isRecent' | 'isChronic'>,
): boolean {
  const days = (at - last.time) / DAY_MS;
  if (days > ACUTE_DAYS && isAcuteEvent(last.code)) return true;
  if (days > PREGNANCY_DAYS && isPregnancy(last.code)) return true;
  return isChronic ? !isRecent && last.resolved === true : !isRecent || last.resolved === true;
}

/** `since` is where the lookback begins. */
export function categoriesIn(timeline: Timeline, { at, visit, codedBy }: Occasion, since: number): Categories {
  const [earlier, own]: [TimelineEvent[], TimelineEvent[]] = [[], []];
  for (const event of timeline.events) {
    if (event.kind !== 'diagnosis') continue;
    if (visit && event.known <= codedBy && isOnVisit(event, visit, visit.end ?? at)) own.push(event);
    else if (event.known <= at) earlier.push(event);
  }
  const past = new Map<string, PastCategory>();
  for (const [code, entries] of groupBy(earlier, (event) => categoryOf(event.code))) {
    const last = entries.at(-1)!;
    const [isRecent, isChronic] = [last.time >= since, icd10cm.isChronic(bareCode(last.code)) === true];
    const isOver = isOverBy(at, last, { isRecent, isChronic });
    past.set(code, { entries, last, isRecent, isChronic, isOver });
  }
  return {
    past,
    onVisit: new Set(categoriesOf(own)),
    entered: own.filter(({ known, provisional }) => known <= at && !provisional),
  };
}

export function mayShow(
  code: string,
  { past, onVisit }: Categories,
  { age, sex }: Person,
  holdBackNew: readonly SensitiveGroup[],
): boolean {
  const own = past.get(code);
  const supersedes = (other: string): boolean =>
    onVisit.has(other) || (past.get(other)?.last.time ?? -Infinity) > (own?.last.time ?? -Infinity);
  const isCurrent = own !== undefined && own.isRecent && own.entries.some(({ provisional }) => !provisional);
  return (
    !onVisit.has(code) &&
    isShowable(code, age, sex) &&
    !(own ? own.isOver : isAcuteEvent(`ICD10CM/${code}`)) &&
    !relativesOf(code).some(supersedes) &&
    (isCurrent || !isSensitive(code, holdBackNew))
  );
}
