import type { FhirResource, Reference } from 'fhir/r4.js';
import { parseSpan } from '../../platform/time.js';
import { type Entry, idOf, patientReferenceOf, targetOf } from './elements.js';

export type ResourceType = FhirResource['resourceType'];
export type ResourceOf<T extends ResourceType> = Extract<FhirResource, { resourceType: T }>;

export const updatedAt = ({ meta }: FhirResource): number => parseSpan(meta?.lastUpdated)?.first ?? -Infinity;

const NONE = new Map<string, FhirResource>();

/** One patient's resources, each once, with the references among them. */
export class Chart {
  readonly #byType = new Map<string, Map<string, FhirResource>>();
  /** The ids that `urn:uuid:` references stand for, where the two differ. */
  readonly #aliases = new Map<string, string>();
  readonly #targets = new Map<unknown, ReturnType<typeof targetOf>>();
  #unnamed = 0;

  /** `shared` finds an export's Medications, which belong to no patient. */
  constructor(
    entries: Iterable<Entry> = [],
    private readonly shared?: (id: string) => ResourceOf<'Medication'> | undefined,
  ) {
    for (const entry of entries) this.add(entry);
  }

  /** Of two versions of a resource, the one updated later stays; failing that, the first. */
  add(entry: Entry): void {
    const { resource, fullUrl } = entry;
    const id = idOf(entry) ?? `unnamed-${++this.#unnamed}`;
    if (fullUrl?.startsWith('urn:') && !fullUrl.endsWith(`:${id}`)) {
      this.#aliases.set(fullUrl.slice(fullUrl.lastIndexOf(':') + 1), id);
    }
    let resources = this.#byType.get(resource.resourceType);
    if (!resources) this.#byType.set(resource.resourceType, (resources = new Map<string, FhirResource>()));
    const other = resources.get(id);
    if (!other || updatedAt(resource) > updatedAt(other)) resources.set(id, resource);
  }

  /** The resources of a type, by id. */
  all<T extends ResourceType>(type: T): ReadonlyMap<string, ResourceOf<T>> {
    return (this.#byType.get(type) ?? NONE) as Map<string, ResourceOf<T>>;
  }

  /** The id that a reference to a `type` names, whether or not the chart has that resource. */
  idIn(reference: Reference | undefined, type: ResourceType): string | undefined {
    // A chart's references repeat: hundreds of results name one encounter.
    const text = reference?.reference;
    let target = this.#targets.get(text);
    if (!target) this.#targets.set(text, (target = targetOf(reference)));
    if (target?.type === undefined) return target && (this.#aliases.get(target.id) ?? target.id);
    return target.type === type ? target.id : undefined;
  }

  resolve<T extends ResourceType>(reference: Reference | undefined, type: T): ResourceOf<T> | undefined {
    const id = this.idIn(reference, type);
    if (id === undefined) return undefined;
    return this.all(type).get(id) ?? (type === 'Medication' ? (this.shared?.(id) as ResourceOf<T>) : undefined);
  }

  /** Whether the entry is another patient, or says that it is about one. */
  isForeign(entry: Entry, patientId: string): boolean {
    if (entry.resource.resourceType === 'Patient') return (idOf(entry) ?? patientId) !== patientId;
    return (this.idIn(patientReferenceOf(entry.resource), 'Patient') ?? patientId) !== patientId;
  }
}
