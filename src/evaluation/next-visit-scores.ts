// A next-visit model's scores on a sample, with its recurring and its new categories as two outcomes.

import type { NextVisitBundle } from '../bundle/next-visit.js';
import { modelOf } from '../scoring/model.js';
import type { Engine } from '../tensor/engine.js';
import { Ratio } from './intervals.js';
import { type ExtraFigures, extrasTally } from './next-visit-extras.js';
import {
  baselinesOf,
  type LabelRates,
  type NextVisitFigures,
  nextVisitFigures,
  rescored,
  scoreVisits,
} from './next-visit.js';
import { byRow, recallAt10, recallAt3 } from './ranking.js';
import type { Sample } from './sample.js';
import { cellsWhere, OCCURRED, rowCount, SEEN } from './score-grid.js';
import type { Scored } from './scored.js';
import { type Compared, MIN_CELL } from './validation/report.js';
import { type CardSettings, type Evidence, exemplarsFor, fixedThresholds, type Series } from './validation/series.js';

const STRATA = [
  { key: 'recurring', name: 'Recurring codes', bits: SEEN, thresholds: [0.05, 0.1, 0.25, 0.5] },
  { key: 'new', name: 'New codes', bits: 0, thresholds: [0.005, 0.02, 0.05, 0.1] },
] as const;
const BASELINE_NAMES = { ownHistory: "the patient's own history", mostCommon: 'most common' };
const MEASURES = [
  ['Recall in the top 3', recallAt3, 'all'],
  ['Recall in the top 10', recallAt10, 'all'],
  ['Recall of new codes in the top 10', recallAt10, 'new'],
] as const;

function rankingOf(grid: Scored, rates: readonly LabelRates[]): Compared[] {
  const recallsOf = (ranker: Scored): (number | undefined)[][] =>
    MEASURES.map(([, metric, of]) => byRow(ranker, metric, of));
  const meanOf = (values: readonly (number | undefined)[], less?: typeof values): Ratio => {
    const mean = new Ratio();
    values.forEach((value, row) => value === undefined || mean.add(grid.person[row]!, value - (less?.[row] ?? 0)));
    return mean;
  };
  const ours = recallsOf(grid);
  const others = Object.entries(baselinesOf(grid, rates)).map(([key, scoreOf]) => ({
    name: BASELINE_NAMES[key as keyof typeof BASELINE_NAMES],
    recalls: recallsOf(rescored(grid, scoreOf)),
  }));
  return MEASURES.flatMap(([measure], i) => {
    const own = meanOf(ours[i]!);
    if (own.people < MIN_CELL) return [];
    const baselines = others.map(({ name, recalls }) => ({
      name,
      value: meanOf(recalls[i]!).value,
      lead: meanOf(ours[i]!, recalls[i]).estimate('plain'),
    }));
    return { measure, model: own.estimate('share'), baselines };
  });
}

/** By row, the least score among the `limit` best of these cells, which are all that a card has room for. */
function floorsOf(grid: Scored, items: Uint32Array, limit: number): Float32Array {
  const floors = new Float32Array(rowCount(grid)).fill(limit > 0 ? 0 : Infinity);
  let [best, last] = [[] as number[], -1];
  for (const cell of limit > 0 ? items : []) {
    const row = Math.floor(cell / grid.labels);
    if (row !== last) [best, last] = [[], row];
    if (grid.scores[cell]! <= floors[row]!) continue;
    best = [...best, grid.scores[cell]!].sort((a, b) => b - a).slice(0, limit);
    floors[row] = best[limit - 1] ?? 0;
  }
  return floors;
}

export async function scoreNextVisit(
  bundle: NextVisitBundle,
  sample: Sample,
  { engine, settings }: { engine: Engine; settings?: CardSettings },
): Promise<{ evidence: Evidence; figures(this: void): NextVisitFigures & ExtraFigures }> {
  const { labels: rates, recommender, transformer, recurrent } = bundle.description;
  const model = await modelOf(bundle, engine);
  const extras = extrasTally(model, rates, recommender !== undefined);
  const exemplars = STRATA.map(() => exemplarsFor((transformer ?? recurrent) !== undefined));
  const { grid, people } = await scoreVisits(model, sample, extras.score, (example, tried, cells) => {
    extras.add(example, tried);
    const { timeline, at, visit } = example;
    const { probabilities } = tried.before;
    STRATA.forEach(({ bits }, stratum) => {
      // What stands beside a category that came is the likeliest that did not.
      let wrong = -1;
      for (let label = 0; label < cells.length; label++) {
        if ((cells[label]! & SEEN) !== bits) continue;
        if (cells[label]! & OCCURRED) exemplars[stratum]!.cases.offer({ timeline, at, visit, label });
        else if (wrong < 0 || probabilities[label]! > probabilities[wrong]!) wrong = label;
      }
      if (wrong >= 0) exemplars[stratum]!.others.offer({ timeline, at, visit, label: wrong });
    });
  });

  const { ownHistory, mostCommon } = baselinesOf(grid, rates);
  const card = settings?.['next-visit'];
  const series = STRATA.map(({ key, name, bits, thresholds }, stratum): Series => {
    const items = cellsWhere(grid, undefined, SEEN, bits);
    const floors = card && floorsOf(grid, items, card.codeLimits[key]);
    const hasRoom = (cell: number): boolean => !floors || grid.scores[cell]! >= floors[Math.floor(cell / grid.labels)]!;
    return {
      name,
      grid,
      items,
      // For a code that the patient never had, their own history is the most common new code.
      baselines:
        key === 'new'
          ? [{ name: BASELINE_NAMES.mostCommon, scoreOf: ownHistory }]
          : [
              { name: BASELINE_NAMES.ownHistory, scoreOf: ownHistory },
              { name: BASELINE_NAMES.mostCommon, scoreOf: mostCommon },
            ],
      thresholds: fixedThresholds(grid, thresholds, card?.thresholds[key], hasRoom),
      partitions: [{ by: 'category', names: model.labels, fixed: 0, indexOf: (cell) => cell % grid.labels }],
      exemplars: exemplars[stratum],
      isForecast: key === 'new',
    };
  });
  const removed = [{ rule: 'with no visit to predict, after a first', people: people - grid.people }];
  return {
    evidence: {
      kind: 'next-visit',
      model,
      grid,
      series,
      attrition: [{ name: 'Visits', people, removed }],
      ranking: rankingOf(grid, rates),
    },
    figures: () => ({ ...nextVisitFigures(grid, model.labels, rates), ...extras.figures() }),
  };
}
