// Reads mappings/value-sets/edits.json, whose codes are written as the tabular list writes them.
import { z } from 'zod';
import { shippedPath } from '../../platform/paths.js';
import { readJsonFile } from '../../platform/validate.js';
import { parseNote, type CodeReferences } from '../../terminology/icd10cm-references.js';
import { onceForReleases } from '../../terminology/icd10cm-releases.js';

const references = z.string().transform((text, context): CodeReferences => {
  const parsed = parseNote(text);
  if (parsed.references && /^[ ,()]*$/.test(parsed.words)) return parsed.references;
  context.addIssue({ code: 'custom', message: 'expected codes such as "I50, N18.1-N18.4, E08-E13 with .22"' });
  return z.NEVER;
});

const requirement = z.object({
  rule: z.enum(['code-first', 'use-additional-code']),
  codes: references,
  /** Any one of these satisfies the note. */
  needs: references,
  /** What is needed, in words that follow "needs". */
  what: z.string(),
  section: z.string(),
  /** Of the edit for a missing code. `never` is for a note that only orders codes that are both present. */
  whenMissing: z.enum(['certain', 'likely', 'review', 'never']),
  exception: z.string().optional(),
  /** The one code that satisfies the note. */
  add: z.string().optional(),
  /** The first day of a note that is younger than its codes. */
  since: z.iso.date().optional(),
});

const tableSchema = z.object({
  groups: z.object({
    heartFailure: references,
    otherHeartDisease: references,
    heartDiseaseWithoutOwnCode: references,
    heartFailureOfStatedCause: references,
    otherCauseOfHeartFailure: references,
    otherCauseOfCkd: references,
    diabetes: references,
    pregnancy: references,
    neverUnderlying: references,
    withDeletedCodes: references,
  }),
  requirements: z.array(requirement),
  allowedTogether: z.array(z.object({ codes: references, beside: references, why: z.string() })),
});

export type Requirement = z.infer<typeof requirement>;

export const loadRuleTable = onceForReleases(() =>
  readJsonFile(tableSchema, shippedPath('mappings', 'value-sets', 'edits.json'), 'invalid-config'),
);
