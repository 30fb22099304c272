import { categoryOf, type Timeline } from '../../timeline/timeline.js';
import { setOf } from '../codes.js';
import type { Definition, Outcome } from './definition.js';

/** With fewer, a tuning split of one in eight has two or three, and neither the choice nor the calibration means much. */
const MIN_CASES = 25;

interface Remainder {
  /** People with an onset in one of their rows. */
  readonly cases: number;
  readonly rows: number;
  readonly removed: readonly { rule: string; people: number }[];
}

/** Why an outcome is left with too few onsets to learn from, if it is. */
export function shortfallOf(
  { requires }: Definition,
  outcome: Outcome,
  people: readonly Timeline[],
  { cases, rows, removed }: Remainder,
): string | undefined {
  if (cases >= MIN_CASES) return undefined;
  const tokens = new Set<string>();
  for (const { events } of people) for (const { code } of events) tokens.add(code);
  const diagnoses = [...tokens].filter((token) => token.startsWith('ICD10CM/'));
  const isCategory = (token: string): boolean => token.endsWith(`/${categoryOf(token)}`);
  const absent = [...requires, outcome].filter(({ codes }) => ![...tokens].some(setOf(codes)));
  const needsDetail = absent.some(({ codes }) =>
    codes.some((code) => code.startsWith('ICD10CM/') && code.includes('.')),
  );
  const last = removed.findLast((step) => step.people > 0);

  return [
    `Too few people have an onset for a model to be trusted: ${cases}, which is under ${MIN_CASES}.`,
    absent.length > 0 &&
      `Nobody in the cohort ever has a code for ${absent.map(({ name }) => name).join(', or for ')}.`,
    needsDetail &&
      diagnoses.length > 0 &&
      diagnoses.every(isCategory) &&
      "Its diagnoses are all three-character categories, and the task's codes are finer.",
    rows === 0 && last && `The rule that removed the last people is "${last.rule}".`,
  ]
    .filter(Boolean)
    .join(' ');
}
