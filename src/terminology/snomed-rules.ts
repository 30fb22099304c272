// The rules of NLM's map from SNOMED CT to ICD-10-CM: how they are stored, and which of them holds for a patient.
import { CATEGORY_LENGTH, dotted, nearestIcd10cm, undotted } from './icd10cm.js';

/** The patient, when the diagnosis was made. */
export interface Subject {
  readonly sex?: 'female' | 'male';
  readonly ageDays?: number;
}

const SEXES: Partial<Record<string, string>> = { '248152002': 'female', '248153007': 'male' };
/** Age at onset, and current age. */
const AGE = /^IFA (?:445518008|424144002) ([<>]=?) ?(\d+(?:\.\d+)?) (day|week|month|year)s?$/;
const DAYS: Readonly<Record<string, number>> = { day: 1, week: 7, month: 365.25 / 12, year: 365.25 };
/** Stands for a test that nothing here can make. */
const UNDECIDABLE = '?';

/**
 * A `mapRule` as tests that must all hold: `female`, `<29` (days of age) or `?`. Undefined if it asks for another
 * finding or a subtype, which a record of this concept does not state.
 */
export function parseRule(rule: string, concept: string): string[] | undefined {
  const bare = rule.replace(/(?:\s|\|[^|]*\|)+/g, ' ').trim();
  if (/^(?:OTHERWISE )?TRUE$/i.test(bare)) return [];
  const tests: string[] = [];
  for (const clause of bare.split(/ AND /)) {
    const [, comparator, amount, unit] = AGE.exec(clause) ?? [];
    const finding = /^IFA (\d+)$/.exec(clause)?.[1];
    if (comparator) tests.push(`${comparator}${Number(amount) * DAYS[unit!]!}`);
    else if (finding === undefined) tests.push(UNDECIDABLE);
    else if (SEXES[finding]) tests.push(SEXES[finding]);
    else if (finding !== concept) return undefined;
  }
  return tests;
}

/** One `mapGroup`, by priority: `female:N97.9 male:N46.9 :`. */
export function encodeGroup(rules: readonly { tests: readonly string[]; target: string }[]): string {
  return rules.map(({ tests, target }) => `${tests.join('&')}:${target}`).join(' ');
}

function passes(test: string, { sex, ageDays }: Subject): boolean | undefined {
  if (test === 'female' || test === 'male') return sex && sex === test;
  if (test === UNDECIDABLE || ageDays === undefined) return undefined;
  const limit = Number(test.replace(/^[<>]=?/, ''));
  if (ageDays === limit) return test[1] === '=';
  return ageDays < limit === test.startsWith('<');
}

/** The target of the first rule that holds. Where that cannot be told, what all the possible targets have in common. */
function targetOf(group: string, subject: Subject): string | undefined {
  const possible: string[] = [];
  for (const rule of group.split(' ')) {
    const [tests = '', target = ''] = rule.split(':');
    const results = tests === '' ? [] : tests.split('&').map((test) => passes(test, subject));
    if (results.includes(false)) continue;
    possible.push(undotted(target));
    if (results.includes(undefined)) continue;

    let shared = possible[0]!;
    while (!possible.every((key) => key.startsWith(shared))) shared = shared.slice(0, -1);
    if (shared.length < CATEGORY_LENGTH) return undefined;
    return shared === possible[0] ? dotted(shared) : nearestIcd10cm(shared);
  }
  return undefined;
}

/** A code for each group that gives one. */
export function applyRules(groups: readonly string[], subject: Subject = {}): string[] {
  const targets = groups.map((group) => targetOf(group, subject));
  // The later groups add a manifestation or a cause to the first, and would mislead without it.
  return targets[0] === undefined ? [] : targets.filter((target) => target !== undefined);
}
