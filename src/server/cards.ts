import { auditCodes } from '../findings/audit/code-audit.js';
import type { Occasion } from '../findings/finding.js';
import { findLikelyDiagnoses } from '../findings/likely/likely-diagnoses.js';
import { findOnsetRisks } from '../findings/onset-risk.js';
import type { Terminology } from '../terminology/terminology.js';
import type { Timeline } from '../timeline/timeline.js';
import type { CardView } from '../views/card.js';
import { codeAuditCards } from '../views/code-audit-cards.js';
import { likelyDiagnosesCards } from '../views/likely-diagnoses-card.js';
import { onsetRiskCards } from '../views/onset-risk-cards.js';
import type { Service } from './services.js';

/** What a service has to say of a chart, to a hook and to `forechart predict` alike. */
export async function cardsFor(
  service: Service,
  terminology: Terminology,
  timeline: Timeline,
  occasion: Occasion,
  encounterId: string | undefined,
): Promise<CardView[]> {
  if (service.task === 'onset') {
    const reports = await Promise.all(
      service.models.map((model) => findOnsetRisks(model, timeline, occasion.at, service)),
    );
    return onsetRiskCards(reports, service.cardLimit, terminology);
  }
  const model = service.models[0]!;
  if (service.task === 'next-visit') {
    const report = await findLikelyDiagnoses(model, terminology, timeline, occasion, service);
    return likelyDiagnosesCards(report, { patientId: timeline.patientId, encounterId }, terminology);
  }
  const { visit } = occasion;
  if (!visit) return [];
  return codeAuditCards(await auditCodes(model, timeline, { ...occasion, visit }, service), visit, terminology);
}
