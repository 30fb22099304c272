import type { AuditReport, SuspectedCondition } from '../findings/audit/code-audit.js';
import { isCalibrated } from '../findings/finding.js';
import type { Terminology } from '../terminology/terminology.js';
import { categoryOf, type Visit } from '../timeline/timeline.js';
import { type CardView, makeCard } from './card.js';
import { escapeMarkdown } from './markdown.js';
import {
  citeIndicator,
  describeDriver,
  describeLimits,
  describeNotAssessed,
  describeSpread,
  percent,
} from './phrases.js';

function suspectedCard(
  { code, name, probability, indicators, drivers }: SuspectedCondition,
  { notAssessed, limits, model, patient }: AuditReport,
  visit: Visit,
  terminology: Terminology,
): CardView {
  const noun = visit.code === 'Visit/IP' ? 'stay' : 'visit';
  // A patient with type 1 diabetes is not suspected of type 2.
  const earlier = indicators.flatMap(({ events }) => events).find(({ kind }) => kind === 'diagnosis')?.code ?? '';
  const shownCode = code === 'E11' && earlier.startsWith('ICD10CM/E') ? categoryOf(earlier) : code;
  const reasons = drivers
    .map((driver) => describeSpread(driver, terminology) ?? describeDriver(driver, code, patient, terminology))
    .join('; ');
  const estimate = isCalibrated(limits)
    ? `${percent(probability)} of such ${noun}s are coded with it`
    : 'no percentage, for the reason below';
  const card = makeCard({
    summary: `Suspected ${name} (${shownCode}) is not among this ${noun}'s diagnoses`,
    indicator: indicators.some(({ criterion }) => criterion) ? 'warning' : 'info',
    paragraphs: [
      `**Clinical indicators**\n\n${indicators.map((indicator) => citeIndicator(indicator, terminology)).join('\n')}`,
      `**Model:** ${estimate}.${reasons && ` Raised by ${escapeMarkdown(reasons)}.`}`,
      "**Next step:** check the notes, and query the provider if they are silent. A code rests on the provider's " +
        `statement, never on results alone.${shownCode === 'E11' ? ' E11 stands here for any type of diabetes.' : ''}`,
      describeNotAssessed(notAssessed),
      escapeMarkdown(describeLimits(limits, model).join(' ')),
    ],
    topic: { code: `CodeAudit${code}`, display: `Code audit: ${name}` },
  });
  const grounds = indicators.map(({ statement }) => statement);
  return { card, findings: [{ code, probability }], substance: JSON.stringify([visit.id, code, grounds]) };
}

/** A card for each suspected condition. With none, a card says so if the chart was too incomplete to tell. */
export function codeAuditCards(report: AuditReport, visit: Visit, terminology: Terminology): CardView[] {
  const { findings, notAssessed, limits, model } = report;
  if (findings.length > 0 || notAssessed.length === 0) {
    return findings.map((finding) => suspectedCard(finding, report, visit, terminology));
  }
  const card = makeCard({
    summary: 'Code audit incomplete: part of the chart could not be read or used',
    paragraphs: [describeNotAssessed(notAssessed), escapeMarkdown(describeLimits(limits, model).join(' '))],
    topic: { code: 'CodeAuditIncomplete', display: 'Code audit: incomplete' },
  });
  return [{ card, findings: [], substance: JSON.stringify([visit.id, notAssessed]) }];
}
