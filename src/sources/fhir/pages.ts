import type { FhirResource, OperationOutcome } from 'fhir/r4.js';
import { codingsOf, entriesOf, type Entry, listOf, textOf } from './elements.js';

/** One answer to a read or search. */
export interface Page {
  readonly entries: readonly Entry[];
  readonly next?: string;
  /** How many matches the server says there are on all pages. */
  readonly total?: number;
  /** How many of its entries hold no resource. */
  readonly malformed?: number;
  /** Why the page may lack something, in our own words. */
  readonly problem?: string;
}

export const MALFORMED_ENTRIES = 'some entries are malformed';

/** Epic's warnings that take nothing from the result: it is empty, or an unknown parameter was ignored. */
const HARMLESS_NOTICES = new Set(['4101', '4122', '59100']);
/** R5 added `success`, and Bulk Data servers use it. */
const HARMLESS_SEVERITIES = new Set(['information', 'success']);

export function reportsLoss({ issue }: OperationOutcome): boolean {
  return listOf(issue).some(
    ({ severity, details }) =>
      !HARMLESS_SEVERITIES.has(severity) && !codingsOf(details).some(({ code }) => HARMLESS_NOTICES.has(code ?? '')),
  );
}

export function pageOf(resource: FhirResource): Page {
  if (resource.resourceType === 'OperationOutcome') return { entries: [], problem: 'the query failed' };
  if (resource.resourceType !== 'Bundle') return { entries: [{ resource }] };

  const { entries, malformed } = entriesOf(resource);
  let problem: string | undefined;
  const data = entries.filter(({ resource }) => {
    if (resource.resourceType !== 'OperationOutcome') return true;
    if (reportsLoss(resource)) problem = 'the server says that the result is incomplete';
    return false;
  });
  return {
    entries: data,
    next: textOf(listOf(resource.link).find(({ relation }) => relation === 'next')?.url),
    total: typeof resource.total === 'number' ? resource.total : undefined,
    malformed,
    problem,
  };
}

/** Why a page that stands alone, with no server to give the rest, is not the whole of what was asked for. */
export function shortfallOf({ problem, next, malformed }: Page): string | undefined {
  return problem ?? (next ? 'it has further pages' : malformed ? MALFORMED_ENTRIES : undefined);
}
