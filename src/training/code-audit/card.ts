import type { AuditBundle, AuditLearner, Cut } from '../../bundle/code-audit.js';
import { formatScore, formatTable } from '../../evaluation/table.js';
import { formatCount } from '../../platform/counts.js';
import type { CardText } from '../model-card.js';
import type { AuditRecord } from './train.js';

const METHODS: Record<AuditLearner, string> = {
  logistic: 'One logistic regression a category',
  boosted:
    'One logistic regression a category, blended for outpatient visits with boosted trees that also read every test and drug',
  forest: 'One random forest a category',
  network: 'One tanh network a category',
};

export function auditCardText({ description }: AuditBundle, { recipe }: AuditRecord): CardText {
  const { learner, inputs, lookbackDays, labels, companions = [] } = description;
  const over =
    inputs === 'paper' ? "summaries of the visit's tests, drug orders and history" : 'model-labelled clinical signs';
  const withThreshold = (setting: 0 | 1): number =>
    companions.filter(({ thresholds }) => thresholds[setting].missing).length;
  const ofCompanions = `${companions.length} more categories are predicted from age, sex, the visit's drugs and the patient's other diagnoses, the visit's own among them. They were learnt from ${recipe.companions?.cohorts.join(', ')}. ${withThreshold(0)} reach a precision of ${recipe.companions?.precision} for outpatient visits and ${withThreshold(1)} for stays. Their probabilities are not calibrated for any other setting than the one that they were learnt in.`;
  const cells = (cut: Cut | undefined): string[] => [
    formatScore(cut?.probability),
    cut ? formatCount(cut.visits) : '-',
    formatScore(cut?.precision),
  ];
  const rows = labels.flatMap(({ code, thresholds = [] }) =>
    thresholds.map(({ missing, unsupported }, setting) => [
      code,
      setting ? 'stay' : 'outpatient',
      ...cells(missing),
      ...cells(unsupported),
    ]),
  );
  return {
    output: 'the probability that the visit carries it',
    method: `${METHODS[learner]}, over ${over}. It is calibrated on people that it was not fitted on, for hospital stays apart from other visits.`,
    purpose:
      "To point a coder to a condition that the visit's results, drugs and earlier diagnoses suggest and its codes lack, or to a code that they do not support. A high score is grounds for a query to the provider, never for a code.",
    lookbackDays,
    blindTo: "These categories never see the audited visit's own diagnoses.",
    rows: 'visits',
    development: [
      `The categories stand for ${labels.map(({ code, name }) => `${name} (${code})`).join(', ')}.`,
      'A precision is agreement with the labels among all visits beyond the threshold, on the visits that set it. It is not the share of findings that are right.',
      formatTable(
        ['label', 'setting', 'missing from', 'visits', 'precision', 'unsupported up to', 'visits', 'precision'],
        rows,
      ),
      ...(companions.length > 0 ? [ofCompanions] : []),
    ],
  };
}
