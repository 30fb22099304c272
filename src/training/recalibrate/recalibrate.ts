import { isAudit } from '../../bundle/code-audit.js';
import { isNextVisit } from '../../bundle/next-visit.js';
import { isOnset } from '../../bundle/onset.js';
import type { AnyBundle } from '../../bundle/read.js';
import { isWarning } from '../../bundle/warning.js';
import type { Sample } from '../../evaluation/sample.js';
import { ForechartError } from '../../platform/errors.js';
import type { Environment } from '../../sources/environment/environment.js';
import type { Exposure } from '../../tasks/splits.js';
import type { Engine } from '../../tensor/engine.js';
import { recalibrateAudit } from './code-audit.js';
import { recalibrateNextVisit } from './next-visit.js';
import { type Amendment, MIN_CASES } from './refit.js';
import { recalibrateOnset, recalibrateWarning } from './risks.js';

export interface RecalibrateOptions {
  readonly engine: Engine;
  readonly environment: Environment;
  /** Only these labels. */
  readonly codes?: readonly string[];
  /** The bundle's `metrics.json`. */
  readonly metrics?: unknown;
}

export function assertLabels(bundle: AnyBundle, codes: readonly string[] = []): void {
  const labels = [...bundle.description.labels, ...((isAudit(bundle) && bundle.description.companions) || [])];
  const stray = codes.find((code) => !labels.some((label) => label.code === code));
  if (stray === undefined) return;
  const advice = isNextVisit(bundle) ? '. To add it, use forechart train --add-label' : '';
  throw new ForechartError('invalid-input', `The model has no label ${stray}${advice}`);
}

/** Refits probabilities and thresholds on the sample, which `exposure` describes. The weights stay as they are. */
export async function recalibrate(
  source: AnyBundle,
  { sample, exposure }: { sample: Sample; exposure: Exposure },
  options: RecalibrateOptions,
): Promise<Amendment> {
  const { bundle, levels, refitted, outcomes } = isWarning(source)
    ? await recalibrateWarning(source, sample, options)
    : isOnset(source)
      ? await recalibrateOnset(source, sample, options)
      : isNextVisit(source)
        ? await recalibrateNextVisit(source, sample, options)
        : await recalibrateAudit(source, sample, options);

  const isChanged = (code: string): boolean =>
    levels.some((level) => level.code === code && level.expectedAfter !== undefined);
  const lacking =
    refitted.length === 0 ? levels : levels.filter(({ code }) => options.codes?.includes(code) && !isChanged(code));
  if (refitted.length === 0 || lacking.length > 0) {
    const counts = lacking.map(
      ({ code, stratum, observed, rows }) => `${observed} ${stratum && `${stratum} `}cases in ${rows} rows of ${code}`,
    );
    const message = `In ${sample.split} of ${sample.name} there are ${counts.join(', ') || 'no rows'}. Calibration needs ${MIN_CASES} people with the outcome and ${MIN_CASES} without`;
    throw new ForechartError('cannot-train', message);
  }

  const { starter, recalibrated: earlier, exposures = [] } = bundle.description;
  const recalibrated = starter || earlier ? [...new Set([...(earlier ?? []), ...refitted])] : undefined;
  const isStarter = starter && outcomes.some((outcome) => !recalibrated!.includes(outcome));
  const isKnown = exposures.some((one) => JSON.stringify(one) === JSON.stringify(exposure));
  const description = {
    ...bundle.description,
    starter: isStarter,
    exposures: isKnown ? exposures : [...exposures, exposure],
    ...(recalibrated && { recalibrated }),
  };
  return { levels, bundle: { ...bundle, description } as AnyBundle };
}
