import type { Lookback } from '../../features/feature.js';
import { EVENT_KINDS, type EventKind, type Timeline } from '../../timeline/timeline.js';
import type { Progress } from '../progress.js';
import type { NextVisitRecipe } from './recipe.js';

export interface WindowTrial {
  readonly kind: EventKind;
  readonly days: number;
  /** The pilot's mean AUROC on the tuning people. */
  readonly auroc: number;
}

/** A longer window must gain more than this. A tie takes the shorter, which reads less of the chart. */
const TIE = 1e-4;

/** As in SCOPE, each kind of event is tried alone, here beside age and sex. A kind that nobody has is left out. */
export function chooseWindows(
  train: readonly Timeline[],
  recipe: NextVisitRecipe,
  scoreOf: (lookback: Lookback) => number,
  progress: Progress,
): { lookback: Lookback; trials: WindowTrial[] } {
  const groups = EVENT_KINDS.flatMap((kind) => {
    const windows = recipe.features[kind]?.windowsDays.toSorted((a, b) => a - b);
    return windows && train.some(({ events }) => events.some((event) => event.kind === kind)) ? { kind, windows } : [];
  });
  const total = groups.reduce((sum, { windows }) => sum + (windows.length > 1 ? windows.length : 0), 0);
  const lookback: Lookback = {};
  const trials: WindowTrial[] = [];
  for (const { kind, windows } of groups) {
    lookback[kind] = windows[0];
    let best = -Infinity;
    for (const days of windows.length > 1 ? windows : []) {
      const auroc = scoreOf({ [kind]: days });
      progress('Choosing windows', trials.push({ kind, days, auroc }), total);
      if (auroc > best + TIE) [best, lookback[kind]] = [auroc, days];
    }
  }
  return { lookback, trials };
}
