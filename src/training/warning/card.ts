import type { WarningBundle } from '../../bundle/warning.js';
import { formatPercent, formatScore, formatTable } from '../../evaluation/table.js';
import { formatAvoided, formatWarningAttrition } from '../../evaluation/warning/format.js';
import { formatCount } from '../../platform/counts.js';
import { describeDays } from '../../tasks/onset/window.js';
import type { CardText } from '../model-card.js';
import { GROUP_PERCENT } from './groups.js';
import type { WarningRecord } from './train.js';

function describeSearch({ search, chosen, recipe, borrowedRows }: WarningRecord): string {
  const ending = search.ranOutOfTime
    ? `until its budget of ${recipe.search.budgetSeconds} s ran out`
    : 'within its budget';
  return [
    `The search made ${search.trials.length} trials ${ending}, by ${recipe.search.folds}-fold cross-validation over the train and tuning people.`,
    `The best of each learner: ${chosen.join('; ')}.`,
    borrowedRows > 0 &&
      `The borrowed members learnt from ${formatCount(borrowedRows)} rows of people outside the cohort.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function groupTables({ groups }: WarningRecord): string[] {
  if (groups.length === 0) return [];
  const hasUses = groups.some(({ enrolment }) => enrolment.stays.expected + enrolment.visits.expected > 0);
  const table = formatTable(
    [
      'variables, by the best learner alone',
      'features',
      'held_out AUROC',
      `precision, top ${GROUP_PERCENT}%`,
      ...(hasUses ? ['stays avoided', 'emergency visits avoided'] : []),
    ],
    groups.map(({ groups: name, features, auroc, enrolment: { precision, stays, visits } }) => [
      name,
      formatCount(features),
      formatScore(auroc),
      formatPercent(precision),
      ...(hasUses ? [stays, visits].map(formatAvoided) : []),
    ]),
  );
  return [table];
}

/** How the model was chosen, as paragraphs and tables. */
export function formatChoices(record: WarningRecord): string[] {
  const { outOfFold, elimination, rules, recipe } = record;
  const path = elimination.path.map(({ features, auroc }) => `${formatCount(features)}: ${formatScore(auroc)}`);
  return [
    describeSearch(record),
    formatTable(
      ['', 'AUROC out of fold'],
      outOfFold.map(({ name, auroc }) => [name, formatScore(auroc)]),
    ),
    `Backward elimination, as features and cross-validated AUROC: ${path.join(', ')}. These ${elimination.essential.length} lose no more than ${recipe.elimination.tolerance}:`,
    elimination.essential.map((name) => `- ${name}`).join('\n'),
    `From ${formatCount(rules.conditions)} conditions came ${formatCount(rules.mined)} rules. Of those, ${formatCount(rules.confirmed)} also had ${recipe.rules.minLift} times ` +
      `the base rate (${formatPercent(rules.tuningRate)}) among the tuning people, and ${rules.kept} were kept.`,
    ...groupTables(record),
  ];
}

export function warningCardText({ description }: WarningBundle, record: WarningRecord): CardText {
  const { warning, members, features, attributes, lookbackDays } = description;
  const { cohort, outcome, horizonDays } = warning;
  const groups = [...new Set(Object.values(attributes).map(({ group }) => group))];
  return {
    subject: `patients with ${cohort.name}`,
    output: `the probability of ${outcome.name} within ${describeDays(horizonDays)}`,
    method: `It is the mean log-odds of ${members.join(', ')} over ${formatCount(features.length)} declared features, with Platt scaling out of fold. Association rules explain its warnings, and have no say in them.`,
    purpose: `To help a care manager choose whom to enrol, and what to offer. A low score rules nothing out.`,
    lookbackDays,
    blindTo: `Its variables are in these groups: ${groups.join(', ')}.`,
    readsRace: Object.values(attributes).some(({ fact }) => fact === 'panel-same-race'),
    cautions: [
      ...(outcome.caveat ? [outcome.caveat] : []),
      `Its probabilities hold only for patients with ${cohort.name}. Nobody else gets a card, but \`$predict\` and \`score\` give anyone a number.`,
      'Its rules are associations, not causes. They were mined, and the interventions of the shipped libraries are model-labelled. Each is unreviewed until a clinician approves it: see `forechart rules`.',
    ],
    development: [...record.attrition.map(formatWarningAttrition), ...formatChoices(record)],
    rows: 'rows',
  };
}
