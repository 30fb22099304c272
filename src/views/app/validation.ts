// A bundle's metrics.json in one shape for every kind of model. The file is of any age, so whatever is missing is left out.

import { z } from 'zod';
import type * as Api from './api.js';

const maybe = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> => schema.optional().catch(undefined);
const listOf = <T>(item: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(maybe(item))
    .transform((items) => items.filter((each) => each !== undefined))
    .catch([]);

const figure = maybe(z.number());
const figures = z.record(z.string(), figure).catch({});
const number = z.number();
const bands = listOf(z.object({ from: number, to: number, cases: number, predicted: number, observed: number }));
const reportBands = listOf(
  z
    .object({ from: number, to: number, rows: number, predicted: number, observed: z.object({ value: number }) })
    .transform(({ rows, observed, ...band }) => ({ ...band, cases: rows, observed: observed.value })),
);
const areas = { auroc: figure, auprc: figure };

const THIS_MODEL = 'This model';
const CHANCE = 'Chance';

type Figures = Pick<Api.Validation, 'calibration' | 'discrimination'>;
type Bar = readonly [name: string, value: number | undefined];

/** Nothing, unless the model itself has the figure. */
function bars(
  measure: string,
  outcome: string | undefined,
  own: number | undefined,
  ...baselines: Bar[]
): Api.Discrimination[] {
  if (own === undefined) return [];
  const others = baselines.flatMap(([name, value]) => (value === undefined ? [] : { name, value }));
  return [{ measure, outcome, values: [{ name: THIS_MODEL, value: own }, ...others] }];
}

const share = (part?: number, whole?: number): number | undefined =>
  part !== undefined && whole ? part / whole : undefined;

const RANKING_MEASURES = {
  recallAt3: 'Recall in the top 3',
  recallAt10: 'Recall in the top 10',
  newRecallAt10: 'Recall of new categories in the top 10',
  medianAuroc: 'Median AUROC',
  newMedianAuroc: 'Median AUROC for new categories',
  medianAuprc: 'Median AUPRC',
};

const nextVisit = z
  .object({
    model: figures,
    ownHistory: figures,
    mostCommon: figures,
    calibration: maybe(z.object({ recurring: bands, new: bands })),
  })
  .transform(({ model, ownHistory, mostCommon, calibration }): Figures => ({
    calibration: [
      { name: 'Recurring categories', bands: calibration?.recurring ?? [] },
      { name: 'New categories', bands: calibration?.new ?? [] },
    ],
    discrimination: Object.entries(RANKING_MEASURES).flatMap(([key, measure]) =>
      bars(
        measure,
        undefined,
        model[key],
        ["The patient's own history", ownHistory[key]],
        ['The most common', mostCommon[key]],
      ),
    ),
  }));

const onset = z
  .object({
    outcomes: listOf(
      z.object({ label: z.string(), rows: figure, onsets: figure, expectedOverObserved: figure, ...areas }),
    ),
    comparison: listOf(z.object({ name: z.string(), aurocs: z.array(figure) })),
    validation: maybe(
      z.object({
        outcomes: z.array(maybe(z.object({ figures: z.object({ calibration: z.object({ bands: reportBands }) }) }))),
      }),
    ),
  })
  .transform(({ outcomes, comparison, validation }): Figures => ({
    // Where the report has no bands, it still gives the mean risk beside the share that had the onset.
    calibration: outcomes.flatMap(({ label, rows = 0, onsets, expectedOverObserved }, index) => {
      const own = validation?.outcomes[index]?.figures.calibration.bands;
      if (own) return { name: label, bands: own };
      const observed = share(onsets, rows);
      if (observed === undefined || expectedOverObserved === undefined) return [];
      return {
        name: label,
        bands: [{ from: 0, to: 1, cases: rows, predicted: expectedOverObserved * observed, observed }],
      };
    }),
    discrimination: outcomes.flatMap(({ label, auroc, auprc, rows, onsets }, index) => [
      ...bars('AUROC', label, auroc, ...comparison.slice(1).map(({ name, aurocs }): Bar => [name, aurocs[index]])),
      ...bars('AUPRC', label, auprc, [CHANCE, share(onsets, rows)]),
    ]),
  }));

const audit = z
  .object({
    calibration: bands,
    labels: listOf(z.object({ label: z.string(), prevalence: figure, f1: figure, f1OfAll: figure, ...areas })),
  })
  .transform(({ calibration, labels }): Figures => ({
    calibration: [{ name: 'All conditions', bands: calibration }],
    discrimination: labels.flatMap(({ label, auroc, auprc, prevalence, f1, f1OfAll }) => [
      ...bars('AUROC', label, auroc, [CHANCE, 0.5]),
      ...bars('AUPRC', label, auprc, [CHANCE, prevalence]),
      ...bars('F1', label, f1, ['Flagging every visit', f1OfAll]),
    ]),
  }));

const warning = z
  .object({
    rows: figure,
    outcomes: figure,
    calibration: bands,
    contenders: listOf(z.object({ name: z.string(), ...areas })),
  })
  .transform(({ rows, outcomes, calibration, contenders: [own, ...rivals] }): Figures => ({
    calibration: [{ name: 'All patients', bands: calibration }],
    discrimination: [
      ...bars('AUROC', undefined, own?.auroc, ...rivals.map(({ name, auroc }): Bar => [name, auroc])),
      ...bars('AUPRC', undefined, own?.auprc, ...rivals.map(({ name, auprc }): Bar => [name, auprc]), [
        CHANCE,
        share(outcomes, rows),
      ]),
    ],
  }));

const FIGURES: Record<Api.ModelInfo['kind'], z.ZodType<Figures>> = {
  'next-visit': nextVisit,
  onset,
  'code-audit': audit,
  warning,
};

const metricsSchema = z
  .object({
    reports: listOf(z.looseObject({ cohort: z.string().catch(''), split: z.string().catch(''), rows: figure })),
  })
  .catch({ reports: [] });

export function validationOf(kind: Api.ModelInfo['kind'], metrics: unknown): Api.Validation[] {
  return metricsSchema.parse(metrics).reports.map((report) => {
    const { calibration, discrimination } = FIGURES[kind].parse(report);
    const { cohort, split, rows } = report;
    return { cohort, split, rows, calibration: calibration.filter(({ bands }) => bands.length > 0), discrimination };
  });
}
