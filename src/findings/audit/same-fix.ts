// A documented diagnosis that is not coded, and a rule that the codes break for want of it, are one finding.

import { bareCode } from '../../timeline/timeline.js';
import { mayMeet } from '../edits/index.js';
import type { AuditFinding, BrokenRule, Uncoded } from './finding.js';
import { support } from './indicator.js';

/** Coding it gives the code that a note asks for, or the characters that a heading lacks. */
function mends({ diagnosis, suggestedCodes }: Uncoded, { rule, code, edit: { needs } }: BrokenRule): boolean {
  return [bareCode(diagnosis.code), ...suggestedCodes].some((due) =>
    needs ? mayMeet(needs, due) : rule === 'not-billable' && due !== code && due.startsWith(code),
  );
}

/** An edit that adds the very code says all that there is to do, and what to remove too. */
function isAddedBy({ diagnosis }: Uncoded, { rule, edit }: BrokenRule): boolean {
  return rule === 'combination' && edit.add.includes(bareCode(diagnosis.code));
}

/** One finding for each fix. `merged` has the keys of those that another now stands for. */
export function mergeSameFixes(findings: readonly AuditFinding[]): { findings: AuditFinding[]; merged: string[] } {
  const broken = findings.filter((finding) => finding.kind === 'edit');
  const merged = new Set<string>();
  const joined = findings.map((finding): AuditFinding => {
    // The provider has answered what the query would ask.
    if (
      finding.kind === 'unsupported' &&
      broken.some(({ rule, code }) => rule === 'ruled-out' && code.startsWith(finding.code))
    )
      merged.add(finding.key);
    if (finding.kind !== 'uncoded') return finding;
    if (broken.some((each) => isAddedBy(finding, each))) {
      merged.add(finding.key);
      return finding;
    }
    const mended = broken.filter((each) => mends(finding, each));
    for (const { key } of mended) merged.add(key);
    const reasons = mended.flatMap(({ edit, indicators }) => support(edit.summary, indicators[0]?.events ?? []));
    return {
      ...finding,
      indicators: [...finding.indicators, ...reasons],
      priority: Math.max(finding.priority, ...mended.map(({ priority }) => priority)),
      isRequired: mended.some(({ edit }) => edit.certainty === 'certain'),
    };
  });
  return { findings: joined.filter(({ key }) => !merged.has(key)), merged: [...merged] };
}
