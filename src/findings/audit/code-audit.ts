import { belongsTo, visitWindow } from '../../features/stay/stay.js';
import { DAY_MS, isoDate } from '../../platform/time.js';
import type { AuditScores } from '../../scoring/code-audit/scorer.js';
import type { Model, Scores } from '../../scoring/model.js';
import { bareCode, categoryOf, compareText, type Timeline, type Visit } from '../../timeline/timeline.js';
import { hasWholeDiagnoses, type Limits, limitsOf, type Occasion, type Person } from '../finding.js';
import { editFindings, topicOf, uncodedFindings } from './codes.js';
import { codingOf } from './coding.js';
import { type Condition, isSettled, MODELLED } from './conditions.js';
import { type AuditedVisit, type AuditFinding, missingKey, unsupportedKey, type Verdicts } from './finding.js';
import { LAB_CONDITIONS, labVerdicts } from './labs.js';
import { type Comparison, modelledConditions, modelledVerdicts, type Thresholds } from './modelled.js';
import { ruledOutFindings } from './ruled-out.js';
import { mergeSameFixes } from './same-fix.js';
import { treatedFindings } from './treated.js';

export const AUDIT_RULES = [
  ...[...MODELLED, ...LAB_CONDITIONS].map(({ rule }) => rule),
  ...['model', 'ckd-stage', 'still-treated', 'drug-model', 'documented', 'uncertain-diagnosis', 'ruled-out'],
  ...['invalid-code', 'not-billable', 'excludes1', 'code-first', 'use-additional-code', 'combination'],
];

export interface CodeAuditSettings {
  readonly thresholds: Thresholds;
  /** The categories of the Conditions that are the coders' final codes, where those are not on a Claim. */
  readonly billingCategories: readonly string[];
  /** Rules that the site does without. */
  readonly disabledRules: readonly string[];
}

export interface AuditReport {
  readonly audited: AuditedVisit;
  /** All of them, the most pressing first. */
  readonly findings: readonly AuditFinding[];
  readonly notAssessed: Verdicts['notAssessed'];
  /** The keys of the conditions that now have a final code. */
  readonly settled: readonly string[];
  /**
   * What the chart holds nothing to judge by, as a billing export has no results, and what another finding stands for:
   * keys, `kind:KIND` and `rule:RULE`.
   */
  readonly unexamined: readonly string[];
  /** The keys of the unsupported codes that the final codes no longer have. */
  readonly removed: readonly string[];
  readonly disabledRules: readonly string[];
  readonly comparisons: readonly Comparison[];
  readonly limits: Limits;
  readonly model: Model;
  readonly scores: Scores;
  readonly patient: Person;
}

/**
 * What the visit's results, drugs and history point to and nobody has stated. Once it has its final codes, also what
 * is documented and not coded, what is coded and not borne out, and the coding rules that it breaks.
 */
export async function auditCodes(
  model: Model,
  timeline: Timeline,
  occasion: Occasion & { readonly visit: Visit },
  { thresholds, billingCategories, disabledRules }: CodeAuditSettings,
): Promise<AuditReport> {
  const { at, visit, codedBy } = occasion;
  const isDuring = belongsTo(timeline, at, visit);
  const scores = (await model.score(timeline, occasion)) as AuditScores;
  const limits = limitsOf(
    timeline,
    ['visit', 'diagnosis', 'measurement', 'drug', 'procedure'],
    isDuring,
    scores.outOfRange,
  );
  const { stay } = scores;
  const coding = codingOf(timeline, visit, { until: visitWindow(visit, at).to + DAY_MS, codedBy }, billingCategories);
  const date = isoDate(stay.inpatient ? (visit.end ?? at) : visit.start);
  const audited = { visit, stay, coding, limits, date, isDuring };

  const modelled = modelledConditions(model);
  const conditions = [...modelled, ...LAB_CONDITIONS];
  const coded = coding.coded ?? [];
  const uncoded = coding.coded ? uncodedFindings(audited, conditions) : [];
  // I12.9 answers a suspicion of CKD, but a documented N18.4 is still to be coded beside it.
  const isStillDue = (code: string): boolean =>
    !hasWholeDiagnoses(timeline) || uncoded.some((due) => due.code === code);
  const settled = new Set([
    ...coded.flatMap(({ code }) => [categoryOf(code), topicOf(code, conditions), bareCode(code)]),
    ...conditions.filter((each) => isSettled(each, coded) && !isStillDue(each.code)).map(({ code }) => code),
  ]);
  const report = {
    audited,
    limits,
    model,
    scores,
    patient: { age: stay.age, sex: stay.sex },
    settled: [...settled].map(missingKey),
    unexamined: unexaminedIn(audited, conditions),
    removed: modelled.filter((each) => !isSettled(each, coded)).map(({ code }) => unsupportedKey(code)),
    disabledRules,
  };

  // Without all of the visit's diagnoses, nothing can be called missing from them.
  if (!hasWholeDiagnoses(timeline)) {
    const open = modelled.filter((condition) => !isSettled(condition, coding.all));
    const notAssessed = open.map(({ code, name }) => ({ key: missingKey(code), name, isLost: true }));
    return { findings: [], notAssessed, comparisons: [], ...report };
  }

  const [byModel, byResults] = [await modelledVerdicts(audited, model, scores, thresholds), labVerdicts(audited)];
  // A claim that went unread may hold the very code that seems to be missing.
  const hasWholeCodes = coding.coded !== undefined && !timeline.gaps.some(({ kind }) => !kind || kind === 'diagnosis');
  const all = [
    ...byModel.findings,
    ...byResults.findings,
    ...treatedFindings(audited, timeline.visits, model, scores),
    ...(hasWholeCodes ? [...uncoded, ...editFindings(audited), ...ruledOutFindings(audited)] : []),
  ].filter(({ rule }) => !disabledRules.includes(rule));
  const { findings, merged } = mergeSameFixes(all);
  findings.sort((a, b) => b.priority - a.priority || compareText(a.key, b.key));
  const keys = new Set<string>();
  report.unexamined.push(...merged);
  return {
    findings: findings.filter(({ key }) => !keys.has(key) && keys.add(key)),
    notAssessed: [...byModel.notAssessed, ...byResults.notAssessed],
    comparisons: hasWholeCodes ? byModel.comparisons : [],
    ...report,
  };
}

function unexaminedIn({ stay, coding }: AuditedVisit, conditions: readonly Condition[]): string[] {
  const hasDrugs = stay.drugs.during.length > 0;
  const lacksData = ({ tests, readsDrugs }: Condition): boolean =>
    (readsDrugs === true && !hasDrugs) ||
    !(tests.length > 0 ? tests : stay.tests).some((code) => stay.tests.includes(code));
  return [
    ...(coding.coded ? [] : ['kind:uncoded', 'kind:unsupported', 'kind:edit']),
    ...(hasDrugs ? [] : ['rule:still-treated', 'rule:drug-model']),
    ...(stay.tests.length > 0 ? [] : ['rule:ckd-stage']),
    ...conditions
      .filter(lacksData)
      .flatMap((each) => [
        ...(isSettled(each, coding.all) ? [] : [missingKey(each.code)]),
        ...(isSettled(each, coding.coded ?? []) ? [unsupportedKey(each.code)] : []),
      ]),
  ];
}
