import { auditCodes } from '../findings/audit/code-audit.js';
import { findWarning } from '../findings/early-warning.js';
import type { Occasion } from '../findings/finding.js';
import { findLikelyDiagnoses } from '../findings/likely/likely-diagnoses.js';
import { findOnsetRisks } from '../findings/onset-risk.js';
import type { AuditRecord } from '../store/audit-record.js';
import type { Terminology } from '../terminology/terminology.js';
import type { Timeline } from '../timeline/timeline.js';
import { codeAuditCards } from '../views/audit/cards.js';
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
}

/** What a service has to say of a chart, to a hook and to `forechart predict` alike. */
export async function cardsFor(
  service: Service,
  terminology: Terminology,
  timeline: Timeline,
  occasion: Occasion,
  encounterId: string | undefined,
): Promise<Said> {
  if (service.task === 'onset') {
    const reports = await Promise.all(
      service.models.map((model) => findOnsetRisks(model, timeline, occasion.at, service)),
    );
    return { views: onsetRiskCards(reports, service.cardLimit, terminology) };
  }
  const { patientId } = timeline;
  if (service.task === 'warning') {
    const reports = await Promise.all(
      service.models.map((model) => findWarning(model, timeline, occasion.at, service)),
    );
    return { views: reports.flatMap((report) => earlyWarningCards(report, { patientId, encounterId })) };
  }
  const model = service.models[0]!;
  if (service.task === 'next-visit') {
    const report = await findLikelyDiagnoses(model, terminology, timeline, occasion, service);
    return { views: likelyDiagnosesCards(report, { patientId, encounterId }, terminology) };
  }
  const { visit } = occasion;
  if (!visit) return { views: [] };
  const report = await auditCodes(model, timeline, { ...occasion, visit }, service);
  return {
    views: codeAuditCards(report, { patientId, encounterId: visit.id }, terminology, service),
    audit: auditRecord(report, patientId, terminology),
  };
}
