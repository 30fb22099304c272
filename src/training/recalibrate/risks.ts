// Onset and early-warning models. Their thresholds are shares of the population, and need no cases to be set.

import { type OnsetBundle, TOP_PERCENTS } from '../../bundle/onset.js';
import { WARNING_PERCENTS, type WarningBundle } from '../../bundle/warning.js';
import { scoreOnset } from '../../evaluation/onset.js';
import type { Sample } from '../../evaluation/sample.js';
import { rankedOf, rateOf } from '../../evaluation/validation/figures.js';
import type { Series } from '../../evaluation/validation/series.js';
import { scoreWarning } from '../../evaluation/warning/evaluate.js';
import type { Curve } from '../../learners/calibration.js';
import { rounded } from '../design.js';
import { usualRiskByAge } from '../onset/blend.js';
import type { RecalibrateOptions } from './recalibrate.js';
import { type Recalibration, type Refit, refit } from './refit.js';

/** The top hundredth of fewer people says nothing of the population's. */
const MIN_PEOPLE_FOR_SHARES = 200;

/** `risks` are the new ones, by row, where there are enough people to set the shares by. */
function refitRisks(
  { grid, items }: Series,
  label: { code: string; curve: Curve; topRisks: readonly number[] },
  percents: readonly number[],
): Refit & { topRisks: number[]; risks?: Float64Array } {
  const fit = refit(grid, items, label.curve, label.code);
  if (rateOf(rankedOf(grid, items)).people < MIN_PEOPLE_FOR_SHARES)
    return { ...fit, topRisks: label.topRisks.map(fit.moved) };
  const risks = Float64Array.from(items, (cell) => fit.moved(grid.scores[cell]!));
  const rising = risks.toSorted();
  return {
    ...fit,
    risks,
    topRisks: percents.map((percent) => rounded(rising.at(-Math.ceil((risks.length * percent) / 100))!)),
  };
}

export async function recalibrateOnset(
  bundle: OnsetBundle,
  sample: Sample,
  { engine, codes }: Pick<RecalibrateOptions, 'engine' | 'codes'>,
): Promise<Recalibration> {
  const { grid, series } = (await scoreOnset(bundle, sample, { engine })).evidence;
  const fits: Refit[] = [];
  const labels = bundle.description.labels.map((label, index) => {
    if (codes && !codes.includes(label.code)) return label;
    const { risks, ...fit } = refitRisks(series[index]!, label, TOP_PERCENTS);
    fits.push(fit);
    const ages = Array.from(series[index]!.items, (cell) => grid.age[Math.floor(cell / grid.labels)]!);
    const usualRisk = risks ? usualRiskByAge(ages, risks) : label.usualRisk.map(fit.moved);
    return { ...label, curve: fit.curve, topRisks: fit.topRisks, usualRisk };
  });
  return {
    bundle: { ...bundle, description: { ...bundle.description, labels } },
    levels: fits.map(({ level }) => level),
    refitted: fits.flatMap(({ isRefitted, level }) => (isRefitted ? level.code : [])),
    outcomes: labels.map(({ code }) => code),
  };
}

export async function recalibrateWarning(
  bundle: WarningBundle,
  sample: Sample,
  options: RecalibrateOptions,
): Promise<Recalibration> {
  const [label] = bundle.description.labels;
  const { series } = (await scoreWarning(bundle, sample, options)).evidence;
  const { curve, topRisks, level, isRefitted } = refitRisks(series[0]!, label, WARNING_PERCENTS);
  const prevalence = isRefitted ? rounded(level.observed / level.rows) : label.prevalence;
  return {
    bundle: { ...bundle, description: { ...bundle.description, labels: [{ ...label, curve, topRisks, prevalence }] } },
    levels: [level],
    refitted: isRefitted ? [label.code] : [],
    outcomes: [label.code],
  };
}
