import { type Random, seededRandom } from '../../learners/random.js';
import { formatCount } from '../../platform/counts.js';
import { groupBy } from '../../platform/groups.js';
import { DAY_MS, utcDay } from '../../platform/time.js';
import type { Cohort } from '../../sources/population/cohort.js';
import { categoriesOf, nextVisitExamples } from '../../tasks/next-visit.js';
import { categoryOf, type Timeline, type TimelineEvent } from '../../timeline/timeline.js';
import type { People } from '../splits.js';
import type { PretrainingExample } from './data.js';
import type { NextVisitRecipe } from './recipe.js';

const MASKINGS_A_DAY = 2;
/** The least share of a day's categories that is hidden, on average. The most is all of them. */
const MIN_HIDDEN_SHARE = 0.3;
/** A masked day is put this far back, which the shortest usual window still holds. */
const MASKED_DAYS_AGO = 29;
/** The share of the rows on which pretraining's loss is watched. */
const WATCHED_SHARE = 0.02;

/**
 * Each cohort's train split, less whoever has the id of a person that the model is tuned or reported on.
 * Cohorts with ids of their own may thus lose a stranger, which costs nothing.
 */
export function pretrainingPeople(
  pretraining: readonly Cohort[],
  cohorts: readonly Cohort[],
  { train }: People,
): { people: Timeline[][]; notes: string[] } {
  const training = new Set(train);
  const everyone = cohorts.flatMap(({ splits }) => [...splits.values()].flat());
  const apart = new Set(everyone.filter((person) => !training.has(person)).map(({ patientId }) => patientId));
  const notes: string[] = [];
  const people = pretraining.map(({ name, splits }) => {
    const all = splits.get('train') ?? [];
    const kept = all.filter(({ patientId }) => !apart.has(patientId));
    const left = all.length - kept.length;
    notes.push(
      `Pretraining read ${formatCount(kept.length)} people from the train split of ${name}` +
        (left > 0 ? `, and left out ${left} whose ids are in tuning or held_out.` : '.'),
    );
    return kept;
  });
  return { people, notes };
}

/** Next visits, and days with some of their diagnoses hidden, which teach what a drug is taken for. */
export function pretrainingExamples(
  cohorts: readonly (readonly Timeline[])[],
  labels: readonly string[],
  { seed, maxPretrainingRows }: NextVisitRecipe,
): PretrainingExample[] {
  const random = seededRandom(seed);
  const indexes = new Map(labels.map((label, index) => [label, index]));
  return cohorts
    .flatMap((people) => {
      const visits = groupBy(nextVisitExamples(people, labels), ({ timeline }) => timeline);
      const share = maxPretrainingRows / [...visits.values()].reduce((sum, { length }) => sum + length, 0);
      return people.flatMap((person) => [
        ...(visits.get(person) ?? []).filter(() => random() < share),
        ...maskedDays(person, indexes, random),
      ]);
    })
    .map((example) => ({ ...example, isFromOtherCohort: true }));
}

function maskedDays(timeline: Timeline, indexes: ReadonlyMap<string, number>, random: Random): PretrainingExample[] {
  const dated = timeline.events.filter(({ kind, undated }) => !undated && (kind === 'diagnosis' || kind === 'drug'));
  return [...groupBy(dated, ({ time }) => utcDay(time))].flatMap(([day, events]) => {
    const diagnoses = events.filter(({ kind }) => kind === 'diagnosis');
    if (diagnoses.length === 0 || diagnoses.length === events.length) return [];
    return Array.from({ length: MASKINGS_A_DAY }, (): PretrainingExample => {
      const share = MIN_HIDDEN_SHARE + (1 - MIN_HIDDEN_SHARE) * random();
      const hidden = categoriesOf(diagnoses).filter(() => random() < share);
      const isHidden = ({ kind, code }: TimelineEvent): boolean =>
        kind === 'diagnosis' && hidden.includes(categoryOf(code));
      return {
        timeline: { ...timeline, events: events.filter((event) => !isHidden(event)) },
        at: (day + MASKED_DAYS_AGO) * DAY_MS,
        isMasked: true,
        diagnoses: diagnoses.filter(isHidden),
        positives: hidden.flatMap((category) => indexes.get(category) ?? []),
      };
    });
  });
}

/** Pretraining is watched on rows of its own, so that the tuning people have no part in it. */
export function watchedRows<T>(rows: readonly T[]): T[] {
  return rows.filter((_, row) => row % Math.round(1 / WATCHED_SHARE) === 0);
}
