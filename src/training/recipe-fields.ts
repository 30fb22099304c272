import { z } from 'zod';
import { TASK_NAME, TASKS } from '../tasks/task.js';

/** What every task that is defined by a file has. */
export const taskFileFields = {
  task: z
    .string()
    .regex(TASK_NAME, 'must be lower-case letters, digits and hyphens')
    .refine((name) => !(TASKS as readonly string[]).includes(name), 'is the name of a built-in task'),
  about: z.string().optional(),
  seed: z.int().default(1),
  minPeoplePerFeature: z.int().positive().default(20),
};
