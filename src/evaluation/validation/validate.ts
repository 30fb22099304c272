import type { Coverage } from '../coverage.js';
import type { Sample } from '../sample.js';
import { rowCount } from '../score-grid.js';
import { formatPercent, formatScore } from '../table.js';
import { explanationsOf } from './explanations.js';
import { outcomeOf } from './figures.js';
import { type Attrition, type Compared, countOf, MIN_CELL, type Outcome, rounded, type Validation } from './report.js';
import type { Evidence, Series } from './series.js';

/** Fewer cases leave a validation too unsure to act on (Collins, Ogundimu and Altman 2016). */
const ENOUGH_CASES = 100;
/** Forecasts from structured charts seldom come near this honestly. */
const SUSPECT_AUROC = 0.97;
/** Expected over observed is off where its whole interval lies beyond this factor. */
const LEVEL_TOLERANCE = 1.1;
const NOTABLE_SHARE = 0.2;

export interface ValidateOptions {
  /** An input's token in words. Without it, nothing is explained. */
  readonly nameOf?: (token: string) => string;
}

/** A sentence for each measure on which the best baseline is ahead of the model. */
export function defeatsIn(measures: readonly Compared[]): string[] {
  return measures.flatMap(({ measure, model, baselines }) => {
    const best = baselines.reduce((a, b) => (b.value > a.value ? b : a));
    if (!(Number(formatScore(best.value)) > Number(formatScore(model.value)))) return [];
    return `${measure}: a baseline (${best.name}) beats the model, by ${formatScore(best.value)} to ${formatScore(model.value)}.`;
  });
}

function warningsOf({ name, cases, figures }: Outcome, { isForecast, warnings = [] }: Series): string[] {
  if (!figures) return [];
  const { model, baselines } = figures.discrimination[0]!;
  const suspects = figures.explanations?.inputs.filter(({ isSuspect }) => isSuspect).map((input) => input.name) ?? [];
  const unbeaten = baselines.filter(({ lead }) => (lead!.low ?? lead!.value) <= 0).map((baseline) => baseline.name);
  const { value: level, low = level, high = level } = figures.calibration.expectedOverObserved;
  return [
    suspects.length > 0 &&
      `Likely leakage: few charts but the cases' have ${suspects.join('; ')}. Such an entry may record the outcome or its treatment, or be dated before it was known.`,
    isForecast &&
      model.value >= SUSPECT_AUROC &&
      `Likely leakage: an AUROC of ${model.value.toFixed(3)} is more than a forecast usually earns. Check when the inputs were recorded.`,
    ...warnings,
    unbeaten.length > 0 && `The model is not clearly better than ${unbeaten.join(', or ')}.`,
    ...defeatsIn(figures.discrimination.slice(1)),
    (low > LEVEL_TOLERANCE || high < 1 / LEVEL_TOLERANCE) &&
      `The model expects ${Number(level.toPrecision(2))} times the cases that came. Recalibrate it before its probabilities are shown.`,
    figures.thresholds.some(({ inUse, flaggedPer100 }) => inUse && flaggedPer100 === 0) &&
      'At the threshold in use, nobody is flagged.',
    cases! < ENOUGH_CASES && `With fewer than ${ENOUGH_CASES} cases, its figures are rough.`,
  ].flatMap((sentence) => (sentence ? `${name}. ${sentence}` : []));
}

function attritionOf({ name, people, removed }: Evidence['attrition'][number], passedOver: number): Attrition {
  let left = people + passedOver;
  const steps = [{ rule: 'not in this split', people: passedOver }, ...removed].filter((step) => step.people > 0);
  return {
    name,
    people: countOf(left),
    steps: steps.map(({ rule, people }) => ({ rule, removed: countOf(people), left: countOf((left -= people)) })),
  };
}

export async function validate(
  evidence: Evidence,
  sample: Pick<Sample, 'name' | 'design' | 'summary'>,
  coverage: readonly Coverage[],
  { nameOf }: ValidateOptions = {},
): Promise<Validation> {
  const { kind, model, grid, series, ranking } = evidence;
  const outcomes: Outcome[] = [];
  for (const one of series) {
    const { figures, ...counts } = outcomeOf(one);
    const explanations =
      figures && nameOf && one.exemplars && (await explanationsOf(model, one.exemplars, { ...one, nameOf }));
    outcomes.push({ ...counts, figures: figures && { ...figures, explanations } });
  }
  const { passedOver, cautions } = sample.summary();
  const isEnough = grid.people >= MIN_CELL;
  const records = coverage.map(({ kind, read, omitted }) => ({
    kind,
    read,
    leftOut: Object.values(omitted).reduce((a, b) => a + b),
  }));
  const lost = records.filter(({ read, leftOut }) => leftOut >= MIN_CELL && leftOut > NOTABLE_SHARE * (read + leftOut));
  const withheld = outcomes.filter(({ figures }) => !figures).map(({ name }) => name);
  const outside = grid.outOfRange / rowCount(grid);
  const warnings = [
    ...cautions,
    ...(evidence.warnings ?? []),
    ...defeatsIn(ranking ?? []),
    ...outcomes.flatMap((outcome, index) => warningsOf(outcome, series[index]!)),
    withheld.length > 0 && `Too few people had the outcome, or lacked it, for any figures of: ${withheld.join('; ')}.`,
    grid.outOfRange >= MIN_CELL &&
      outside > NOTABLE_SHARE &&
      `${formatPercent(outside)} of the charts are outside the range that the model was trained on.`,
    lost.length > 0 &&
      `Over ${formatPercent(NOTABLE_SHARE)} of these records could not be used: ${lost.map(({ kind }) => kind).join(', ')}.`,
  ].filter((sentence) => sentence !== false);

  return rounded({
    cohort: sample.name,
    kind,
    design: sample.design,
    people: countOf(grid.people),
    rows: countOf(rowCount(grid), grid.people),
    years: isEnough ? (grid.span.map((at) => new Date(at).getUTCFullYear()) as [number, number]) : undefined,
    warnings,
    attrition: evidence.attrition.map((one) => attritionOf(one, passedOver)),
    records: isEnough
      ? records.map(({ kind, read, leftOut }) => ({ kind, read: countOf(read), leftOut: countOf(leftOut) }))
      : [],
    ranking,
    outcomes,
  });
}
