import { DAY_MS, isoDate, utcDay } from '../../platform/time.js';
import type { Occasion } from '../../tasks/task.js';
import type { Terminology } from '../../terminology/terminology.js';
import { bareCode, type TimelineEvent } from '../../timeline/timeline.js';
import { isAcuteEvent, isPregnancy } from '../card-rules.js';

const MAX_CODES_SUGGESTED = 3;

/** An older code is no stand-in for the last ones: the disease may have moved on, from one stage to the next. */
export function ownBillableCodes(
  entries: readonly TimelineEvent[],
  terminology: Terminology,
  { at, visit }: Occasion,
): string[] {
  const date = isoDate(visit?.code === 'Visit/IP' ? (visit.end ?? at) : (visit?.start ?? at));
  const before = entries.filter(
    ({ time, undated }) => undated || time <= (visit?.state === 'finished' ? (visit.end ?? visit.start) : at),
  );
  const lastDay = utcDay(before.at(-1)?.time ?? 0);
  const tokens = before
    .filter(
      ({ time, translated, provisional, resolved }) =>
        time >= lastDay * DAY_MS && !translated && !provisional && !resolved,
    )
    .map(({ code }) => code)
    // A pregnancy's code names its trimester, and an injury's its first visit. Both are wrong for the next one.
    .filter(
      (token) =>
        !isAcuteEvent(token) && !isPregnancy(token) && !terminology.title(token)?.includes('initial encounter'),
    );
  const codes = [...new Set(tokens)].map(bareCode).filter((code) => terminology.icd10cm.isBillable(code, date));
  // "Unspecified" and "without complications" contradict a code that says more.
  const specific = codes.filter((code) => !code.endsWith('.9'));
  return (specific.length > 0 ? specific : codes).slice(0, MAX_CODES_SUGGESTED);
}
