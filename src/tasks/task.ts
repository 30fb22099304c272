import type { Timeline, TimelineEvent, Visit } from '../timeline/timeline.js';

/** The tasks that are built in. An onset or early-warning task is a file, under any other name. */
export const TASKS = ['next-visit', 'code-audit'] as const;
export type Task = (typeof TASKS)[number];

export const TASK_NAME = /^[a-z][a-z0-9-]{0,63}$/;

/** When a prediction is made, and the visit that it is about. */
export interface Occasion {
  readonly at: number;
  readonly visit?: Visit;
  /** The diagnoses that the visit has so far. A next-visit model with a recommender then predicts the rest of them. */
  readonly entered?: readonly TimelineEvent[];
}

/** An occasion in one person's past, to learn from or to check against. */
export interface Example extends Occasion {
  readonly timeline: Timeline;
}

/** The tasks that have a recipe and a starter model in models/. */
export const STARTER_TASKS = ['next-visit', 'onset-1y', 'onset-3y', 'code-audit', 'airway-hospital-use'] as const;
