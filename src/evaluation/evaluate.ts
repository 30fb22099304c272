import { isNextVisit } from '../bundle/next-visit.js';
import { isOnset } from '../bundle/onset.js';
import type { AnyBundle } from '../bundle/read.js';
import { isWarning } from '../bundle/warning.js';
import { modelOf } from '../scoring/model.js';
import { NO_ENVIRONMENT } from '../sources/environment/load.js';
import type { Cohort } from '../sources/meds/meds.js';
import { readOnsetExamples } from '../tasks/onset/examples.js';
import { readWarningExamples } from '../tasks/warning/examples.js';
import type { Engine } from '../tensor/engine.js';
import { type AuditFigures, evaluateCodeAudit } from './code-audit.js';
import { evaluateNextVisit, type NextVisitFigures } from './next-visit.js';
import { evaluateExtras, type ExtraFigures } from './next-visit-extras.js';
import { evaluateOnset, type OnsetFigures } from './onset.js';
import { evaluateWarning, type Rival, type WarningFigures } from './warning/evaluate.js';

/** A model's figures on one part of one cohort. */
export type Report = { readonly cohort: string; readonly split: string } & (
  (NextVisitFigures & ExtraFigures) | AuditFigures | OnsetFigures | WarningFigures
);

/** The last argument is for an early-warning model. */
export async function evaluate(
  bundle: AnyBundle,
  cohort: Cohort,
  split: string,
  engine: Engine,
  { environment = NO_ENVIRONMENT, rivals = [] as readonly Rival[] } = {},
): Promise<Report> {
  const where = { cohort: cohort.name, split };
  if (isWarning(bundle)) {
    const all = await readWarningExamples(cohort, bundle.description.warning, environment);
    const examples = all.examples.filter((example) => example.split === split);
    return {
      ...where,
      ...evaluateWarning(bundle, rivals, { examples, people: cohort.splits.get(split)! }, environment),
    };
  }
  if (isOnset(bundle)) {
    const { examples } = await readOnsetExamples(cohort, bundle.description.onset);
    return {
      ...where,
      ...(await evaluateOnset(
        bundle,
        examples.filter((example) => example.split === split),
        engine,
      )),
    };
  }
  if (isNextVisit(bundle)) {
    const { labels, recommender } = bundle.description;
    const [model, people] = [await modelOf(bundle, engine), cohort.splits.get(split) ?? []];
    const figures = await evaluateNextVisit(model, labels, people);
    return { ...where, ...figures, ...(await evaluateExtras(model, labels, people, recommender !== undefined)) };
  }
  return { ...where, ...(await evaluateCodeAudit(bundle, cohort, split)) };
}
