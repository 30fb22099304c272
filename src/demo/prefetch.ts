import type { FhirResource } from 'fhir/r4.js';
import { indexResources, type ResourceIndex, search, searchset } from './resource-index.js';

/** Fills a service's prefetch templates as an EHR would, unpaged. A read that finds nothing gives `null`. */
export function prefetchFor(
  resources: readonly FhirResource[] | ResourceIndex,
  templates: Readonly<Record<string, string>>,
  context: Readonly<Record<string, unknown>>,
): Record<string, FhirResource | null> {
  const index = 'byReference' in resources ? resources : indexResources(resources);
  const prefetch: Record<string, FhirResource | null> = {};
  for (const [key, template] of Object.entries(templates)) {
    const request = template.replace(/\{\{context\.(\w+)\}\}/g, (token, field: string) => {
      const value = context[field];
      return typeof value === 'string' ? value : token;
    });
    // An EHR leaves out a key whose token it cannot fill, such as the encounter of a chart opened outside one.
    if (request.includes('{{')) continue;
    const [path = '', query] = request.split('?');
    if (path.includes('/')) {
      prefetch[key] = index.byReference.get(path) ?? null;
    } else {
      const matches = search(index, path, new URLSearchParams(query));
      prefetch[key] = searchset(matches, matches.length);
    }
  }
  return prefetch;
}
