import { AUDIT_RULES } from '../../findings/audit/code-audit.js';
import { MODELLED } from '../../findings/audit/conditions.js';
import { LAB_CONDITIONS } from '../../findings/audit/labs.js';
import type { FindingKind } from '../../store/audit-record.js';
import type { SORT_COLUMNS } from '../../store/finding-filter.js';
import { FINDING_STATES } from '../../store/finding-states.js';
import type { Terminology } from '../../terminology/terminology.js';
import type { Choice, WorklistFilters } from '../../views/app/api.js';
import { capitalized, codeOf } from '../../views/app/draft.js';

const KINDS: Record<FindingKind, string> = {
  undocumented: 'Not documented',
  uncoded: 'Documented, not coded',
  unsupported: 'Coded, not supported',
  edit: 'Breaks a coding rule',
};

const SORTS: Record<keyof typeof SORT_COLUMNS, string> = {
  priority: 'Priority',
  encounterAt: 'Encounter date',
  createdAt: 'Raised',
  updatedAt: 'Last change',
  code: 'Code',
};

/** For the rules whose id does not read as a title. */
const RULE_TITLES: Partial<Record<string, string>> = {
  ...Object.fromEntries([...MODELLED, ...LAB_CONDITIONS].map(({ rule, name }) => [rule, name])),
  model: "A condition of the site's own model",
  'ckd-stage': 'Kidney disease with no stage',
  'drug-model': 'Drugs that point to a condition',
  documented: 'Documented and not coded',
  combination: 'Combination code',
};

const choices = <Value extends string>(titles: Record<Value, string>): Choice<Value>[] =>
  Object.entries<string>(titles).map(([value, title]) => ({ value: value as Value, title }));

/** What a page can offer for each filter. `codes` are those that the user's findings are about. */
export function filtersOf(codes: readonly string[], terminology: Terminology): WorklistFilters {
  return {
    state: FINDING_STATES.map((value) => ({ value, title: capitalized(value) })),
    kind: choices(KINDS),
    rule: AUDIT_RULES.map((value) => ({ value, title: capitalized(RULE_TITLES[value] ?? value.replaceAll('-', ' ')) })),
    setting: choices({ inpatient: 'Inpatient', outpatient: 'Outpatient' }),
    code: codes.map((value) => ({ value, title: codeOf(value, terminology).title })),
    sort: choices(SORTS),
  };
}
