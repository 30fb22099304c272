// Coding edits on one encounter's assigned ICD-10-CM codes. docs/coding-edits.md describes each rule.
import { FIRST_DAY_OF_ICD10CM, notesOn, releaseOn } from '../../terminology/icd10cm-releases.js';
import { WELL_FORMED } from '../../terminology/icd10cm.js';
import { indexCodes } from './code-index.js';
import { combinationEdits } from './combinations.js';
import { CERTAINTIES, type Edit } from './edit.js';
import { excludes1Edits } from './excludes1.js';
import { requiredCodeEdits } from './required-codes.js';
import { validityEdit } from './validity.js';

export type { Certainty, Edit, EditRule } from './edit.js';
export { mayMeet } from './required-codes.js';

export interface EditOptions {
  /** Whether the codes are in the claim's order, the principal one first. */
  readonly ranked: boolean;
  /** The encounter's codes that came through a map. They can satisfy a note, and are never the subject of an edit. */
  readonly others?: readonly string[];
}

function dayOf(date: string): string {
  const day = /^\d{4}-\d\d-\d\d/.exec(date)?.[0];
  if (!day) throw new TypeError('The date of a coding edit must begin with YYYY-MM-DD');
  return day;
}

/**
 * The edits that an encounter's codes fail, the most certain first.
 * @param codes assigned ICD-10-CM codes, bare and dotted
 * @param date the ISO date of discharge or service
 */
export function codingEdits(codes: readonly string[], date: string, options: EditOptions = { ranked: false }): Edit[] {
  const day = dayOf(date);
  if (day < FIRST_DAY_OF_ICD10CM || codes.length === 0) return [];

  const distinct = [...new Set(codes)];
  const assigned = indexCodes(distinct.filter((code) => WELL_FORMED.test(code)));
  const ranks = new Map(options.ranked ? distinct.map((code, rank) => [code, rank]) : []);
  const combinations = combinationEdits(assigned, day);
  const isSettled = (conflict: Edit): boolean =>
    combinations.some(
      ({ codes: about, remove }) =>
        conflict.codes.every((code) => about.includes(code)) && conflict.codes.some((code) => remove.includes(code)),
    );

  return [
    ...distinct.flatMap((code) => validityEdit(code, day) ?? []),
    ...combinations,
    ...excludes1Edits(assigned, day).filter((conflict) => !isSettled(conflict)),
    ...requiredCodeEdits({ assigned, mapped: indexCodes(options.others ?? []), ranks, date: day }),
  ].sort((a, b) => CERTAINTIES.indexOf(a.certainty) - CERTAINTIES.indexOf(b.certainty) || (a.key < b.key ? -1 : 1));
}

/**
 * The codes to suggest for a documented condition, given those that the encounter has: I10 beside N18.4 gives I12.9,
 * and N18.4 beside I10 gives N18.4 and I12.9. Empty if they already cover it. A code that combines with nothing comes
 * back as it is, billable or not.
 */
export function withCombinations(code: string, present: readonly string[], date: string): string[] {
  const day = dayOf(date);
  if (present.includes(code)) return [];
  if (day < FIRST_DAY_OF_ICD10CM) return [code];

  // What the present codes call for by themselves is the business of their own edit.
  const alreadyDue = combinationEdits(indexCodes(present), day).flatMap(({ add }) => add);
  const edits = combinationEdits(indexCodes([...present, code]), day);
  const isReplaced = edits.some(({ remove }) => remove.includes(code));
  const added = edits.flatMap(({ add }) => add).filter((each) => !alreadyDue.includes(each));
  return isReplaced ? added : [code, ...added];
}

/** What a reader of the edits should know when the date lies outside the releases at hand. */
export function releaseCaveat(date: string): string | undefined {
  const day = dayOf(date);
  if (day < FIRST_DAY_OF_ICD10CM)
    return `ICD-10-CM came into force on ${FIRST_DAY_OF_ICD10CM}, so no coding edit applies to ${day}.`;
  const [codes, notes] = [releaseOn(day), notesOn(day)];
  if (day >= codes.until) {
    return `${day} is past the newest ICD-10-CM release at hand, ${codes.label}, which was used; newer codes and notes may differ.`;
  }
  if (notes.from <= day && day < notes.until) return undefined;
  return `Codes were checked for ${day}, but the tabular notes are those of ${notes.label} and may have differed then.`;
}
