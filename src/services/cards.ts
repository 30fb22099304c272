import { auditCodes, type AuditReport } from '../findings/audit/code-audit.js';
import { findWarning, type WarningReport } from '../findings/early-warning.js';
import type { Occasion } from '../findings/finding.js';
import { findLikelyDiagnoses, type LikelyReport } from '../findings/likely/likely-diagnoses.js';
import { findOnsetRisks, type OnsetReport, type OnsetRiskSettings } from '../findings/onset-risk.js';
import type { Model, Scores } from '../scoring/model.js';
import type { AuditRecord } from '../store/audit-record.js';
import type { Terminology } from '../terminology/terminology.js';
import { presentFor, type Timeline, type Visit } from '../timeline/timeline.js';
import { type AuditCardSettings, codeAuditCards } from '../views/audit/cards.js';
import { auditRecord } from '../views/audit/record.js';
import type { CardView } from '../views/card.js';
import { earlyWarningCards } from '../views/early-warning-cards.js';
import { likelyDiagnosesCards } from '../views/likely-diagnoses-card.js';
import { onsetRiskCards } from '../views/onset-risk-cards.js';
import type { Service } from './services.js';

export interface Said {
  readonly views: readonly CardView[];
  /** For the worklist. */
  readonly audit?: AuditRecord;
  /** For drift: each model that the patient is one for. */
  readonly scored?: readonly { model: Model; scores: Scores; at: number; hasFinding: boolean }[];
}

/** A service's findings, before they are put into words. An audit with no visit has no report. */
export type Reports =
  | { readonly task: 'next-visit'; readonly report: LikelyReport }
  | { readonly task: 'onset'; readonly reports: readonly OnsetReport[]; readonly settings: OnsetRiskSettings }
  | { readonly task: 'warning'; readonly reports: readonly WarningReport[] }
  | { readonly task: 'code-audit'; readonly report?: AuditReport; readonly settings: AuditCardSettings };

/** What a service finds in a chart, for its cards and the patient page alike. */
export async function reportsFor(
  service: Service,
  terminology: Terminology,
  timeline: Timeline,
  occasion: Occasion,
): Promise<Reports> {
  const { models } = service;
  const { at, visit } = occasion;
  switch (service.task) {
    case 'next-visit':
      return {
        task: service.task,
        report: await findLikelyDiagnoses(models[0]!, terminology, timeline, occasion, service),
      };
    case 'onset': {
      const reports = await Promise.all(models.map((model) => findOnsetRisks(model, timeline, at, service)));
      return { task: service.task, reports, settings: service };
    }
    case 'warning': {
      const reports = await Promise.all(models.map((model) => findWarning(model, timeline, at, service)));
      return { task: service.task, reports };
    }
    case 'code-audit': {
      const report = visit && (await auditCodes(models[0]!, timeline, { ...occasion, visit }, service));
      return { task: service.task, report, settings: service };
    }
  }
}

/** What a service has to say of a chart, to a hook and to `forechart predict` alike. */
export async function cardsFor(
  service: Service,
  terminology: Terminology,
  timeline: Timeline,
  occasion: Occasion,
  encounterId: string | undefined,
): Promise<Said> {
  const found = await reportsFor(service, terminology, timeline, occasion);
  const reports = 'reports' in found ? found.reports : found.report ? [found.report] : [];
  const scored = reports.flatMap(({ model, scores, findings }) =>
    scores ? { model, scores, at: occasion.at, hasFinding: findings.length > 0 } : [],
  );
  return { scored, ...inWords(found, terminology, timeline.patientId, encounterId) };
}

function inWords(found: Reports, terminology: Terminology, patientId: string, encounterId: string | undefined): Said {
  switch (found.task) {
    case 'next-visit':
      return { views: likelyDiagnosesCards(found.report, { patientId, encounterId }, terminology) };
    case 'onset':
      return { views: onsetRiskCards(found.reports, found.settings.cardLimit, terminology) };
    case 'warning':
      return { views: found.reports.flatMap((report) => earlyWarningCards(report, { patientId, encounterId })) };
    case 'code-audit': {
      const { report, settings } = found;
      if (!report) return { views: [] };
      return {
        views: codeAuditCards(report, { patientId, encounterId: report.audited.visit.id }, terminology, settings),
        audit: auditRecord(report, patientId, terminology),
      };
    }
  }
}

/** The occasion of a call that is made now, in this encounter or in none. */
export function liveOccasion(found: Visit | undefined, encounterId: string | undefined, now: number): Occasion {
  // An encounter that was opened this moment may not be in a search yet.
  const visit =
    found ?? (encounterId === undefined ? undefined : { id: encounterId, code: 'Visit/OP', start: now, state: 'open' });
  return { at: presentFor(visit, now), visit, codedBy: Infinity };
}
