import type { Reason, Warning, WarningReport } from '../findings/early-warning.js';
import { isCalibrated } from '../findings/finding.js';
import type { Model } from '../scoring/model.js';
import { describeDays } from '../tasks/onset/window.js';
import { type CardView, makeCard, type Subject, suggestTask } from './card.js';
import { FINDING_KEYS } from './finding-keys.js';
import { escapeMarkdown } from './markdown.js';
import { describeLimits, percent } from './phrases.js';
import { describeReason } from './rule-phrases.js';

/** Epic wants a topic's code alphanumeric: `airway-hospital-use` gives `EarlyWarningAirwayHospitalUse`. */
const topicCode = (task: string): string =>
  `EarlyWarning${task.replace(/(?:^|-)+(\w?)/g, (_, first: string) => first.toUpperCase())}`;

/** The task's own advice, then the rules'. */
export function interventionsOf({ reasons }: Warning, { warning }: Model): string[] {
  return [
    ...new Set(
      [warning!.description.warning.outcome.advice ?? [], ...reasons.map((reason) => reason.interventions)].flat(),
    ),
  ];
}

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

export function ruleNotes({ reasons, otherReasons }: Warning): string[] {
  if (reasons.length === 0) return [];
  return [
    otherReasons > 0 && `${otherReasons} more ${otherReasons === 1 ? 'rule matches' : 'rules match'}.`,
    'Rules are associations, not causes.',
    reasons.some(({ approved }) => !approved) &&
      'An unreviewed rule and its interventions are model-labelled: no clinician has checked them.',
  ].filter((note) => note !== false);
}

function explanationOf(warning: Warning): string[] {
  const { reasons, drivers } = warning;
  if (reasons.length === 0) {
    const names = drivers.map(({ name, visits }) => (visits ? `${name} (${visits.length})` : name)).join('; ');
    return [escapeMarkdown(`No rule is shown for this warning.${names && ` The score was raised by: ${names}.`}`)];
  }
  return [`**Why, and what to consider**\n\n${reasonList(reasons)}`, ruleNotes(warning).join(' ')];
}

/** Why the patient is flagged: the risk, what it is set against, and the longer form of that. */
export function headlineOf(
  warning: Warning,
  { model, limits }: WarningReport,
): Record<'risk' | 'standing' | 'context', string> {
  const { warning: definition, labels } = model.warning!.description;
  const within = `within ${describeDays(definition.horizonDays)}`;
  const cohort = `patients with ${definition.cohort.name}`;
  if (warning.topPercent === undefined) {
    const standing = `${warning.usesInLastYear} such visits in the last year`;
    const context = `The patient had ${standing}. That raises this card, though the model's score is not among the highest of ${cohort}.`;
    return { risk: `high ${within}`, standing, context };
  }
  const standing = `top ${warning.topPercent}% of ${cohort}`;
  if (!isCalibrated(limits)) return { risk: `high ${within}`, standing, context: `That is in the ${standing}.` };
  const context = `That is in the ${standing}. The average of all such patients is ${percent(labels[0].prevalence)}.`;
  return { risk: `${percent(warning.probability)} ${within}`, standing, context };
}

function warningCard(warning: Warning, report: WarningReport, subject: Subject): CardView {
  const { model, limits } = report;
  const { outcome } = model.warning!.description.warning;
  const { risk, standing, context } = headlineOf(warning, report);
  const interventions = interventionsOf(warning, model);
  const notes = [...warning.caveats, ...describeLimits(limits, model)];
  const referral = suggestTask('Refer to care management', subject, {
    code: { text: 'Care management review' },
    description: [
      `Risk of ${outcome.name}: ${risk} (${standing}).`,
      ...warning.reasons.map(
        (reason) => `Reason${reason.approved ? '' : ' (unreviewed rule)'}: ${describeReason(reason)}.`,
      ),
      ...interventions.map((text) => `Consider: ${text}`),
      ...notes,
    ].join('\n'),
  });
  const card = makeCard({
    summary: `Risk of ${outcome.name}: ${risk} (${standing})`,
    indicator: 'warning',
    paragraphs: [
      `**Risk: ${risk}.** ${escapeMarkdown(`${context} ${outcome.advice ?? ''}`.trimEnd())}`,
      ...explanationOf(warning),
      escapeMarkdown(notes.join(' ')),
    ],
    topic: { code: topicCode(model.task), display: `Early warning: ${outcome.name}` },
    suggestions: [referral],
  });
  const rules = warning.reasons.map(({ id }) => id);
  return {
    card,
    key: FINDING_KEYS.warning(model.task),
    findings: [{ code: warning.code, probability: warning.probability, task: model.task, rules }],
    substance: JSON.stringify([model.task, warning.episode]),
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
