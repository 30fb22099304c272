// The code-first and use-additional-code notes that leave no choice. Those that say "if applicable" are not raised.
import { memoize } from '../../platform/memo.js';
import { parseNote, type CodeReferences } from '../../terminology/icd10cm-references.js';
import { dotted, icd10cm, icd10cmTitle, noteOwners, ownNotes } from '../../terminology/icd10cm.js';
import { type NotedRelease, notesOn, perRelease } from '../../terminology/icd10cm-releases.js';
import type { CodeIndex } from './code-index.js';
import { listCodes, makeEdit, type Edit } from './edit.js';
import { loadRuleTable, type Requirement } from './rule-table.js';

export interface Claim {
  readonly assigned: CodeIndex;
  /** Codes that came through a map. They can satisfy a note, and have no place in the order. */
  readonly mapped: CodeIndex;
  /** Each assigned code's place, from 0. Empty where the order means nothing. */
  readonly ranks: ReadonlyMap<string, number>;
  readonly date: string;
}

/** What the tabular list demands of one code. */
interface Demands {
  readonly isManifestation: boolean;
  /** The causes that a manifestation's own note names. They are examples, so others may do. */
  readonly namedCauses: CodeReferences | undefined;
  readonly requirements: readonly Requirement[];
}

const MANIFESTATION_TITLE = /\bin (?:[\w ]+ )?(?:diseases?|disorders|conditions) classified elsewhere/;
const NOTE_OF_RULE = {
  'code-first': { kind: 'codeFirst', heading: 'Code first' },
  'use-additional-code': { kind: 'useAdditionalCode', heading: 'Use additional' },
} as const;
const MAX_QUOTED_LINES = 6;
const CONVENTION =
  'A manifestation code is reported with its underlying condition and after it, and is never the principal or ' +
  'first-listed diagnosis (Official Guidelines I.A.13).';

const demandsIn = perRelease((release: NotedRelease) => memoize((code) => demandsOf(code, release)));

function demandsOf(code: string, release: NotedRelease): Demands {
  const lines = MANIFESTATION_TITLE.test(icd10cmTitle(code) ?? '')
    ? nearestNote(code, 'code-first', release).lines
    : [];
  return {
    isManifestation: lines.length > 0,
    namedCauses: parseNote(lines.join('; ')).references,
    requirements: loadRuleTable().requirements.filter(({ codes }) => codes.includes(code)),
  };
}

export function requiredCodeEdits(claim: Claim): Edit[] {
  const { neverUnderlying } = loadRuleTable().groups;
  const demands = demandsIn(notesOn(claim.date));
  const mayBeCause = (code: string): boolean => !neverUnderlying.includes(code) && !demands(code).isManifestation;
  const hasAnyCause = claim.assigned.codes.some(mayBeCause) || claim.mapped.codes.some(mayBeCause);

  return claim.assigned.codes.flatMap((code) => {
    const { isManifestation, requirements } = demands(code);
    if (!isManifestation && requirements.length === 0) return [];
    const current = requirements.filter(({ since }) => !since || since <= claim.date);
    const unmet = current.filter((each) => each.whenMissing !== 'never' && !isSatisfied(each.needs, code, claim));
    const edits = unmet.map((requirement) => missingCode(code, requirement, claim.date));
    if (edits.some(({ rule }) => rule === 'code-first')) return edits;
    const order = isManifestation && !hasAnyCause ? withoutCause(code, claim.date) : outOfOrder(code, current, claim);
    return order ? [...edits, order] : edits;
  });
}

function isSatisfied(needs: CodeReferences, code: string, { assigned, mapped }: Claim): boolean {
  return (
    assigned.matching(needs).some((other) => other !== code) || mapped.codes.some((other) => mayMeet(needs, other))
  );
}

/** A map often gives only a category, which may stand for the code that is needed. */
export function mayMeet(needs: CodeReferences, mappedCode: string): boolean {
  return needs.includes(mappedCode) || needs.categories.has(mappedCode);
}

function nearestNote(
  code: string,
  rule: Requirement['rule'],
  release: NotedRelease,
): { owner: string; lines: readonly string[] } {
  const notes = noteOwners(code, release).map((owner) => ({
    owner,
    lines: ownNotes(owner, NOTE_OF_RULE[rule].kind, release),
  }));
  return notes.find(({ lines }) => lines.length > 0) ?? { owner: code, lines: [] };
}

function quote(code: string, rule: Requirement['rule'], date: string): string {
  const { owner, lines } = nearestNote(code, rule, notesOn(date));
  if (lines.length === 0) return '';
  const text = lines.slice(0, MAX_QUOTED_LINES).join('; ').replaceAll(':;', ':');
  const rest = lines.length > MAX_QUOTED_LINES ? '; …' : '';
  return `The note at ${dotted(owner)} reads: "${NOTE_OF_RULE[rule].heading} ${text}${rest}". `;
}

function missingCode(code: string, requirement: Requirement, date: string): Edit {
  const { rule, needs, what, section, whenMissing, exception, add } = requirement;
  const [firstNeeded] = needs.categories;
  return makeEdit(`${code}:${firstNeeded}`, {
    rule,
    codes: [code],
    summary: `${code} needs ${what}${rule === 'code-first' ? ' before it' : ''}`,
    explanation:
      `${quote(code, rule, date)}The encounter lacks ${what} (Official Guidelines ${section}). ` +
      (exception ?? 'The added code needs the provider’s documentation; query if there is none.'),
    add: add && icd10cm.isBillable(add, date) ? [add] : [],
    needs,
    certainty: whenMissing === 'never' ? 'review' : whenMissing,
  });
}

function withoutCause(code: string, date: string): Edit {
  return makeEdit(`${code}:cause`, {
    rule: 'code-first',
    codes: [code],
    summary: `${code} is a manifestation code and needs its underlying condition before it`,
    explanation: `${quote(code, 'code-first', date)}No other code of the encounter could be that condition. ${CONVENTION}`,
    certainty: 'certain',
  });
}

function outOfOrder(code: string, requirements: readonly Requirement[], claim: Claim): Edit | undefined {
  const rank = claim.ranks.get(code);
  if (rank === undefined) return undefined;
  const { isManifestation, namedCauses } = demandsIn(notesOn(claim.date))(code);
  const requirement = requirements.find(({ rule }) => rule === 'code-first');
  const needs = requirement?.needs ?? namedCauses;
  const causes = needs ? claim.assigned.matching(needs).filter((other) => other !== code) : [];
  const isAlwaysSecond = isManifestation || (requirement !== undefined && requirement.whenMissing !== 'never');

  const isPrincipal = rank === 0;
  const precedesCauses = causes.length > 0 && causes.every((cause) => claim.ranks.get(cause)! > rank);
  const isWrong = isPrincipal ? isAlwaysSecond || precedesCauses : isManifestation && precedesCauses;
  if (!isWrong) return undefined;

  const rule = isManifestation
    ? CONVENTION
    : `The underlying condition is sequenced first (Official Guidelines ${requirement!.section}).`;
  const cause = causes.length > 0 ? listCodes(causes) : 'its underlying condition';
  const asPrincipal = isManifestation || requirement?.whenMissing === 'certain' ? 'certain' : 'likely';
  return makeEdit(`${code}:order`, {
    rule: 'code-first',
    codes: [code, ...causes],
    summary: `${code} is ${isPrincipal ? 'listed first' : 'listed too early'}: it belongs after ${cause}`,
    explanation: [quote(code, 'code-first', claim.date) + rule, requirement?.exception].filter(Boolean).join(' '),
    certainty: isPrincipal ? asPrincipal : 'review',
  });
}
