import type {
  CodeableConcept,
  FhirResource,
  Medication,
  MedicationAdministration,
  MedicationDispense,
  MedicationRequest,
  MedicationStatement,
  Reference,
  Resource,
} from 'fhir/r4.js';
import type { Coding } from '../../terminology/terminology.js';
import type { Chart } from './chart.js';
import type { Dates } from './dates.js';
import { hasLocalRoute, isLocalForm } from './drug-forms.js';
import { codingsOf, hasCode, identifierCodings, labelOf, listOf, textOf } from './elements.js';
import type { Encounters } from './encounters.js';
import type { Reading, Timing } from './reading.js';

export type DrugRecord = MedicationRequest | MedicationStatement | MedicationAdministration | MedicationDispense;

export const DRUG_RECORD_TYPES = [
  'MedicationRequest',
  'MedicationStatement',
  'MedicationAdministration',
  'MedicationDispense',
] as const;

/** A mixture may be made of Medications that are mixtures too. */
export const MAX_MIXTURE_DEPTH = 3;

interface Drug {
  readonly ingredients: readonly string[];
  /** False when a Medication that it refers to could not be read. */
  readonly whole: boolean;
  /** Its name or form says that it acts only where it is put. */
  readonly local: boolean;
  readonly label: () => ReturnType<typeof labelOf>;
}

/** The dates of a record, each list in order of preference. */
function datesOf(record: DrugRecord): { happened: unknown[]; recorded?: unknown } {
  switch (record.resourceType) {
    case 'MedicationRequest':
      return { happened: [record.authoredOn, record.dispenseRequest?.validityPeriod?.start] };
    case 'MedicationAdministration':
      return { happened: [record.effectiveDateTime, record.effectivePeriod?.start] };
    case 'MedicationDispense':
      return { happened: [record.whenHandedOver, record.whenPrepared] };
    case 'MedicationStatement': {
      // A drug that is still being taken is news on the day that the patient says so, however long ago it began.
      const taken = [record.effectiveDateTime, record.effectivePeriod?.start];
      const latest = record.status === 'active' ? record.dateAsserted : record.effectivePeriod?.end;
      return { happened: [latest, ...taken], recorded: record.dateAsserted };
    }
  }
}

export function timingOf(record: DrugRecord, encounters: Encounters, dates: Dates): Timing {
  const { happened, recorded } = datesOf(record);
  return {
    happened: dates.first(...happened),
    recorded: dates.first(recorded),
    place: encounters.place(record.resourceType === 'MedicationRequest' ? record.encounter : record.context),
  };
}

/** The order that a dose was given or a supply dispensed under. */
export function orderOf(chart: Chart, record: DrugRecord): MedicationRequest | undefined {
  if (record.resourceType === 'MedicationAdministration') return chart.resolve(record.request, 'MedicationRequest');
  if (record.resourceType !== 'MedicationDispense') return undefined;
  return chart.resolve(listOf(record.authorizingPrescription)[0], 'MedicationRequest');
}

/** By the record's route and its own name for the drug, or with no dosage by those of its order. */
function isGivenLocally(chart: Chart, record: DrugRecord): boolean {
  const dosage =
    record.resourceType === 'MedicationRequest' || record.resourceType === 'MedicationDispense'
      ? record.dosageInstruction
      : record.dosage;
  const display = record.medicationReference?.display;
  if (hasLocalRoute(dosage) || (display !== undefined && isLocalForm({ text: display }))) return true;
  const order = dosage === undefined && orderOf(chart, record);
  return order ? isGivenLocally(chart, order) : false;
}

const FOR_HOME = new Set(['community', 'discharge', 'patientspecified']);
const FOR_WARD = new Set(['inpatient']);

/** By its category. A statement, or an order that was only reported, tells what the patient takes. */
function isForHome(record: DrugRecord): boolean {
  const categories = [record.category ?? []].flat();
  const isReported =
    record.resourceType === 'MedicationStatement' ||
    (record.resourceType === 'MedicationRequest' && record.reportedBoolean === true);
  return isReported
    ? !categories.some((category) => hasCode(category, FOR_WARD))
    : categories.some((category) => hasCode(category, FOR_HOME));
}

const containedById = new WeakMap<FhirResource, Map<string | undefined, Resource>>();

/** The Medication that a reference names, contained in `holder` or standing in the chart. */
export function findMedication(chart: Chart, holder: FhirResource, reference: Reference): Medication | undefined {
  const text = textOf(reference.reference);
  if (!text?.startsWith('#')) return chart.resolve(reference, 'Medication');
  if (!containedById.has(holder)) {
    containedById.set(
      holder,
      new Map(listOf((holder as DrugRecord).contained).map((inner) => [textOf(inner.id), inner])),
    );
  }
  const contained = containedById.get(holder)!.get(text.slice(1));
  return contained?.resourceType === 'Medication' ? (contained as Medication) : undefined;
}

export function drugReader(reading: Reading): (record: DrugRecord, id: string) => void {
  const { chart, terminology } = reading;
  const known = new Map<Medication, Drug>();

  const named = (concept: CodeableConcept | undefined, more: readonly Coding[] = []): Drug => {
    const text = textOf(concept?.text);
    const ingredients = terminology.drug([...codingsOf(concept), ...more], text === undefined ? [] : [text]);
    return {
      ingredients,
      whole: true,
      local: isLocalForm(concept),
      label: () => labelOf(concept ?? { coding: [...more] }),
    };
  };

  const described = (medication: Medication, holder: FhirResource, depth: number): Drug => {
    const coded = named(medication.code, identifierCodings(medication.identifier));
    const drug = { ...coded, local: coded.local || isLocalForm(medication.form) };
    if (drug.ingredients.length > 0 || depth === MAX_MIXTURE_DEPTH) return drug;
    const parts = listOf(medication.ingredient)
      .filter(({ isActive }) => isActive !== false)
      .map(({ itemCodeableConcept, itemReference }) =>
        itemReference ? referred(itemReference, holder, depth + 1) : named(itemCodeableConcept),
      );
    const ingredients = [...new Set(parts.flatMap((part) => part.ingredients))];
    return { ...drug, ingredients, whole: parts.every((part) => part.whole) };
  };

  const referred = (reference: Reference, holder: FhirResource, depth: number): Drug => {
    const medication = findMedication(chart, holder, reference);
    let drug = medication && known.get(medication);
    if (medication && !drug) {
      // Entered first, so that a mixture that holds itself ends here.
      known.set(medication, named(undefined));
      drug = described(medication, medication.contained ? medication : holder, depth);
      known.set(medication, drug);
    }
    if (drug?.ingredients.length) return drug;
    const byDisplay = named({ text: reference.display });
    if (byDisplay.ingredients.length > 0) return byDisplay;
    return drug ?? { ...byDisplay, whole: reference.reference === undefined };
  };

  const drugOf = (record: DrugRecord): Drug =>
    record.medicationReference
      ? referred(record.medicationReference, record, 0)
      : named(record.medicationCodeableConcept);

  return (record, id) => {
    if (record.resourceType === 'MedicationRequest' && (record.doNotPerform || record.intent === 'proposal')) return;
    const stamp = reading.stamp('drug', record, id, timingOf(record, reading.encounters, reading.dates));
    let drug = drugOf(record);
    // A dose or a supply under a bare formulary code is still of the drug that was ordered.
    const order = drug.ingredients.length === 0 && orderOf(chart, record);
    if (order) drug = [drugOf(order), drug].find(({ ingredients, whole }) => ingredients.length > 0 || !whole) ?? drug;
    const details = {
      atHome: isForHome(record) || undefined,
      ongoing: record.status === 'active',
      localForm: drug.local || isGivenLocally(chart, record) || undefined,
    };
    for (const ingredient of drug.ingredients) reading.emit(stamp, ingredient, details);
    if (!drug.whole) reading.omit(stamp, 'unreadable', { label: 'a Medication that a drug record refers to' });
    else if (drug.ingredients.length === 0) reading.omit(stamp, 'code', drug.label());
  };
}
