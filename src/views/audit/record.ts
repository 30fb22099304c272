import type { Stay } from '../../features/stay/stay.js';
import type { AuditReport } from '../../findings/audit/code-audit.js';
import type { AuditFinding } from '../../findings/audit/finding.js';
import { lastOfEach, support } from '../../findings/audit/indicator.js';
import { resultRanges } from '../../findings/audit/modelled.js';
import { isCalibrated } from '../../findings/finding.js';
import { once } from '../../platform/memo.js';
import type { AuditRecord, Evidence, WorklistFinding } from '../../store/audit-record.js';
import type { Terminology } from '../../terminology/terminology.js';
import { bareCode, categoryOf, type TimelineEvent } from '../../timeline/timeline.js';
import { isQueried } from './cards.js';
import { evidenceFor, evidenceOf, queryOf, queryText, shownCode, summaryOf } from './wording.js';

const distinctCodes = (events: readonly TimelineEvent[]): string[] => [
  ...new Set(events.map(({ code }) => bareCode(code))),
];

/** An audit as the worklist keeps it. */
export function auditRecord(report: AuditReport, patientId: string, terminology: Terminology): AuditRecord {
  const { audited, limits, model } = report;
  const { visit, stay, coding } = audited;
  const background = once(() => backgroundOf(stay, terminology));
  return {
    patientId,
    encounterId: visit.id,
    encounterAt: new Date(visit.end ?? visit.start).toISOString(),
    setting: stay.inpatient ? 'inpatient' : 'outpatient',
    modelVersion: model.version,
    codes: coding.coded && distinctCodes(coding.coded),
    findings: report.findings.map((finding) => worklistFinding(finding, report, terminology)),
    settled: report.settled,
    undecided: limits.unread.length > 0 ? 'all' : [...report.notAssessed.map(({ key }) => key), ...report.unexamined],
    removed: report.removed,
    disabledRules: report.disabledRules,
    comparisons: report.comparisons.map(({ condition: { code, name, tests }, probability, coded, opinion }) => ({
      code,
      name,
      probability,
      coded,
      opinion,
      facts: [...resultFacts(tests, stay, terminology), ...background()],
    })),
  };
}

function worklistFinding(
  finding: AuditFinding,
  { audited, limits }: AuditReport,
  terminology: Terminology,
): WorklistFinding {
  const { key, kind, rule, priority } = finding;
  const edit = finding.kind === 'edit' ? finding.edit : undefined;
  const queried = isQueried(finding) ? finding : undefined;
  const evidence = evidenceFor(finding, audited, terminology);
  return {
    key,
    kind,
    rule,
    priority,
    code: shownCode(finding),
    summary: summaryOf(finding, audited, terminology),
    documented: audited.coding.coded ? undefined : distinctCodes(audited.coding.documented),
    evidence: edit ? [{ statement: edit.explanation, entries: [] }, ...evidence] : evidence,
    probability: isCalibrated(limits) ? queried?.probability : undefined,
    query: queried && queryText(queryOf(queried, audited, terminology)),
    suggestedCodes: finding.kind === 'uncoded' ? finding.suggestedCodes : (edit?.add ?? []),
  };
}

/** A site's own label names no tests, so its reviewer gets them all. */
function resultFacts(tests: readonly string[], stay: Stay, terminology: Terminology): Evidence[] {
  const shown = tests.length > 0 ? tests : stay.tests;
  const earlier = shown.flatMap((code) =>
    support('The last results before this visit', stay.results(code).before.slice(-3)),
  );
  return evidenceOf([...resultRanges(shown, stay), ...earlier], undefined, terminology);
}

/** What the paper's reviewers saw beside the results: age and sex, the visit's drugs, and earlier diagnoses. */
function backgroundOf({ age, sex, drugs, earlierDiagnoses }: Stay, terminology: Terminology): Evidence[] {
  const list = (statement: string, texts: readonly string[]): Evidence => ({
    statement,
    entries: texts.length > 0 ? [{ text: texts.join('; ') }] : [],
  });
  const titleOf = ({ code }: Pick<TimelineEvent, 'code'>): string => terminology.title(code) ?? code;
  const categories = new Set(earlierDiagnoses.map(({ code }) => categoryOf(code)));
  return [
    list('Patient', [age === undefined ? 'age unknown' : `age ${Math.floor(age)}`, sex ?? 'sex unknown']),
    list(
      'Drugs of this visit',
      lastOfEach(() => true, drugs.during)
        .map(titleOf)
        .sort(),
    ),
    list(
      'Diagnosed before this visit',
      [...categories].sort().map((code) => titleOf({ code: `ICD10CM/${code}` })),
    ),
  ];
}
