import { sample, seededRandom } from '../../learners/random.js';
import { groupBy } from '../../platform/groups.js';
import type { AuditExample } from '../../tasks/code-audit.js';
import type { Timeline } from '../../timeline/timeline.js';

/** Deals each cohort's people round the folds, so that a small cohort is spread evenly too. */
export function foldsByPerson(examples: readonly AuditExample[], folds: number, seed: number): Map<Timeline, number> {
  const random = seededRandom(seed);
  return new Map(
    [...groupBy(examples, ({ cohort }) => cohort).values()].flatMap((own) => {
      const people = [...new Set(own.map(({ timeline }) => timeline))];
      return sample(people, people.length, random).map((person, index) => [person, index % folds] as const);
    }),
  );
}
