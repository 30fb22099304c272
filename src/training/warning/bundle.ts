import type { Rule, WarningBundle } from '../../bundle/warning.js';
import type { Lookback } from '../../features/feature.js';
import { type Declared, kindsOf, reachOf, sourcesOf } from '../../features/temporal/declared.js';
import { panelFactsOf } from '../../features/temporal/panels.js';
import { COLUMNS_PER_FEATURE } from '../../features/temporal/scales.js';
import { columnMeans } from '../../learners/sparse.js';
import { DAY_MS } from '../../platform/time.js';
import type { WarningData } from './data.js';
import type { Fit } from './fit.js';
import type { WarningFile } from './recipe.js';

function lookbackOf({ attributes, features }: Declared): Lookback {
  const lookback: Lookback = {};
  for (const feature of features) {
    for (const kind of sourcesOf(feature).flatMap((key) => kindsOf(attributes[key]!))) {
      if (kind !== 'visit') lookback[kind] = Math.max(lookback[kind] ?? 0, Math.ceil(reachOf(feature) / DAY_MS));
    }
  }
  return lookback;
}

export function bundleOf(
  { task, warning }: WarningFile,
  { ranges, panels }: WarningData,
  { table: { declared, scales, x }, members, label }: Fit,
  rules: Rule[] = [],
): WarningBundle {
  const means = Array.from(columnMeans(x), (mean) => Number(mean.toPrecision(4)));
  const measures = ['age', 'sex', ...declared.features.map(({ name }) => name)];
  const description: WarningBundle['description'] = {
    task,
    starter: false,
    cohorts: [],
    warning,
    lookbackDays: lookbackOf(declared),
    ranges: ranges.filter(({ measure }) => measures.includes(measure)),
    members: members.map(({ name }) => name),
    labels: [{ code: warning.outcome.code, ...label }],
    ...declared,
    scales: scales.map((scale, feature) => ({
      ...scale,
      means: means.slice(COLUMNS_PER_FEATURE * feature, COLUMNS_PER_FEATURE * (feature + 1)),
    })),
    panels: panelFactsOf(declared).length > 0 ? panels : [],
    rules,
  };
  return { description, members };
}
