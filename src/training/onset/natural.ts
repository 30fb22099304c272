// From a model of a case-control draw to the probabilities of everyone.

import type { OnsetBundle } from '../../bundle/onset.js';
import { rounded } from '../design.js';
import { oddsOf, timesOdds } from '../memory/drawn.js';
import type { NetworkRun } from '../networks.js';
import { compactCurve, shifted } from '../recalibrate/refit.js';
import { recalibrateOnset } from '../recalibrate/risks.js';
import type { TrainingCohort } from '../splits.js';

/** Takes the draw's known factor out of each outcome's odds. */
export function withoutEnrichment(bundle: OnsetBundle, cohorts: readonly TrainingCohort[]): OnsetBundle {
  if (!cohorts[0]?.drawn) return bundle;
  const labels = bundle.description.labels.map((label, outcome) => {
    const odds = oddsOf(cohorts, outcome);
    const natural = (risk: number): number => rounded(timesOdds(risk, 1 / odds));
    const curve = compactCurve(shifted(label.curve, -Math.log(odds)));
    return { ...label, curve, usualRisk: label.usualRisk.map(natural), topRisks: label.topRisks.map(natural) };
  });
  return { ...bundle, description: { ...bundle.description, labels } };
}

/** Refits curves and thresholds on the tuning people as they are, drawn or not. Of several cohorts, the largest draw's serve. */
export async function calibratedOnAll(
  bundle: OnsetBundle,
  cohorts: readonly TrainingCohort[],
  { engine, progress }: NetworkRun,
): Promise<OnsetBundle> {
  const sizeOf = ({ splits }: TrainingCohort): number => splits.get('tuning')?.length ?? 0;
  const tuning = cohorts.toSorted((a, b) => sizeOf(b) - sizeOf(a))[0]?.drawn?.tuning;
  if (!tuning) return bundle;
  progress('Calibrating', 0, 1);
  const refitted = await recalibrateOnset(bundle, tuning, { engine });
  progress('Calibrating', 1, 1);
  return refitted.bundle as OnsetBundle;
}
