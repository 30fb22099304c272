import { scoreEach } from '../scoring/batch.js';
import type { Model } from '../scoring/model.js';
import type { Example } from '../tasks/task.js';
import { compareText } from '../timeline/timeline.js';

/** A token's Shapley values, summed over a cohort. */
export interface CohortDriver {
  readonly token: string;
  readonly rows: number;
  readonly sum: number;
}

/**
 * By label, what raises the cohort's risk the most. The sum weighs both a token's effect and how common it is. A
 * treatment of the disease near the top means that people who already have it are in the cohort.
 */
export async function cohortDrivers(
  model: Pick<Model, 'score' | 'labels'>,
  examples: readonly (Example & { readonly truth: readonly (boolean | undefined)[] })[],
): Promise<CohortDriver[][]> {
  const sums = model.labels.map(() => new Map<string, CohortDriver>());
  for await (const some of scoreEach(examples, (example) => model.score(example.timeline, example))) {
    for (const [{ truth }, scores] of some) {
      for (const [label, byToken] of sums.entries()) {
        if (truth[label] === undefined) continue;
        for (const { subject, token = subject, contribution } of await scores.explain(label)) {
          const { rows = 0, sum = 0 } = byToken.get(token) ?? {};
          byToken.set(token, { token, rows: rows + 1, sum: sum + contribution });
        }
      }
    }
  }
  return sums.map((byToken) => [...byToken.values()].sort((a, b) => b.sum - a.sum || compareText(a.token, b.token)));
}
