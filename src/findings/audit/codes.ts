// Findings that need the final codes: what is documented and not among them, and the rules that they break.

import { groupBy } from '../../platform/groups.js';
import { icd10cm, icd10cmTitle } from '../../terminology/icd10cm.js';
import { bareCode, categoryOf, type TimelineEvent } from '../../timeline/timeline.js';
import { relativesOf } from '../card-rules.js';
import { codingEdits, type Edit, withCombinations } from '../edits/index.js';
import { type Condition, isSettled } from './conditions.js';
import { type AuditedVisit, type BrokenRule, missingKey, PRIORITIES, type Uncoded } from './finding.js';
import { support } from './indicator.js';

/** Symptoms are not coded beside the diagnosis that explains them (I.B.5), nor a normal delivery beside a
 * complication, and most status and external causes are optional. */
const NOT_PURSUED = /^ICD10CM\/(?:R(?!40\.2|57|63\.6|64|65)|O8[02]|[V-Z])/;

/** The code, or else its subdivision for "unspecified", if that can be billed on the date. */
function billableFor(code: string, date: string): string | undefined {
  if (icd10cm.isBillable(code, date)) return code;
  return ['9', '0', '90', '00', '09', '909', '919']
    .map((ending) => `${code}${code.includes('.') ? '' : '.'}${ending}`)
    .find((below) => icd10cm.isBillable(below, date) && isUnspecified(below));
}

/** Any named anemia says all that the first does, and any hypertensive disease all that the second does. */
const GENERAL = /^ICD10CM\/(?:D64(?:\.9)?|I10)$/;
const isPneumonia = (code: string): boolean => /^J1[2-8]/.test(code);
const isUnspecified = (code: string): boolean =>
  /unspecified|^(?!.*\bwith\b).*\bwithout\b/i.test(icd10cmTitle(code) ?? '');

/** What a code is a finding about: its category, or its subcategory where one category holds several diseases, as E87 does. */
export function topicOf(code: string, conditions: readonly Condition[]): string {
  const category = categoryOf(code);
  const isSubdivided = conditions.some((condition) => condition.code.startsWith(`${category}.`));
  return isSubdivided ? bareCode(code).slice(0, category.length + 2) : category;
}

/** A diagnosis that is only suspected is coded for a stay as if it were established (III.C), and never for an outpatient (IV.H). */
export function uncodedFindings({ stay, coding, date }: AuditedVisit, conditions: readonly Condition[]): Uncoded[] {
  const { coded = [], documented } = coding;
  const codes = coded.map(({ code }) => bareCode(code));
  const covered = new Set(
    coded.flatMap(({ code }) => [topicOf(code, conditions), categoryOf(code), ...relativesOf(categoryOf(code))]),
  );
  const conditionOf = (event: TimelineEvent): Condition | undefined =>
    conditions.find((condition) => event.code.startsWith(`ICD10CM/${condition.code}`));
  const isOpen = (event: TimelineEvent): boolean => {
    const condition = conditionOf(event);
    if (condition && (condition.code.length > 3 || GENERAL.test(event.code))) return !isSettled(condition, coded);
    if (event.code.startsWith('ICD10CM/J18') && codes.some(isPneumonia)) return false;
    return !covered.has(topicOf(event.code, conditions));
  };
  const siblingsOf = ({ code }: TimelineEvent): TimelineEvent[] =>
    coded.filter((other) => categoryOf(other.code) === categoryOf(code));
  // Only codes that nobody mapped can be compared below their category.
  const saysMore = (event: TimelineEvent): boolean => {
    const [code, siblings] = [bareCode(event.code), siblingsOf(event)];
    const isExact = siblings.length > 0 && [event, ...siblings].every(({ translated }) => !translated);
    return isExact && !codes.includes(code) && icd10cm.isBillable(code, date) && !isUnspecified(code);
  };

  const pursued = documented.filter(
    (event) =>
      !NOT_PURSUED.test(event.code) && (stay.inpatient || !event.provisional) && (isOpen(event) || saysMore(event)),
  );
  const groups = groupBy(pursued, (event) =>
    isOpen(event) ? (conditionOf(event)?.code ?? topicOf(event.code, conditions)) : bareCode(event.code),
  );
  const candidates = [...groups].flatMap(([code, entries]) => {
    const diagnosis = entries.findLast(({ provisional }) => !provisional) ?? entries.at(-1)!;
    const billable = billableFor(bareCode(diagnosis.code), date);
    const conflicts = billable !== undefined && isExcluded(billable, codes, date);
    // The coder has then chosen a more exact code for the same disease.
    if (conflicts && isUnspecified(billable)) return [];
    const replaces = !isOpen(diagnosis) && siblingsOf(diagnosis).some((other) => isUnspecified(bareCode(other.code)));
    return [{ code, diagnosis, addable: conflicts || replaces ? undefined : billable }];
  });

  return candidates.flatMap(({ code, diagnosis, addable }): Uncoded[] => {
    // Heart failure and CKD that are both still to be coded make one combination code with hypertension, not two.
    const others = candidates.flatMap((other) => (other.addable === addable ? [] : (other.addable ?? [])));
    const suggestedCodes = addable === undefined ? [] : withCombinations(addable, [...codes, ...others], date);
    if (addable !== undefined && suggestedCodes.length === 0) return [];
    const matters = conditionOf(diagnosis) !== undefined || icd10cm.isChronic(bareCode(diagnosis.code));
    return [
      {
        kind: 'uncoded',
        key: missingKey(code),
        rule: 'documented',
        code,
        diagnosis,
        suggestedCodes,
        indicators: support('Documented for this visit', [diagnosis]),
        priority: matters ? PRIORITIES.uncodedChronic : PRIORITIES.uncoded,
      },
    ];
  });
}

function isExcluded(code: string, codes: readonly string[], date: string): boolean {
  return codingEdits([...codes, code], date).some((edit) => edit.rule === 'excludes1' && edit.codes.includes(code));
}

const PRIORITY_OF: Record<Edit['certainty'], number> = {
  certain: PRIORITIES.certainEdit,
  likely: PRIORITIES.likelyEdit,
  review: PRIORITIES.editToReview,
};

const ICD10CM_CODING = /(?:icd-?10-?cm|2\.16\.840\.1\.113883\.6\.90)\|(.+)$/i;

/** Only codes that somebody assigned in ICD-10-CM are judged: a map's choice is nobody's mistake. */
export function editFindings(audited: AuditedVisit): BrokenRule[] {
  const { coded = [], unreadCodes } = audited.coding;
  const assigned = coded.filter(({ translated }) => !translated);
  const codesOf = (events: readonly TimelineEvent[]): string[] => [
    ...new Set(events.map(({ code }) => bareCode(code))),
  ];
  const unknown = unreadCodes.flatMap(({ coding = '' }) => ICD10CM_CODING.exec(coding)?.[1] ?? []);
  const ranks = new Set(assigned.map(({ rank }) => rank));
  const edits = codingEdits([...codesOf(assigned), ...unknown], audited.date, {
    // Two claims each count from 1.
    ranked: !ranks.has(undefined) && ranks.size === assigned.length,
    others: codesOf(coded.filter(({ translated }) => translated)),
  });
  return [
    ...edits.map((edit): BrokenRule => {
      const events = assigned.filter(({ code }) => edit.codes.includes(bareCode(code)));
      const { rule, key, codes, certainty } = edit;
      const indicators = support('Assigned', events);
      return {
        kind: 'edit',
        key: `edit:${key}`,
        rule,
        code: codes[0]!,
        edit,
        indicators,
        priority: PRIORITY_OF[certainty],
      };
    }),
    ...uncertainFindings(audited),
  ];
}

function uncertainFindings({ stay, coding: { coded = [], documented } }: AuditedVisit): BrokenRule[] {
  if (stay.inpatient) return [];
  return [...groupBy(documented, ({ code }) => categoryOf(code))].flatMap(([category, entries]): BrokenRule[] => {
    const assigned = coded.find(({ code, translated }) => !translated && categoryOf(code) === category);
    if (!assigned || entries.some(({ provisional }) => !provisional)) return [];
    const code = bareCode(assigned.code);
    const edit = {
      summary: `${code} is coded, and is documented only as suspected`,
      explanation:
        'For an outpatient, an uncertain diagnosis is not coded. Code its signs or symptoms instead (Official Guidelines IV.H).',
      add: [],
      remove: [code],
      certainty: 'likely',
    } as const;
    const indicators = support('Documented for this visit', entries);
    return [
      {
        kind: 'edit',
        key: `edit:uncertain:${category}`,
        rule: 'uncertain-diagnosis',
        code,
        edit,
        indicators,
        priority: PRIORITIES.likelyEdit,
      },
    ];
  });
}
