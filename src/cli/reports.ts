// What `train`, `evaluate` and `calibrate` share of the validation report.

import type { AnyBundle } from '../bundle/read.js';
import { isWarning } from '../bundle/warning.js';
import type { Report, ReportOptions } from '../evaluation/evaluate.js';
import { REPORT_FORMAT, type Validation, type ValidationReport } from '../evaluation/validation/report.js';
import type { Config } from '../platform/config.js';
import { serviceDefinitions } from '../services/services.js';
import type { Terminology } from '../terminology/terminology.js';
import { bareCode } from '../timeline/timeline.js';
import { describeToken } from '../views/tokens.js';
import { validationPage } from '../views/validation/page.js';

export function reportOptions(config: Config, terminology: Terminology): ReportOptions {
  const settings = Object.fromEntries(
    [...serviceDefinitions(config).values()].map((service) => [service.task, service]),
  );
  return {
    settings,
    nameOf(token, bundle) {
      if (isWarning(bundle)) return bundle.description.attributes[token]?.name ?? token;
      const words = describeToken(token, 'bins' in bundle.description ? bundle.description.bins : {}, terminology);
      return token.startsWith('ICD10CM/') ? `${bareCode(token)} ${words}`.trimEnd() : words;
    },
  };
}

export function validationReport(
  { description }: AnyBundle,
  version: string,
  reports: readonly Report[],
  before?: Validation,
): ValidationReport {
  const { task, starter, cohorts } = description;
  return {
    ...REPORT_FORMAT,
    model: { task, version, starter, cohorts },
    validations: reports.flatMap(({ validation }) => validation ?? []),
    before,
  };
}

/** The page that goes into a bundle, if there is anything to put on it. */
export function pageFor(
  bundle: AnyBundle,
  reports: readonly Report[],
  before?: Validation,
): ((version: string) => string) | undefined {
  if (!reports.some(({ validation }) => validation)) return undefined;
  return (version) => validationPage(validationReport(bundle, version, reports, before));
}
