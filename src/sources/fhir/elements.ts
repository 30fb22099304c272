// Readers for FHIR's data types. The JSON is unchecked, so each takes what it can use and ignores the rest.

import type { CodeableConcept, FhirResource, Identifier, Quantity, Reference } from 'fhir/r4.js';
import type { Coding } from '../../terminology/terminology.js';
import type { Omission } from '../../timeline/timeline.js';

/** A resource, with the URL by which its Bundle's other entries may refer to it. */
export interface Entry {
  readonly fullUrl?: string;
  readonly resource: FhirResource;
}

const MAX_LABEL_LENGTH = 80;

/** Epic's ids can be longer than FHIR's 64 characters, and can hold `_`. */
export const FHIR_ID = /^(?!\.+$)[\w.-]{1,256}$/;

const RESOURCE_TYPE = /^[A-Z][a-z][A-Za-z]*$/;

/** A misspelt type, such as `observation`, is malformed. It must not pass for a type that we have no use for. */
export function isResource(value: unknown): value is FhirResource {
  const type = (value as FhirResource | null | undefined)?.resourceType;
  return typeof type === 'string' && RESOURCE_TYPE.test(type);
}

export function listOf<T>(value: readonly T[] | undefined): readonly T[] {
  return Array.isArray(value) ? (value as T[]).filter((item) => item !== null) : [];
}

export function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

/** A resource in a transaction may have no id but the UUID of its `fullUrl`. */
export function idOf({ resource, fullUrl }: Entry): string | undefined {
  return textOf(resource.id) ?? fullUrl?.split(/[:/]/).at(-1);
}

/** The resources in a Bundle, and how many of its entries hold something else. */
export function entriesOf(bundle: { entry?: unknown }): { entries: Entry[]; malformed: number } {
  if (!Array.isArray(bundle.entry)) return { entries: [], malformed: bundle.entry == null ? 0 : 1 };
  const entries: Entry[] = [];
  let malformed = 0;
  for (const entry of bundle.entry as ({ fullUrl?: unknown; resource?: unknown; request?: unknown } | null)[]) {
    if (isResource(entry?.resource)) entries.push({ fullUrl: textOf(entry.fullUrl), resource: entry.resource });
    // A DELETE in a transaction or history rightly has no resource.
    else if (entry?.request === undefined) malformed++;
  }
  return { entries, malformed };
}

export function codingsOf(concept: CodeableConcept | undefined): Coding[] {
  return listOf(concept?.coding).map(({ system, code, display }) => ({
    system: textOf(system),
    code: typeof code === 'number' ? String(code) : textOf(code),
    display: textOf(display),
  }));
}

export function identifierCodings(identifiers: readonly Identifier[] | undefined): Coding[] {
  return listOf(identifiers).map(({ system, value }) => ({ system: textOf(system), code: textOf(value) }));
}

export function hasCode(concept: CodeableConcept | undefined, codes: ReadonlySet<string>): boolean {
  return listOf(concept?.coding).some(({ code }) => code !== undefined && codes.has(code));
}

/** What a person needs to find an unmapped concept: its name, and its first coding. */
export function labelOf(concept: CodeableConcept | undefined): Pick<Omission, 'label' | 'coding'> {
  const codings = codingsOf(concept);
  const coded = codings.find(({ code }) => code);
  const name = textOf(concept?.text) ?? codings.find(({ display }) => display)?.display ?? coded?.code ?? 'no code';
  return {
    label: name.slice(0, MAX_LABEL_LENGTH),
    coding: coded && `${coded.system ?? ''}|${coded.code}`.slice(-2 * MAX_LABEL_LENGTH),
  };
}

/** The unit's spellings, the coded one first. */
export function unitsOf(quantity: Quantity | undefined): string[] {
  return [textOf(quantity?.code), textOf(quantity?.unit)].filter((unit) => unit !== undefined);
}

const LITERAL_REFERENCE = /(?:^|\/)([A-Z][A-Za-z]+)\/([^/?#]+)(?:\/_history\/[^/]+)?$/;

/** The type and id that a relative, absolute, versioned or `urn:uuid:` reference names. */
export function targetOf(reference: Reference | undefined): { type?: string; id: string } | undefined {
  const text = textOf(reference?.reference);
  if (text === undefined) return undefined;
  if (text.startsWith('urn:')) return { id: text.slice(text.lastIndexOf(':') + 1) };
  const match = LITERAL_REFERENCE.exec(text);
  return match ? { type: match[1], id: match[2]! } : undefined;
}

/** The element that says whose resource this is. */
export function patientReferenceOf(resource: FhirResource): Reference | undefined {
  const { subject, patient, beneficiary } = resource as {
    subject?: Reference;
    patient?: Reference;
    beneficiary?: Reference;
  };
  return subject ?? patient ?? beneficiary;
}
