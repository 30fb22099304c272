import type { Reason, Warning, WarningReport } from '../findings/early-warning.js';
import { isCalibrated } from '../findings/finding.js';
import { describeDays } from '../tasks/onset/window.js';
import { type CardView, makeCard, type Subject, suggestTask } from './card.js';
import { escapeMarkdown } from './markdown.js';
import { describeLimits, percent } from './phrases.js';
import { describeReason } from './rule-phrases.js';

/** Epic wants a topic's code alphanumeric: `airway-hospital-use` gives `EarlyWarningAirwayHospitalUse`. */
const topicCode = (task: string): string =>
  `EarlyWarning${task.replace(/(?:^|-)+(\w?)/g, (_, first: string) => first.toUpperCase())}`;

export const interventionsOf = ({ reasons }: Warning): string[] => [
  ...new Set(reasons.flatMap((reason) => reason.interventions)),
];

/** Each rule with the interventions that no earlier one has. */
function reasonList(reasons: readonly Reason[]): string {
  const offered = new Set<string>();
  const items = reasons.map((reason, index) => {
    const fresh = reason.interventions.filter((text) => !offered.has(text));
    for (const text of fresh) offered.add(text);
    const standing = `${percent(reason.confidence)} of such patients had the outcome; rule ${reason.id}, ${reason.approved ? 'approved' : 'unreviewed'}`;
    return [
      `${index + 1}. ${escapeMarkdown(`${describeReason(reason)}. (${standing})`)}`,
      ...fresh.map((text) => `   - ${escapeMarkdown(text)}`),
    ].join('\n');
  });
  return items.join('\n');
}

function explanationOf({ reasons, otherReasons, drivers }: Warning): string[] {
  if (reasons.length === 0) {
    const names = drivers.map(({ name, subject }) => name ?? subject).join('; ');
    return [escapeMarkdown(`No rule is shown for this warning.${names && ` The score was raised by: ${names}.`}`)];
  }
  const notes = [
    otherReasons > 0 && `${otherReasons} more ${otherReasons === 1 ? 'rule matches' : 'rules match'}.`,
    'Rules are associations, not causes.',
    reasons.some(({ approved }) => !approved) &&
      'An unreviewed rule and its interventions are model-labelled: no clinician has checked them.',
  ];
  return [`**Why, and what to consider**\n\n${reasonList(reasons)}`, notes.filter(Boolean).join(' ')];
}

function warningCard(warning: Warning, { model, limits }: WarningReport, subject: Subject): CardView {
  const { warning: definition, labels } = model.warning!.description;
  const { cohort, outcome } = definition;
  const within = `within ${describeDays(definition.horizonDays)}`;
  const standing = `top ${warning.topPercent}% of patients with ${cohort.name}`;
  const risk = isCalibrated(limits) ? `${percent(warning.probability)} ${within}` : `high ${within}`;
  const usual = isCalibrated(limits) ? ` The average of all such patients is ${percent(labels[0].prevalence)}.` : '';
  const interventions = interventionsOf(warning);
  const notes = [
    outcome.caveat,
    warning.lacksEnvironment && 'Air quality and weather are unknown for this address and these days.',
    ...describeLimits(limits, model),
  ];
  const referral = suggestTask('Refer to care management', subject, {
    code: { text: 'Care management review' },
    description: [
      `Risk of ${outcome.name}: ${risk} (${standing}).`,
      ...warning.reasons.map(
        (reason) => `Reason${reason.approved ? '' : ' (unreviewed rule)'}: ${describeReason(reason)}.`,
      ),
      ...interventions.map((text) => `Consider: ${text}`),
      ...notes.filter(Boolean),
    ].join('\n'),
  });
  const card = makeCard({
    summary: `Risk of ${outcome.name}: ${risk} (${standing})`,
    indicator: 'warning',
    paragraphs: [
      `**Risk: ${risk}.** ${escapeMarkdown(`That is in the ${standing}.${usual}`)}`,
      ...explanationOf(warning),
      escapeMarkdown(notes.filter(Boolean).join(' ')),
    ],
    topic: { code: topicCode(model.task), display: `Early warning: ${outcome.name}` },
    suggestions: [referral],
  });
  const rules = warning.reasons.map(({ id }) => id);
  return {
    card,
    findings: [{ code: warning.code, probability: warning.probability, task: model.task, rules }],
    substance: JSON.stringify([model.task, rules.toSorted()]),
  };
}

export function earlyWarningCards(report: WarningReport, subject: Subject): CardView[] {
  const { findings, notAssessed, model, limits } = report;
  if (!notAssessed) return findings.map((warning) => warningCard(warning, report, subject));
  const { cohort, outcome } = model.warning!.description.warning;
  const card = makeCard({
    summary: `Early warning for ${cohort.name} not assessed: part of the chart could not be read`,
    paragraphs: [
      escapeMarkdown(`A high risk of ${outcome.name} is not ruled out.`),
      escapeMarkdown(describeLimits({ ...limits, outOfRange: [] }, model).join(' ')),
    ],
    topic: { code: `${topicCode(model.task)}Incomplete`, display: 'Early warning: incomplete' },
  });
  return [{ card, findings: [], substance: JSON.stringify([model.task, 'incomplete']) }];
}
