// How a stored finding moves between states.

import type { AuditRecord, FindingKind } from './audit-record.js';

/** What a coder makes of a finding. */
export const DECISIONS = ['accepted', 'rejected', 'queried'] as const;
export type Decision = (typeof DECISIONS)[number];

/** How a later audit ends one. */
export const CLOSURES = ['coded', 'withdrawn', 'corrected'] as const;
export type Closure = (typeof CLOSURES)[number];

export const FINDING_STATES = ['open', ...DECISIONS, ...CLOSURES] as const;
export type FindingState = (typeof FINDING_STATES)[number];

export type HistoryAction = 'raised' | 'updated' | 'reopened' | Decision | Closure;

interface Standing {
  readonly key: string;
  readonly kind: FindingKind;
  readonly rule: string;
  readonly decision: Decision | null;
  readonly closure: Closure | null;
}

/** The decision that still holds when an audit raises a stored finding again, as `kind`. */
export function decisionAfterRepeat({ kind: was, decision, closure }: Standing, kind: FindingKind): Decision | null {
  // Another kind is another question: a query that led to a diagnosis leaves a code to assign.
  if (kind !== was) return null;
  if (closure === null || decision === 'rejected') return decision;
  // The provider may still have the query. Whatever else was done has been undone.
  return decision === 'queried' && closure === 'withdrawn' ? decision : null;
}

/** The closure of a stored finding after an audit that did not raise it. */
export function closureAfter({ key, kind, rule, closure }: Standing, audit: AuditRecord): Closure | null {
  const { settled, undecided, removed, disabledRules } = audit;
  if (settled.includes(key)) return 'coded';
  if (closure !== null) return closure;
  if (disabledRules?.includes(rule)) return 'withdrawn';
  if (undecided === 'all' || [key, `kind:${kind}`, `rule:${rule}`].some((name) => undecided.includes(name)))
    return null;
  return kind === 'edit' || removed?.includes(key) ? 'corrected' : 'withdrawn';
}
