import { isNextVisit } from '../bundle/next-visit.js';
import { isOnset, type OnsetBundle } from '../bundle/onset.js';
import type { AnyBundle } from '../bundle/read.js';
import { isWarning } from '../bundle/warning.js';
import type { Environment } from '../sources/environment/environment.js';
import { NO_ENVIRONMENT } from '../sources/environment/load.js';
import type { Engine } from '../tensor/engine.js';
import { scoreAudit } from './audit-scores.js';
import type { AuditFigures } from './code-audit.js';
import { type Coverage, coverageTally } from './coverage.js';
import type { Histograms } from './drift.js';
import type { NextVisitFigures } from './next-visit.js';
import type { ExtraFigures } from './next-visit-extras.js';
import { scoreNextVisit } from './next-visit-scores.js';
import { type OnsetFigures, scoreOnset } from './onset.js';
import type { Sample } from './sample.js';
import { rowCount } from './score-grid.js';
import type { Validation } from './validation/report.js';
import type { CardSettings } from './validation/series.js';
import { validate } from './validation/validate.js';
import { type Rival, scoreWarning, type WarningFigures } from './warning/evaluate.js';

/** A model's figures on one part of one cohort: its own kind's, with exact counts, and the report that all kinds have. */
export type Report = {
  readonly cohort: string;
  readonly split: string;
  readonly validation?: Validation;
  readonly reference?: Histograms;
} & ((NextVisitFigures & ExtraFigures) | AuditFigures | OnsetFigures | WarningFigures);

/** What a site adds to a report. */
export interface ReportOptions {
  readonly settings?: CardSettings;
  /** One of the bundle's inputs in words. Without it, nothing is explained. */
  readonly nameOf?: (token: string, bundle: AnyBundle) => string;
}

export interface EvaluateOptions extends ReportOptions {
  readonly engine: Engine;
  readonly environment?: Environment;
  /** Other models of an early warning's outcome, or of an onset task, to be shown beside it. */
  readonly rivals?: readonly Rival[];
  readonly others?: readonly OnsetBundle[];
}

export interface Evaluation {
  /** Both are missing where the sample has no row. */
  readonly validation?: Validation;
  /** Its own kind's figures cost more, and are computed only when this is called. */
  readonly report?: () => Report;
  readonly coverage: readonly Coverage[];
  /** Where the people went, in words and exact counts. */
  readonly attrition: string;
}

/** One pass over the sample, which keeps the scores and only a few of the charts. */
export async function evaluate(bundle: AnyBundle, given: Sample, options: EvaluateOptions): Promise<Evaluation> {
  const tally = coverageTally();
  let hasGaps = false;
  const sample: Sample = {
    ...given,
    async *batches() {
      for await (const batch of given.batches()) {
        for (const { timeline } of batch) {
          tally.add(timeline);
          hasGaps ||= timeline.gaps.length > 0;
        }
        yield batch;
      }
    },
  };
  const { evidence, figures } = isWarning(bundle)
    ? await scoreWarning(bundle, sample, { ...options, environment: options.environment ?? NO_ENVIRONMENT })
    : isOnset(bundle)
      ? await scoreOnset(bundle, sample, options)
      : isNextVisit(bundle)
        ? await scoreNextVisit(bundle, sample, options)
        : await scoreAudit(bundle, sample, options);

  const coverage = tally.done();
  const steps = [{ rule: 'not in this split', people: sample.summary().passedOver }, ...evidence.attrition[0]!.removed];
  const attrition = steps.flatMap(({ rule, people }) => (people > 0 ? `${rule}: ${people}` : [])).join('; ');
  if (rowCount(evidence.grid) === 0) return { coverage, attrition };
  const { nameOf } = options;
  const warnings = hasGaps ? ['Part of the input could not be read, so charts may lack something.'] : [];
  const validation = await validate({ ...evidence, warnings }, sample, coverage, {
    nameOf: nameOf && ((token) => nameOf(token, bundle)),
  });
  const { reference } = evidence.grid;
  const report = (): Report => ({ cohort: sample.name, split: sample.split, ...figures(), validation, reference });
  return { validation, report, coverage, attrition };
}
