import { readValueSetMembers, readValueSets, type ValueSet } from '../terminology/value-sets.js';
import { categoryOf, type Sex } from '../timeline/timeline.js';

const valueSet = readValueSets('cards');

/** Kinds of diagnosis that a card does not raise for a patient who never had them, unless the site says so. */
export const SENSITIVE_GROUPS = ['psychiatric', 'substance-use', 'hiv', 'pregnancy', 'cancer', 'injury'] as const;
export type SensitiveGroup = (typeof SENSITIVE_GROUPS)[number];

const SENSITIVE = new Map(SENSITIVE_GROUPS.map((group) => [group, valueSet(group)]));
const notADisease = valueSet('not-a-disease');

const DEMANDS: readonly [ValueSet, (age: number, sex: Sex | undefined) => boolean][] = [
  [valueSet('female-only'), (_, sex) => sex === 'female'],
  [valueSet('male-only'), (_, sex) => sex === 'male'],
  [valueSet('ages-9-to-64'), (age) => age >= 9 && age < 65],
  [valueSet('age-15-or-more'), (age) => age >= 15],
  [valueSet('infants-only'), (age) => age < 1],
];

/** Whether a card may name the category for such a patient. An unknown age or sex meets no demand on it. */
export function isShowable(category: string, age: number | undefined, sex: Sex | undefined): boolean {
  const token = `ICD10CM/${category}`;
  return !notADisease(token) && DEMANDS.every(([has, holds]) => !has(token) || holds(age ?? NaN, sex));
}

export function isSensitive(category: string, groups: readonly SensitiveGroup[]): boolean {
  return groups.some((group) => SENSITIVE.get(group)?.(`ICD10CM/${category}`));
}

/** Each is one disease, which is coded under just one of its categories. */
const FAMILIES = ['hypertension', 'diabetes'].map(readValueSetMembers('cards')).map((tokens) => tokens.map(categoryOf));

/** The categories of the same disease as `category`: I10 adds nothing to I13. */
export function relativesOf(category: string): readonly string[] {
  return FAMILIES.find((family) => family.includes(category)) ?? [];
}

/** Events that are coded as such only while they last, and afterwards as history or sequelae. */
export const isAcuteEvent = valueSet('acute-event');

export const isPregnancy = SENSITIVE.get('pregnancy')!;
