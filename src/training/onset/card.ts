import type { OnsetBundle, OnsetLearner } from '../../bundle/onset.js';
import { formatAttrition } from '../../evaluation/format-onset.js';
import { formatScore, formatTable } from '../../evaluation/table.js';
import type { CardText } from '../model-card.js';
import type { Candidate } from './blend.js';
import type { OnsetRecord } from './train.js';

const NAMES: Record<OnsetLearner, string> = {
  logistic: 'logistic regression',
  boosted: 'gradient-boosted trees',
  bigru: 'a bidirectional GRU with max pooling',
};

export function formatCandidates(candidates: readonly Candidate[], kept: readonly OnsetLearner[]): string {
  return formatTable(
    ['learners', 'mean AUROC on tuning', ''],
    candidates.map(({ learners, tuningAuroc }) => [
      learners.join(' + '),
      formatScore(tuningAuroc),
      learners.join() === kept.join() ? 'kept' : '',
    ]),
  );
}

export function onsetCardText({ description }: OnsetBundle, { attrition, candidates }: OnsetRecord): CardText {
  const { onset, learners, labels, inputs } = description;
  const learner = `${learners.length > 1 ? 'the mean log-odds of ' : ''}${learners.map((name) => NAMES[name]).join(' and ')}`;
  return {
    output: `the probability of a first diagnosis within ${onset.horizonDays} days`,
    method: `It is ${learner}, with Platt scaling at natural prevalence.`,
    purpose:
      'To find adults at high risk of a disease, so that screening or prevention can be offered. It predicts a first diagnosis, not the disease itself, and a low score rules nothing out.',
    lookbackDays: inputs.lookbackDays,
    blindTo: inputs.admissionDays ? `It also reads ${inputs.admissionDays} days of emergency visits and stays.` : '',
    cautions: labels.flatMap(({ code, unseen }) =>
      unseen.length > 0 ? `For ${code} it cannot see: ${unseen.join(', ')}.` : [],
    ),
    development: [...attrition.map(formatAttrition), formatCandidates(candidates, learners)],
    rows: 'rows',
  };
}
