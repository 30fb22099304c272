import { rangeOf } from '../features/onset/tokens.js';
import { isCalibrated, isStarterFor } from '../findings/finding.js';
import type { HighRisk, OnsetReport, Undiagnosed } from '../findings/onset-risk.js';
import type { Driver } from '../scoring/model.js';
import { describeCohort } from '../tasks/onset/definition.js';
import { describeGap, describeWindow } from '../tasks/onset/window.js';
import type { Terminology } from '../terminology/terminology.js';
import { type CardView, makeCard } from './card.js';
import { FINDING_KEYS } from './finding-keys.js';
import { escapeMarkdown } from './markdown.js';
import { citeIndicator, describeDriver, describeLimits, describeNotAssessed, describeRange } from './phrases.js';

export const NO_RISK_GIVEN =
  'No risk of onset is given, since the disease may be there already. Confirm it or rule it out.';

interface Risk {
  readonly risk: HighRisk;
  readonly report: OnsetReport;
}

/** Onset risks are small, and 1.4% against 0.6% should not read as 1% against 1%. */
export function percent(probability: number): string {
  if (probability < 0.0005) return 'under 0.1%';
  return probability < 0.0995
    ? `${(100 * probability).toFixed(1)}%`
    : `${Math.min(99, Math.round(100 * probability))}%`;
}

export function headline({ risk, report }: Risk): string {
  const peers = [`at age ${Math.floor(report.patient.age!)}`, describeCohort(report.model.onset!.onset)]
    .join(' ')
    .trimEnd();
  return isCalibrated(report.limits)
    ? `${percent(risk.probability)} ${describeWindow(risk)} (usual ${peers}: ${percent(risk.usualRisk)})`
    : `well above the usual ${peers}, ${describeWindow(risk)}`;
}

export function describeRiskDriver(driver: Driver, { risk, report }: Risk, terminology: Terminology): string {
  const range = rangeOf(driver.token ?? '', report.model.onset!.bins);
  const entry = describeDriver(driver, risk.code, report.patient, terminology);
  return range ? `${entry}, in the range ${describeRange(driver.subject, range, terminology)}` : entry;
}

function paragraphOf({ risk, report }: Risk, terminology: Terminology): string {
  const describe = (driver: Driver): string => describeRiskDriver(driver, { risk, report }, terminology);
  const lines = [
    risk.drivers.length > 0 && `Raised by: ${risk.drivers.map(describe).join('; ')}`,
    risk.unseen.length > 0 && `The model cannot see: ${risk.unseen.join(', ')}`,
    risk.gapDays > 0 && describeGap(risk),
  ].filter((line) => line !== false);
  return [`**Risk: ${headline({ risk, report })}**`, lines.map((line) => `- ${escapeMarkdown(line)}`).join('\n')]
    .join('\n\n')
    .trimEnd();
}

function notesOf(reports: readonly OnsetReport[], withRange: boolean): string {
  const sentences = reports.flatMap(({ limits, model, findings }) => {
    const codes = findings.map(({ code }) => code);
    return describeLimits(withRange ? limits : { ...limits, outOfRange: [] }, { starter: isStarterFor(model, codes) });
  });
  return escapeMarkdown([...new Set(sentences)].sort().join(' '));
}

function riskCard(risks: readonly Risk[], closing: string, terminology: Terminology): CardView {
  const first = risks.find(({ report }) => isCalibrated(report.limits)) ?? risks[0]!;
  const { code, name } = first.risk;
  const card = makeCard({
    summary: `High risk of ${name} (${code}): ${headline(first)}`,
    paragraphs: [
      ...risks.map((risk) => paragraphOf(risk, terminology)),
      ...new Set(risks.map(({ risk }) => escapeMarkdown(risk.advice ?? ''))),
      closing,
      notesOf(
        risks.map(({ report }) => report),
        true,
      ),
    ],
    topic: { code: `OnsetRisk${code}`, display: `Onset risk: ${name}` },
  });
  const grounds = risks.flatMap(({ risk }) =>
    risk.drivers.flatMap(({ token, events }) => (events.length > 0 ? token : [])),
  );
  return {
    card,
    key: FINDING_KEYS.onset(first.report.model.task, code),
    findings: risks.map(({ risk, report }) => ({ code, probability: risk.probability, task: report.model.task })),
    substance: JSON.stringify([code, [...new Set(grounds)].sort()]),
  };
}

function undiagnosedCard(
  { code, name, indicators }: Undiagnosed,
  report: OnsetReport,
  closing: string,
  terminology: Terminology,
): CardView {
  const card = makeCard({
    summary: `Possibly undiagnosed ${name} (${code}): the chart has signs of it and no diagnosis`,
    indicator: 'warning',
    paragraphs: [
      `**Signs**\n\n${indicators.map((indicator) => citeIndicator(indicator, terminology)).join('\n')}`,
      NO_RISK_GIVEN,
      closing,
      notesOf([report], false),
    ],
    topic: { code: `Undiagnosed${code}`, display: `Possibly undiagnosed: ${name}` },
  });
  const grounds = indicators.map(({ statement }) => statement);
  return {
    card,
    key: FINDING_KEYS.undiagnosed(code),
    findings: [{ code }],
    substance: JSON.stringify(['undiagnosed', code, grounds]),
  };
}

/** A card a disease, with every horizon at which its risk is high. What may be there already comes first. */
export function onsetRiskCards(
  reports: readonly OnsetReport[],
  cardLimit: number,
  terminology: Terminology,
): CardView[] {
  const undiagnosed = new Map(
    reports.flatMap((report) => report.undiagnosed.map((disease) => [disease.code, { disease, report }])),
  );
  const risks = reports
    .flatMap((report) => report.findings.map((risk) => ({ risk, report })))
    .filter(({ risk }) => !undiagnosed.has(risk.code))
    .sort((a, b) => b.risk.horizonDays - a.risk.horizonDays || b.risk.probability - a.risk.probability);

  const raised = new Set(
    [...undiagnosed.values()].map(({ disease }) => disease.name).concat(risks.map(({ risk }) => risk.name)),
  );
  const notAssessed = [...new Set(reports.flatMap((report) => report.notAssessed))].filter((name) => !raised.has(name));
  const beyondLimit = [...raised].slice(cardLimit);
  const closing = [
    describeNotAssessed(notAssessed),
    beyondLimit.length > 0 ? `Also raised, with no room for a card: ${escapeMarkdown(beyondLimit.join(', '))}.` : '',
  ]
    .filter(Boolean)
    .join(' ');
  const views = [
    ...[...undiagnosed.values()].map(({ disease, report }) => undiagnosedCard(disease, report, closing, terminology)),
    ...[...new Set(risks.map(({ risk }) => risk.code))].map((code) =>
      riskCard(
        risks.filter(({ risk }) => risk.code === code),
        closing,
        terminology,
      ),
    ),
  ];
  if (views.length > 0 || notAssessed.length === 0) return views.slice(0, cardLimit);
  const card = makeCard({
    summary: 'Onset risk not assessed: part of the chart could not be read or used',
    paragraphs: [closing, notesOf(reports, false)],
    topic: { code: 'OnsetRiskIncomplete', display: 'Onset risk: incomplete' },
  });
  return [{ card, findings: [], substance: JSON.stringify(notAssessed) }];
}
