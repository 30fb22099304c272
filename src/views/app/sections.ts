// Each service's findings, for the patient page.

import type { WarningDescription } from '../../bundle/warning.js';
import type { AuditReport } from '../../findings/audit/code-audit.js';
import type { AuditFinding } from '../../findings/audit/finding.js';
import type { Reason, WarningReport } from '../../findings/early-warning.js';
import { releaseCaveat } from '../../findings/edits/index.js';
import type { Limits } from '../../findings/finding.js';
import type { LikelyReport } from '../../findings/likely/likely-diagnoses.js';
import type { HighRisk, OnsetReport } from '../../findings/onset-risk.js';
import { DAY_MS } from '../../platform/time.js';
import type { Driver } from '../../scoring/model.js';
import { describeDays, describeGap, describeWindow } from '../../tasks/onset/window.js';
import { isQueried, querySummary } from '../audit/cards.js';
import { evidenceFor, evidenceOf, queryOf, queryText, shownCode, summaryOf } from '../audit/wording.js';
import { headlineOf, ruleNotes } from '../early-warning-cards.js';
import { FINDING_KEYS } from '../finding-keys.js';
import { evidenceOf as groundsOf } from '../likely-diagnoses-card.js';
import { describeRiskDriver, headline, NO_RISK_GIVEN, percent as finePercent } from '../onset-risk-cards.js';
import { dateOf, describeDriver, describeEvent, describeLimits, describeSpread } from '../phrases.js';
import { describeMet } from '../rule-phrases.js';
import type * as Api from './api.js';
import {
  capitalized,
  chanceOf,
  codeOf,
  type Context,
  type Draft,
  indicatorsOf,
  notAssessedNote,
  scoredBy,
  type SectionDraft,
  withheld,
} from './draft.js';

const BELOW_THRESHOLD = 'This is below the threshold for a card, which does not mean that the risk is low.';

const sentences = (...notes: (string | false | undefined)[]): string[] =>
  notes.filter((note): note is string => !!note);

const limitNotes = (reports: readonly (OnsetReport | WarningReport)[]): string[] => [
  ...new Set(reports.flatMap(({ limits, model }) => describeLimits(limits, model))),
];

const statusOf = (reports: readonly { limits: Limits }[], isAnyLost: boolean): Api.Section['status'] =>
  isAnyLost || reports.some(({ limits }) => limits.unread.length > 0) ? 'incomplete' : 'assessed';

const raisedFirst = (drafts: readonly Draft[]): Draft[] =>
  drafts.toSorted((a, b) => Number(b.finding.raised) - Number(a.finding.raised));

export function likelySection(report: LikelyReport, { terminology, locate }: Context): SectionDraft {
  const { findings, limits, model, patient, given, unscored } = report;
  const drafts = findings.map((likely): Draft => {
    const { code, entries, probability, drivers } = likely;
    const earlier = entries.length > 0 ? [{ criterion: false, statement: 'Diagnosed before', events: entries }] : [];
    const describe = (driver: Driver): string => describeDriver(driver, undefined, patient, terminology);
    return {
      finding: {
        key: FINDING_KEYS.likely(code),
        kind: entries.length > 0 ? 'recurring' : 'new',
        task: model.task,
        ...codeOf(code, terminology),
        summary: capitalized(groundsOf(likely, patient, terminology)),
        raised: true,
        ...(likely.beyondLookback ? withheld('beyond-lookback') : chanceOf(limits, probability)),
        horizon: 'at this visit',
        indicators: indicatorsOf(earlier, evidenceOf(earlier, undefined, terminology), locate),
        suggestedCodes: likely.billableCodes.map((billable) => codeOf(billable, terminology)),
      },
      scored: scoredBy(report, { code, cited: drivers, describe }),
    };
  });
  const notes = sentences(
    given.length > 0 && `Ranked given what this encounter has so far: ${given.join(', ')}.`,
    unscored.length > 0 && `Also in the chart, and beyond this model: ${unscored.join(', ')}.`,
    ...describeLimits(limits, model),
  );
  const isLost = findings.length === 0 && limits.unmapped.some(({ kind }) => kind === 'diagnosis');
  return { status: statusOf([report], isLost), drafts, notes };
}

function riskDraft(risk: HighRisk, report: OnsetReport, raised: boolean, context: Context): Draft {
  const { terminology, now } = context;
  const since = now - report.model.onset!.inputs.admissionDays * DAY_MS;
  const visits = context.visits.filter(({ start }) => start >= since && start <= now);
  const { code, name, unseen } = risk;
  const figures = chanceOf(report.limits, risk.probability, risk.usualRisk, finePercent);
  const standing = raised || figures.chance ? headline({ risk, report }) : `not raised, ${describeWindow(risk)}`;
  const describe = (driver: Driver): string => describeRiskDriver(driver, { risk, report }, terminology);
  return {
    finding: {
      key: FINDING_KEYS.onset(report.model.task, code),
      kind: 'onset',
      task: report.model.task,
      code,
      title: capitalized(name),
      summary: `${raised ? 'High risk' : 'Risk'} of ${name} (${code}): ${standing}`,
      raised,
      ...figures,
      horizon: describeWindow(risk),
      notes: sentences(
        raised ? risk.advice : BELOW_THRESHOLD,
        unseen.length > 0 && `The model cannot see: ${unseen.join(', ')}.`,
        risk.gapDays > 0 && describeGap(risk),
      ),
    },
    scored: scoredBy(report, { code, cited: risk.drivers, describe, visits }),
  };
}

export function onsetSection(reports: readonly OnsetReport[], context: Context): SectionDraft {
  const { terminology, locate } = context;
  const undiagnosed = new Map(
    reports.flatMap(({ undiagnosed, model }) => undiagnosed.map((disease) => [disease.code, { ...disease, model }])),
  );
  const signs = [...undiagnosed.values()].map(({ code, name, indicators, model }): Draft => ({
    finding: {
      key: FINDING_KEYS.undiagnosed(code),
      kind: 'undiagnosed',
      task: model.task,
      code,
      title: capitalized(name),
      summary: `Possibly undiagnosed ${name} (${code}): the chart has signs of it and no diagnosis`,
      raised: true,
      ...withheld('not-scored'),
      indicators: indicatorsOf(indicators, evidenceOf(indicators, undefined, terminology), locate),
      notes: [NO_RISK_GIVEN],
    },
  }));
  const risks = reports
    .flatMap((report) => [
      ...report.findings.map((risk) => riskDraft(risk, report, true, context)),
      ...report.lower.map((risk) => riskDraft(risk, report, false, context)),
    ])
    .filter(({ finding }) => !undiagnosed.has(finding.code!));
  const notAssessed = [...new Set(reports.flatMap((report) => report.notAssessed))];
  return {
    status: statusOf(reports, notAssessed.length > 0),
    drafts: [...signs, ...raisedFirst(risks)],
    notes: [...notAssessedNote(notAssessed), ...limitNotes(reports)],
  };
}

function ruleOf({ id, conditions, confidence, approved, interventions }: Reason, { locate }: Context): Api.MatchedRule {
  const met = conditions.map((condition) => ({
    text: capitalized(describeMet(condition)),
    ...locate(condition.points),
  }));
  return { id, conditions: met, confidence, approved, interventions };
}

function warningDraft(report: WarningReport, context: Context): Draft[] {
  const { model, scores, limits, patient } = report;
  if (!scores || report.notAssessed) return [];
  const [warning] = report.findings;
  const { warning: definition, labels } = model.warning!.description;
  const { cohort, outcome } = definition;
  const isForUseAlone = warning !== undefined && warning.topPercent === undefined;
  const standing = warning
    ? headlineOf(warning, report).standing
    : `not among the highest of patients with ${cohort.name}`;

  function describe(driver: Driver): string {
    const { subject, name = subject, events, visits } = driver;
    if (subject === 'age' || subject === 'sex') return describeDriver(driver, undefined, patient, context.terminology);
    if (visits) return `${name} (${new Set(visits).size})`;
    const last = events.at(-1);
    if (last?.kind === 'measurement') return `${name}: last ${describeEvent(last, context.terminology)}`;
    return last ? `${name} (last ${dateOf(last)})` : name;
  }
  const finding: Draft['finding'] = {
    key: FINDING_KEYS.warning(model.task),
    kind: 'warning',
    task: model.task,
    title: `Risk of ${outcome.name}`,
    summary: capitalized(standing),
    raised: warning !== undefined,
    ...(isForUseAlone ? withheld('frequent-use') : chanceOf(limits, scores.probabilities[0]!, labels[0].prevalence)),
    horizon: `within ${describeDays(definition.horizonDays)}`,
    rules: warning?.reasons.map((reason) => ruleOf(reason, context)) ?? [],
    notes: sentences(
      ...(warning ? [outcome.advice, ...ruleNotes(warning), ...warning.caveats] : [BELOW_THRESHOLD, outcome.caveat]),
    ),
  };
  return [{ finding, scored: scoredBy(report, { code: scores.codes[0]!, cited: warning?.drivers ?? [], describe }) }];
}

export function warningSection(reports: readonly WarningReport[], context: Context): SectionDraft {
  const bearing = reports.filter(({ scores, notAssessed }) => scores ?? notAssessed);
  const definitionOf = ({ model }: WarningReport): WarningDescription['warning'] => model.warning!.description.warning;
  if (bearing.length === 0) {
    const cohorts = new Set(reports.map((report) => definitionOf(report).cohort.name));
    return { status: 'not-applicable', drafts: [], notes: [`It is for patients with ${[...cohorts].join('; ')}.`] };
  }
  const notAssessed = bearing.filter((report) => report.notAssessed).map((report) => definitionOf(report).outcome.name);
  return {
    status: statusOf(bearing, notAssessed.length > 0),
    drafts: raisedFirst(bearing.flatMap((report) => warningDraft(report, context))),
    notes: [...notAssessedNote(notAssessed), ...limitNotes(bearing)],
  };
}

function auditDraft(finding: AuditFinding, report: AuditReport, { terminology, locate }: Context): Draft {
  const { audited, limits, model, patient } = report;
  const code = shownCode(finding);
  const common = {
    key: FINDING_KEYS.audit(finding.key),
    kind: finding.kind,
    task: model.task,
    ...codeOf(code, terminology),
    summary: summaryOf(finding, audited, terminology),
    raised: true,
    indicators: indicatorsOf(finding.indicators, evidenceFor(finding, audited, terminology), locate),
  };
  if (!isQueried(finding)) {
    const [codes, explanation] =
      finding.kind === 'edit' ? [finding.edit.add, finding.edit.explanation] : [finding.suggestedCodes];
    const suggestedCodes = codes.map((each) => codeOf(each, terminology));
    const notes = sentences(explanation, releaseCaveat(audited.date));
    return { finding: { ...common, ...withheld('not-scored'), suggestedCodes, notes } };
  }
  const { probability, drivers = [] } = finding;
  const queried = {
    ...common,
    title: capitalized(finding.name),
    query: queryText(queryOf(finding, audited, terminology)),
  };
  if (probability === undefined) return { finding: { ...queried, ...withheld('not-scored') } };
  const describe = (driver: Driver): string =>
    describeSpread(driver, terminology) ?? describeDriver(driver, undefined, patient, terminology);
  return {
    finding: { ...queried, ...chanceOf(limits, probability) },
    scored: scoredBy(report, { code: finding.code, cited: drivers, describe, visits: [audited.visit] }),
  };
}

/** A query must not lead, so its reader gets neither the suspected code nor the model's opinion. */
function queryDraft(finding: AuditFinding, { audited, model }: AuditReport, { terminology, locate }: Context): Draft[] {
  if (!isQueried(finding)) return [];
  const query: Draft['finding'] = {
    key: FINDING_KEYS.audit(finding.key),
    kind: 'query',
    task: model.task,
    title: 'Documentation query',
    summary: querySummary(finding, terminology),
    raised: true,
    ...withheld('not-scored'),
    indicators: indicatorsOf(finding.indicators, evidenceFor(finding, audited, terminology, true), locate),
    query: queryText(queryOf(finding, audited, terminology)),
  };
  return [{ finding: query }];
}

export function auditSection(report: AuditReport | undefined, queriesOnly: boolean, context: Context): SectionDraft {
  if (!report) {
    return { status: 'not-applicable', drafts: [], notes: ['The audit is of a hospital stay or a finished visit.'] };
  }
  const { findings, notAssessed, limits, model } = report;
  return {
    status: statusOf(
      [report],
      notAssessed.some(({ isLost }) => isLost),
    ),
    drafts: findings.flatMap((finding) => (queriesOnly ? queryDraft : auditDraft)(finding, report, context)),
    notes: [
      ...notAssessedNote(queriesOnly ? [] : notAssessed.map(({ name }) => name)),
      ...describeLimits(limits, model),
    ],
  };
}
