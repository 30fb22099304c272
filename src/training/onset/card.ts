import type { OnsetBundle, OnsetLearner } from '../../bundle/onset.js';
import { formatAttrition } from '../../evaluation/format-onset.js';
import { formatScore, formatTable } from '../../evaluation/table.js';
import { describeCohort } from '../../tasks/onset/definition.js';
import { describeGap, describeWindow } from '../../tasks/onset/window.js';
import type { CardText } from '../model-card.js';
import type { Candidate } from './blend.js';
import type { OnsetRecord } from './train.js';

const NAMES: Record<OnsetLearner, string> = {
  logistic: 'logistic regression',
  boosted: 'gradient-boosted trees',
  bigru: 'a bidirectional GRU with max pooling',
  transformer: 'a transformer over visits (TransformEHR)',
};

export function formatCandidates(candidates: readonly Candidate[], kept: readonly OnsetLearner[]): string {
  return formatTable(
    ['learners', 'mean AUROC on tuning', ''],
    candidates.map(({ learners, tuningAuroc }) => [
      learners.join(' + '),
      formatScore(tuningAuroc),
      learners.join() === kept.join()
        ? "kept: the blend of those in the recipe's keep, unless one beats it beyond doubt"
        : '',
    ]),
  );
}

export function onsetCardText({ description }: OnsetBundle, { attrition, candidates }: OnsetRecord): CardText {
  const { onset, learners, labels, inputs } = description;
  const learner = `${learners.length > 1 ? 'the mean log-odds of ' : ''}${new Intl.ListFormat('en-GB').format(learners.map((name) => NAMES[name]))}`;
  const people = [`people aged ${onset.minimumAge} or more`, describeCohort(onset)].join(' ').trimEnd();
  return {
    output: `the probability of a first diagnosis ${describeWindow(onset)} (days ${onset.gapDays + 1} to ${onset.horizonDays})`,
    method: `It is ${learner}, with Platt scaling at natural prevalence.`,
    purpose: `To find ${people} who are at high risk, so that a clinician can consider what to offer. It predicts a first diagnosis, not the disease itself, and a low score rules nothing out.`,
    lookbackDays: inputs.lookbackDays,
    blindTo:
      learners.join() === 'transformer'
        ? 'Of a result it reads only that the test was done.'
        : inputs.admissionDays
          ? `It also reads ${inputs.admissionDays} days of emergency visits and stays.`
          : '',
    cautions: [
      ...(onset.gapDays > 0 ? [describeGap(onset)] : []),
      ...(onset.requires.length > 0
        ? [
            `Its probabilities hold only for ${people}. Nobody else gets a card, but \`$predict\` and \`score\` give anyone a number.`,
          ]
        : []),
      ...Object.entries(onset.outcomes).flatMap(([code, { name, advice }]) =>
        advice ? `For ${name} (${code}): ${advice}` : [],
      ),
      ...labels.flatMap(({ code, unseen }) =>
        unseen.length > 0 ? `For ${code} it cannot see: ${unseen.join(', ')}.` : [],
      ),
    ],
    development: [...attrition.map(formatAttrition), formatCandidates(candidates, learners)],
    rows: 'rows',
  };
}
