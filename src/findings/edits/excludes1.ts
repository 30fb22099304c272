// Codes that an Excludes1 note keeps apart. A note gives one edit however many codes fall on either side of it.
import { type NotedRelease, notesOn } from '../../terminology/icd10cm-releases.js';
import type { CodeIndex } from './code-index.js';
import { listCodes, makeEdit, type Certainty, type Edit } from './edit.js';
import { establishes, exclusionNotes, isResidual, sideOf, suggests, type ExclusionNote } from './exclusion-notes.js';
import { loadRuleTable } from './rule-table.js';

interface Conflict {
  readonly note: ExclusionNote;
  /** The codes that the note governs. */
  readonly subjects: readonly string[];
  readonly excluded: readonly string[];
  /** False where the note's words are narrower than the excluded codes. */
  readonly established: boolean;
}

/** FY2021 is the oldest release that the notes were compared with: see docs/coding-edits.md. */
const ONE_WAY_NOTES_FROM = '2020-10-01';

const RULE =
  'The codes are not reported together unless the two conditions are unrelated. If that is unclear, query the ' +
  'provider (Official Guidelines I.A.12.a).';

export function excludes1Edits(index: CodeIndex, date: string): Edit[] {
  const byPair = new Map<string, Conflict[]>();
  for (const [note, subjects] of subjectsByNote(index, notesOn(date))) {
    const conflict = findConflict(note, subjects, index);
    if (!conflict) continue;
    const pair = [conflict.subjects[0], conflict.excluded[0]].sort().join('+');
    byPair.set(pair, [...(byPair.get(pair) ?? []), conflict]);
  }
  return [...byPair].flatMap(([pair, conflicts]) => conflictEdit(pair, conflicts, date) ?? []);
}

function subjectsByNote(index: CodeIndex, release: NotedRelease): Map<ExclusionNote, string[]> {
  const subjects = new Map<ExclusionNote, string[]>();
  for (const code of index.codes) {
    for (const note of exclusionNotes(release)(code)) {
      const known = subjects.get(note);
      if (known) known.push(code);
      else subjects.set(note, [code]);
    }
  }
  return subjects;
}

function findConflict(note: ExclusionNote, subjects: readonly string[], index: CodeIndex): Conflict | undefined {
  const matches = index.matching(note.references);
  if (matches.length === 0) return undefined;

  const exemptions = loadRuleTable().allowedTogether.flatMap(({ codes, beside }) => [
    ...(subjects.every(codes.includes) ? [beside] : []),
    ...(subjects.every(beside.includes) ? [codes] : []),
  ]);
  const sides = new Set(subjects.map(sideOf));
  const isOtherSide = (code: string): boolean => !!sideOf(code) && !sides.has(undefined) && !sides.has(sideOf(code));
  const named = matches.filter((code) => !isOtherSide(code) && !exemptions.some(({ includes }) => includes(code)));
  const established = named.filter((code) => establishes(code, note));
  const excluded = established.length > 0 ? established : named.filter((code) => suggests(code, note));
  return excluded.length > 0 ? { note, subjects, excluded, established: established.length > 0 } : undefined;
}

function conflictEdit(pair: string, conflicts: readonly Conflict[], date: string): Edit | undefined {
  const main = conflicts.find((conflict) => conflict.established) ?? conflicts[0]!;
  const { note, subjects, excluded, established } = main;
  const reverse = conflicts.filter((conflict) => conflict.subjects[0] !== subjects[0]);

  const release = notesOn(date);
  const isEarlier = date < release.from;
  // Notes come and go with each release. Those that two codes print about each other are the lasting ones.
  if (isEarlier && date < ONE_WAY_NOTES_FROM && reverse.length === 0) return undefined;

  const isMutual = reverse.some((conflict) => conflict.established);
  const isFirm = isMutual && !isResidual(subjects[0]!) && !isResidual(excluded[0]!) && date < release.until;
  const settled: Certainty = isFirm ? 'certain' : 'likely';
  return makeEdit(pair, {
    rule: 'excludes1',
    codes: [...new Set([main, ...conflicts].flatMap((conflict) => [...conflict.subjects, ...conflict.excluded]))],
    summary: `An Excludes1 note ${established ? 'keeps' : 'may keep'} ${listCodes(subjects)} apart from ${listCodes(excluded)}`,
    explanation:
      `Excludes1 at ${note.place}: "${note.text}". ` +
      (established ? '' : 'The codes alone do not show that the patient has the condition that the note describes. ') +
      RULE +
      (isEarlier ? ` The note is from ${release.label}: check that it stood on ${date}.` : ''),
    certainty: established && !isEarlier ? settled : 'review',
  });
}
