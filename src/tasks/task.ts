import type { Timeline, Visit } from '../timeline/timeline.js';

export const TASKS = ['next-visit', 'code-audit'] as const;
export type Task = (typeof TASKS)[number];

/** When a prediction is made, and the visit that it is about. */
export interface Occasion {
  readonly at: number;
  readonly visit?: Visit;
}

/** An occasion in one person's past, to learn from or to check against. */
export interface Example extends Occasion {
  readonly timeline: Timeline;
}
