// The Excludes1 notes that govern a code, and whether a note's words say more than the code that it points at.
import { memoize } from '../../platform/memo.js';
import { parseNote, type CodeReferences } from '../../terminology/icd10cm-references.js';
import { CATEGORY_LENGTH, dotted, icd10cm, icd10cmTitle, noteOwners, ownNotes } from '../../terminology/icd10cm.js';
import { memoizeForReleases, type NotedRelease, perRelease } from '../../terminology/icd10cm-releases.js';

export interface ExclusionNote {
  /** The code, block or chapter at which it is printed. */
  readonly place: string;
  readonly text: string;
  readonly references: CodeReferences;
  /** The stems of the words that name the excluded condition. */
  readonly stems: readonly string[];
  /** Whether the words set a cause, a site or a circumstance, and are no mere name. */
  readonly isPhrase: boolean;
}

/** Long enough to tell words apart, and short enough to join "diabetic" to "diabetes". */
const STEM_LENGTH = 6;
const FILLER = new Set(
  'a an and any as by classified condition conditions disease diseases disorder disorders due for in nos of or the to with'.split(
    ' ',
  ),
);
const LINKING_WORD = /\b(?:complicating|due to|during|following|in|of|requiring|unless|when|with|without)\b/;
/** "Other" and "not elsewhere classified" codes stand for many conditions. */
const RESIDUAL = /^(?:Other|Specified)\b|not elsewhere classified/;

function stemsOf(text: string): string[] {
  const words = text.toLowerCase().match(/[\p{L}\d]+/gu) ?? [];
  return words.filter((word) => !FILLER.has(word)).map((word) => word.replace(/s$/, '').slice(0, STEM_LENGTH));
}

function placeOf(owner: string): string {
  if (/^\d/.test(owner)) return `chapter ${owner}`;
  return owner.includes('-') ? `block ${owner}` : dotted(owner);
}

function notesAt(owner: string, release: NotedRelease): ExclusionNote[] {
  return ownNotes(owner, 'excludes1', release).flatMap((text) => {
    const { words, references } = parseNote(text);
    // Words in brackets are nonessential (Official Guidelines I.A.7).
    const essential = words.replace(/\([^)]*\)|\[[^\]]*\]/g, '');
    return references
      ? [{ place: placeOf(owner), text, references, stems: stemsOf(essential), isPhrase: LINKING_WORD.test(essential) }]
      : [];
  });
}

/** Nearest first. A note whose range takes in the code itself tells conditions apart by words alone, and is left out. */
export const exclusionNotes = perRelease((release: NotedRelease) => {
  // Asked only of places that have notes. They are few enough to stay cached, so each note remains one object.
  const cachedAt = memoize((owner) => notesAt(owner, release));
  return memoize((code): ExclusionNote[] =>
    noteOwners(code, release)
      .filter((owner) => ownNotes(owner, 'excludes1', release).length > 0)
      .flatMap(cachedAt)
      .filter(({ references }) => !references.includes(code)),
  );
});

const titleStems = memoizeForReleases((code): Set<string> => {
  const parent = icd10cm.parent(code);
  return new Set([...stemsOf(icd10cmTitle(code) ?? ''), ...(parent ? titleStems(parent) : [])]);
});

/** Whether the titles of an excluded code say all that the note says, so that the code establishes the condition. */
export function establishes(code: string, note: ExclusionNote): boolean {
  const stems = titleStems(code);
  return note.stems.every((stem) => stems.has(stem));
}

/**
 * Whether a code that does not establish the note's condition still hints at it. A residual code stands for too many
 * conditions, and so does a whole category that the note narrows in words, as in "coma in diabetes (E08-E13)".
 */
export function suggests(code: string, note: ExclusionNote): boolean {
  return !isResidual(code) && !(note.isPhrase && note.references.includes(code.slice(0, CATEGORY_LENGTH)));
}

/** The side of the body in a code's title, if it names one. */
export const sideOf = memoizeForReleases((code) => /\b(?:left|right)\b/.exec(icd10cmTitle(code) ?? '')?.[0]);

export const isResidual = memoizeForReleases((code) => RESIDUAL.test(icd10cmTitle(code) ?? ''));
