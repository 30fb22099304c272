import type { Bundle } from '../bundle/format.js';
import type { Cohort } from '../sources/meds/meds.js';
import { readAuditExamples } from '../tasks/code-audit.js';
import { type AuditFigures, evaluateCodeAudit } from './code-audit.js';
import { evaluateNextVisit, type NextVisitFigures } from './next-visit.js';

/** A model's figures on one part of one cohort. */
export type Report = { readonly cohort: string; readonly split: string } & (NextVisitFigures | AuditFigures);

export async function evaluate(bundle: Bundle, cohort: Cohort, split: string): Promise<Report> {
  const { task, labels } = bundle.description;
  const where = { cohort: cohort.name, split };
  if (task === 'next-visit') return { ...where, ...evaluateNextVisit(bundle, cohort.splits.get(split) ?? []) };
  const folders = labels.map(({ code, labelFolder }) => labelFolder ?? code);
  const examples = (await readAuditExamples(cohort, folders)).filter((example) => example.split === split);
  return { ...where, ...evaluateCodeAudit(bundle, examples) };
}
