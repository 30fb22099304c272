// Risk over time: each model is asked again, as of earlier instants.

import { usualRiskAt } from '../../bundle/onset.js';
import type { Occasion } from '../../findings/finding.js';
import { categoriesIn } from '../../findings/likely/categories.js';
import { groupBy } from '../../platform/groups.js';
import { DAY_MS, HOUR_MS, YEAR_MS } from '../../platform/time.js';
import type { Model, Scores } from '../../scoring/model.js';
import { meets, personFault } from '../../tasks/onset/rules.js';
import { ageInYears, firstRecordOf, type Timeline } from '../../timeline/timeline.js';
import type * as Api from './api.js';
import { doubtOf, type Draft, type Scored } from './draft.js';

const EARLIER_POINTS = 12;
const SPAN_MS = 3 * YEAR_MS;

/** Evenly spaced: through the visit for an audit, and otherwise over the chart's last years. */
function earlierTimes(model: Model, timeline: Timeline, { at, visit }: Occasion): number[] {
  const [from, to, leastStep] =
    model.audit && visit
      ? [visit.start, Math.min(visit.end ?? at, at), HOUR_MS]
      : [Math.max(firstRecordOf(timeline, at), at - SPAN_MS), at, DAY_MS];
  const count = Math.max(0, Math.min(EARLIER_POINTS, Math.floor((to - from) / leastStep)));
  return Array.from({ length: count }, (_, index) => Math.round(from + (index * (to - from)) / count));
}

function isEligible({ onset, warning }: Model, timeline: Timeline, at: number): boolean {
  if (warning) return warning.cohortFault(timeline, at) === undefined;
  if (!onset) return true;
  return !personFault(onset.onset, timeline, at) && onset.onset.requires.every((need) => meets(need, timeline, at));
}

function isBeyondLookback({ model, code }: Scored, timeline: Timeline, at: number): boolean {
  if (model.task !== 'next-visit') return false;
  const since = at - (model.lookbackDays.diagnosis ?? 0) * DAY_MS;
  return categoriesIn(timeline, { at, codedBy: at }, since).past.get(code)?.isRecent === false;
}

function pointOf(scored: Scored, scores: Scores | undefined, timeline: Timeline, time: number): Api.RiskPoint {
  const { model, code, limits } = scored;
  const probability = scores?.probabilities[scores.codes.indexOf(code)] ?? NaN;
  if (!scores || Number.isNaN(probability)) return { time, withheld: 'not-eligible' };
  const withheld = isBeyondLookback(scored, timeline, time)
    ? 'beyond-lookback'
    : doubtOf({ unread: limits.unread, outOfRange: scores.outOfRange });
  if (withheld) return { time, withheld };
  const label = model.onset?.labels.find((each) => each.code === code);
  const usual = label
    ? usualRiskAt(label, ageInYears(timeline, time)!)
    : model.warning?.description.labels[0].prevalence;
  return { time, probability, usual };
}

/** A series for each of one service's scored findings. Its last point is the finding's own figure. */
export async function historyOf(
  drafts: readonly Draft[],
  timeline: Timeline,
  occasion: Occasion,
): Promise<Api.RiskHistory['series']> {
  const series: Api.RiskHistory['series'][number][] = [];
  for (const [model, own] of groupBy(drafts, ({ scored }) => scored?.model)) {
    if (!model) continue;
    const visit = model.audit ? occasion.visit : undefined;
    const earlier = new Map<number, Scores | undefined>();
    for (const at of earlierTimes(model, timeline, occasion)) {
      earlier.set(at, isEligible(model, timeline, at) ? await model.score(timeline, { at, visit }) : undefined);
    }
    for (const { finding, scored } of own) {
      const { key, chance, usual, withheld } = finding;
      // The score is not trusted for such a patient, and yesterday's would give today's away.
      const points = [...earlier].map(([time, scores]) =>
        withheld?.reason === 'frequent-use'
          ? { time, withheld: withheld.reason }
          : pointOf(scored!, scores, timeline, time),
      );
      const present = { time: occasion.at, probability: chance?.probability, usual: usual?.probability };
      series.push({ key, points: [...points, { ...present, withheld: withheld?.reason }] });
    }
  }
  return series;
}
