// https://hl7.org/fhir/smart-app-launch/scopes-and-launch-context.html

import type { Query } from '../../sources/fhir/queries.js';

const RESOURCE_SCOPE = /^(?:patient|user)\/(\*|[A-Za-z]+)\.(\*|read|write|c?r?u?d?s?)(?:\?(.*))?$/;

/** Each type by name, since Oracle Health takes no wildcard. */
export function chartScopes(queries: readonly Query[], capabilities: readonly string[]): string[] {
  const types = new Set<string>(queries.map(({ type }) => type));
  if (queries.some(({ kind }) => kind === 'drug')) types.add('Medication');
  const access = capabilities.includes('permission-v2') ? 'rs' : 'read';
  const isOfflineOnly = capabilities.includes('permission-offline') && !capabilities.includes('permission-online');
  return [isOfflineOnly ? 'offline_access' : 'online_access', ...[...types].map((type) => `patient/${type}.${access}`)];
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
