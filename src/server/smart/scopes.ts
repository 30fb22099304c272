// https://hl7.org/fhir/smart-app-launch/scopes-and-launch-context.html

import type { Query } from '../../sources/fhir/queries.js';

const RESOURCE_SCOPE = /^(?:patient|user)\/(\*|[A-Za-z]+)\.(\*|read|write|c?r?u?d?s?)(?:\?(.*))?$/;

/** `online_access` lasts as long as the user's session in the EHR, which only an EHR launch has. */
function refreshScopes(capabilities: readonly string[], isStandalone: boolean): string[] {
  const offline = capabilities.includes('permission-offline') ? ['offline_access'] : [];
  if (isStandalone) return offline;
  return offline.length > 0 && !capabilities.includes('permission-online') ? offline : ['online_access'];
}

/** Each type by name, since Oracle Health takes no wildcard. */
export function chartScopes(
  queries: readonly Query[],
  capabilities: readonly string[],
  isStandalone: boolean,
): string[] {
  const types = new Set<string>(queries.map(({ type }) => type));
  if (queries.some(({ kind }) => kind === 'drug')) types.add('Medication');
  const access = capabilities.includes('permission-v2') ? 'rs' : 'read';
  return [...refreshScopes(capabilities, isStandalone), ...[...types].map((type) => `patient/${type}.${access}`)];
}

/** Whether a scope's own search, such as `category=SYSTEM|laboratory`, takes nothing from the query. */
function leavesWhole(restriction: string, { template }: Query): boolean {
  const asked = new URLSearchParams(template.split('?')[1]);
  const codesIn = (values: string): string[] => values.split(',').map((value) => value.slice(value.indexOf('|') + 1));
  return [...new URLSearchParams(restriction)].every(
    ([name, values]) => asked.has(name) && codesIn(asked.get(name)!).every((code) => codesIn(values).includes(code)),
  );
}

/** How much of a query's result the scopes let through. A server may drop the rest without a word. */
export function coverageOf(scope: string, query: Query): 'all' | 'some' | 'none' {
  const needed = query.template.includes('?') ? 's' : 'r';
  const restrictions = scope.split(/\s+/).flatMap((each) => {
    const [, type, access = '', restriction = ''] = RESOURCE_SCOPE.exec(each) ?? [];
    const allows = access === '*' || access === 'read' || (access !== 'write' && access.includes(needed));
    return (type === '*' || type === query.type) && allows ? restriction : [];
  });
  if (restrictions.some((restriction) => leavesWhole(restriction, query))) return 'all';
  return restrictions.length > 0 ? 'some' : 'none';
}
