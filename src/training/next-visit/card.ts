import type { NextVisitBundle } from '../../bundle/next-visit.js';
import { formatScore, formatTable } from '../../evaluation/table.js';
import type { CardText } from '../model-card.js';
import type { Learner } from './recipe.js';
import type { NextVisitRecord } from './train.js';

const NAMES: Record<Learner, string> = {
  logistic: 'one logistic regression a category (SCOPE)',
  forest: 'one random forest a category (SCOPE)',
  network: 'a network that all categories share',
  transformer: 'a transformer over visits (TransformEHR)',
  recurrent: 'a recurrent network over visits (Doctor AI)',
};

/** Nothing, if there was one learner. */
export function formatBlends({ candidates, kept }: NextVisitRecord): string[] {
  if (candidates.length === 0) return [];
  const rows = candidates.map(({ learners, logLoss, ranking }) => [
    learners.join(' + '),
    ...[logLoss, ranking.recallAt10, ranking.newRecallAt10, ranking.medianAuroc, ranking.newMedianAuroc].map(
      formatScore,
    ),
    learners.join() === kept.join() ? 'kept' : '',
  ]);
  return [formatTable(['on tuning', 'log loss', 'recall@10', 'new recall@10', 'AUROC', 'new AUROC', ''], rows)];
}

export function nextVisitCardText({ description }: NextVisitBundle, record: NextVisitRecord): CardText {
  const { kept, recipe } = record;
  const learner = `${kept.length > 1 ? 'the mean log-odds of ' : ''}${new Intl.ListFormat('en-GB').format(kept.map((name) => NAMES[name]))}`;
  const calibration =
    recipe.calibration === 'pooled' ? 'for new apart from recurring diagnoses' : 'category by category';
  const sentences = (...all: (string | undefined)[]): string => all.filter(Boolean).join(' ');
  return {
    output: 'the probability that it is recorded at the next visit that has a diagnosis',
    method: sentences(
      `It is ${learner}, with isotonic calibration on the tuning people, ${calibration}.`,
      description.transformer?.generates === false
        ? 'Its transformer departs from the paper: it has no decoder, or was pretrained on masked codes.'
        : undefined,
      description.network && "It also scores every other category in the patient's own chart, however old.",
    ),
    purpose:
      'To remind a clinician, before a visit, which diagnoses are likely to be addressed in it. It predicts what will be recorded, not what the patient has, and is not for diagnosis, triage or payment.',
    lookbackDays: description.lookbackDays,
    blindTo: sentences(
      recipe.wholeChart || kept.some((name) => name !== 'logistic' && name !== 'forest')
        ? 'It also reads the time of year, as it was where the cohort lived.'
        : undefined,
      description.recommender
        ? 'Of the visit itself it sees only the diagnoses entered so far, for which a second network ranks what else will be added.'
        : 'It sees nothing of the visit itself.',
    ),
    pretraining: record.pretraining,
    development: formatBlends(record),
    rows: 'visits',
  };
}
