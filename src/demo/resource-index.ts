import type { Bundle, CodeableConcept, FhirResource, Reference } from 'fhir/r4.js';
import { groupBy } from '../platform/groups.js';
import { textOf } from '../sources/fhir/elements.js';

/** Resources by `Type/id`, by type, and by `Type/patient id`, each list in the order given. */
export interface ResourceIndex {
  readonly byReference: ReadonlyMap<string, FhirResource>;
  readonly byType: ReadonlyMap<string, readonly FhirResource[]>;
  readonly byPatient: ReadonlyMap<string, readonly FhirResource[]>;
}

/** The elements that searches look at, under each name that R4 gives them. */
interface Searchable {
  readonly id?: string;
  readonly subject?: Reference;
  readonly patient?: Reference;
  readonly beneficiary?: Reference;
  readonly encounter?: Reference;
  readonly context?: Reference;
  readonly item?: readonly { readonly encounter?: readonly Reference[] }[];
  readonly category?: CodeableConcept | readonly CodeableConcept[];
}

interface SearchParameter {
  readonly type: 'reference' | 'token';
  readonly matches: (resource: Searchable, value: string) => boolean;
}

/** The id in `Type/id`, `urn:uuid:id`, an absolute URL or a bare id. */
function idIn(reference: string | undefined): string | undefined {
  return textOf(reference)?.split(/[/:]/).at(-1);
}

function patientOf({ subject, patient, beneficiary }: Searchable): string | undefined {
  return idIn((subject ?? patient ?? beneficiary)?.reference);
}

const PATIENT: SearchParameter = {
  type: 'reference',
  matches: (resource, value) => patientOf(resource) === idIn(value),
};

export const SEARCH_PARAMETERS: Readonly<Record<string, SearchParameter>> = {
  _id: { type: 'token', matches: ({ id }, value) => id === value },
  patient: PATIENT,
  subject: PATIENT,
  encounter: {
    type: 'reference',
    matches: ({ encounter, context, item = [] }, value) =>
      [encounter, context, ...item.flatMap((line) => line.encounter ?? [])].some(
        (link) => idIn(link?.reference) === idIn(value),
      ),
  },
  category: {
    type: 'token',
    matches: ({ category = [] }, value) =>
      [category]
        .flat()
        .flatMap((concept) => concept.coding ?? [])
        .some(({ system = '', code }) => value === code || value === `${system}|${code}`),
  },
};

/** Of several resources with one type and id, the last is kept, as if each had been written in turn. */
export function indexResources(resources: readonly FhirResource[]): ResourceIndex {
  const byReference = new Map(resources.map((resource) => [`${resource.resourceType}/${resource.id}`, resource]));
  const byType = groupBy(byReference.values(), ({ resourceType }) => resourceType);
  const owned = [...byReference.values()].filter((resource) => patientOf(resource as Searchable));
  const byPatient = groupBy(owned, (resource) => `${resource.resourceType}/${patientOf(resource as Searchable)}`);
  return { byReference, byType, byPatient };
}

const MAX_RECENT_SEARCHES = 100;
/** Each page of a search asks for all of its matches again. */
const recentSearches = new WeakMap<ResourceIndex, Map<string, readonly FhirResource[]>>();

/**
 * Every match of a search. Commas mean "or" and repeated parameters "and". A parameter that is not in
 * `SEARCH_PARAMETERS` is ignored, as https://hl7.org/fhir/R4/search.html#errors advises.
 */
export function search(index: ResourceIndex, type: string, query: URLSearchParams): readonly FhirResource[] {
  const key = JSON.stringify([type, [...query].filter(([name]) => Object.hasOwn(SEARCH_PARAMETERS, name))]);
  const recent = recentSearches.get(index) ?? recentSearches.set(index, new Map()).get(index)!;
  if (recent.size > MAX_RECENT_SEARCHES) recent.clear();
  if (!recent.has(key)) recent.set(key, matchesOf(index, type, query));
  return recent.get(key)!;
}

function matchesOf(index: ResourceIndex, type: string, query: URLSearchParams): readonly FhirResource[] {
  const patients = (query.get('patient') ?? query.get('subject'))?.split(',').map(idIn);
  let matches = patients
    ? [...new Set(patients)].flatMap((patient) => index.byPatient.get(`${type}/${patient}`) ?? [])
    : (index.byType.get(type) ?? []);
  for (const [name, parameter] of Object.entries(SEARCH_PARAMETERS)) {
    for (const values of query.getAll(name)) {
      const anyOf = values.split(',');
      matches = matches.filter((resource) => anyOf.some((value) => parameter.matches(resource as Searchable, value)));
    }
  }
  return matches;
}

/** A searchset Bundle. FHIR's JSON has no empty arrays, so one with no matches has no `entry`. */
export function searchset(page: readonly FhirResource[], total: number, baseUrl?: string): Bundle<FhirResource> {
  const entry = page.map((resource) => ({
    ...(baseUrl && { fullUrl: `${baseUrl}/${resource.resourceType}/${resource.id}` }),
    resource,
    search: { mode: 'match' as const },
  }));
  return { resourceType: 'Bundle', type: 'searchset', total, ...(entry.length > 0 && { entry }) };
}
