// Final codes for what a provider has ruled out at the same visit.

import { icd10cmTitle } from '../../terminology/icd10cm.js';
import { bareCode, type TimelineEvent } from '../../timeline/timeline.js';
import { type AuditedVisit, type BrokenRule, PRIORITIES } from './finding.js';
import { support } from './indicator.js';

/** What a statement takes in. N17.9 says "acute kidney failure" and no more, and so stands for N17.0 too. */
function scopeOf({ code }: TimelineEvent): string {
  const isGeneral =
    code.endsWith('.9') && /unspecified|without complications/i.test(icd10cmTitle(bareCode(code)) ?? '');
  return isGeneral ? code.slice(0, -2) : code;
}

/** Ruling out one form of a disease says nothing of another, nor of its unspecified code. */
export function ruledOutFindings({ coding }: AuditedVisit): BrokenRule[] {
  const { coded = [], codedAsRuledOut, documented, ruledOut } = coding;
  return [...coded, ...codedAsRuledOut].flatMap((assigned): BrokenRule[] => {
    const denial = ruledOut.findLast((event) => assigned.code.startsWith(scopeOf(event)));
    if (!denial && !codedAsRuledOut.includes(assigned)) return [];
    const stated = documented.filter((event) => !event.provisional && assigned.code.startsWith(scopeOf(event)));
    if (denial && stated.some(({ time }) => time > denial.time)) return [];

    const code = bareCode(assigned.code);
    const isPlain = stated.length === 0 && denial?.code === assigned.code && !denial.translated && !assigned.translated;
    const edit = {
      summary: `${code} is coded, and is documented as ruled out`,
      explanation:
        "A code rests on the provider's statement that the condition exists (Official Guidelines I.A.19). Code what was " +
        'found instead, or the signs and symptoms. If the record says both, query the provider.',
      add: [],
      remove: assigned.translated ? [] : [code],
      certainty: isPlain ? 'likely' : 'review',
    } as const;
    const indicators = [
      ...support('Ruled out', denial ? [denial] : []),
      ...support('Documented for this visit', stated),
      ...support('Assigned', [assigned]),
    ];
    const priority = isPlain ? PRIORITIES.certainEdit : PRIORITIES.likelyEdit;
    return [{ kind: 'edit', key: `edit:ruled-out:${code}`, rule: 'ruled-out', code, edit, indicators, priority }];
  });
}
