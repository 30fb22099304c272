// What an encounter's providers have documented, and what its coders have coded.

import { isOnVisit, type Omission, type Timeline, type TimelineEvent, type Visit } from '../../timeline/timeline.js';

export interface Coding {
  /** The providers' Conditions. */
  readonly documented: readonly TimelineEvent[];
  /** The final codes, by rank. Undefined until there are any. */
  readonly coded?: readonly TimelineEvent[];
  /** All of its diagnoses: those, and the codes of drafts and of other claims. */
  readonly all: readonly TimelineEvent[];
  /** The providers' Conditions that are refuted. */
  readonly ruledOut: readonly TimelineEvent[];
  /** Final codes that a Claim gives by reference to a refuted Condition. They are not among the others. */
  readonly codedAsRuledOut: readonly TimelineEvent[];
  /** Final codes that could not be read. */
  readonly unreadCodes: readonly Omission[];
}

/** A consultant's or a pharmacy's claim during a stay is not the stay's coding. */
const NOT_THE_FACILITY = /\|(?:professional|pharmacy|oral|vision)$/;

/**
 * `billingCategories` marks the Conditions that are coders' codes, each as `system|code` or as a bare code. A source
 * that does not say who gave a diagnosis, such as MEDS, holds coders' codes.
 */
export function codingOf(
  { events, refuted = [], omissions }: Timeline,
  visit: Visit,
  { until, codedBy }: { readonly until: number; readonly codedBy: number },
  billingCategories: readonly string[],
): Coding {
  const isBilling = (tag: string): boolean =>
    billingCategories.some((wanted) => tag === wanted || tag.endsWith(`|${wanted}`));
  const isFinal = ({ basis, tags = [] }: Pick<TimelineEvent, 'basis' | 'tags'>): boolean =>
    basis === 'documented'
      ? tags.some(isBilling)
      : !tags.some(
          (tag) =>
            tag === '|draft' || (visit.code === 'Visit/IP' ? NOT_THE_FACILITY.test(tag) : tag.endsWith('|pharmacy')),
        );

  const isGiven = (e: TimelineEvent): boolean =>
    e.kind === 'diagnosis' && e.known <= codedBy && isOnVisit(e, visit, until);
  const given = events.filter(isGiven);
  const replacing = new Set(given.filter(isFinal).flatMap(({ tags = [] }) => tags));
  const stands = ({ source }: TimelineEvent): boolean => !replacing.has(`replaces|${source}`);
  const all = given.filter(stands);
  const denied = refuted.filter((event) => isGiven(event) && stands(event));
  // An emergency visit that led to the stay has codes of its own, which may well differ from the stay's.
  const finals = all.filter(isFinal);
  const own = finals.filter(({ tags }) => !tags?.includes('|part'));
  const coded = (own.length > 0 ? own : finals).sort(
    (a, b) => (a.rank ?? Number.MAX_VALUE) - (b.rank ?? Number.MAX_VALUE),
  );
  const unreadCodes = omissions.filter(
    (omission) =>
      omission.kind === 'diagnosis' && omission.reason === 'code' && omission.visit === visit.id && isFinal(omission),
  );
  return {
    all,
    unreadCodes,
    ruledOut: denied.filter((event) => event.basis === 'documented' && !isFinal(event)),
    codedAsRuledOut: denied.filter(
      (event) => event.basis === 'billed' && isFinal(event) && !event.tags?.includes('|part'),
    ),
    documented: all.filter((event) => event.basis === 'documented' && !isFinal(event)),
    coded: coded.length > 0 || unreadCodes.some(({ basis }) => basis) ? coded : undefined,
  };
}
