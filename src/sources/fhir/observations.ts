import type { Observation, ObservationComponent } from 'fhir/r4.js';
import type { TimelineEvent } from '../../timeline/timeline.js';
import { codingsOf, hasCode, labelOf, listOf, unitsOf } from './elements.js';
import type { Reading, Stamp } from './reading.js';

type Comparator = TimelineEvent['comparator'];

interface Measured {
  readonly value: number;
  readonly comparator: Comparator;
  readonly units: readonly string[];
}

/** There is a result, and we were not given it. */
const WITHHELD = new Set(['masked', 'not-permitted', 'unsupported', 'as-text']);

const COMPARATORS = new Map<unknown, Comparator>([
  ['<', '<'],
  ['<=', '<='],
  ['≤', '<='],
  ['>', '>'],
  ['>=', '>='],
  ['≥', '>='],
]);
/** `1.2`, `>60`, `60+`, `<0.01 ng/mL`. `3,4` has a decimal comma, but `3,400` may not. */
const WRITTEN_NUMBER = /^(<=|>=|[<>≤≥])? ?(-?\d+(?:\.\d+|,\d\d?)?|-?\.\d+)(\+)? ?([A-Za-zµμ%/].{0,30})?$/;

function parseWritten(text: unknown, units: readonly string[]): Measured | undefined {
  const match = typeof text === 'string' ? WRITTEN_NUMBER.exec(text.trim()) : null;
  if (!match) return undefined;
  const [, comparator, number, orMore, unit] = match;
  return {
    value: Number(number!.replace(',', '.')),
    comparator: orMore ? '>=' : COMPARATORS.get(comparator),
    units: unit ? [unit] : units,
  };
}

function measuredIn(result: Observation | ObservationComponent): Measured | undefined {
  const { valueQuantity: quantity, valueInteger, valueString, valueCodeableConcept, referenceRange } = result;
  let units = unitsOf(quantity);
  if (units.length === 0) {
    const range = listOf(referenceRange)[0];
    units = unitsOf(range?.low ?? range?.high);
  }
  const value = quantity?.value ?? valueInteger;
  const comparator = COMPARATORS.get(quantity?.comparator);
  if (typeof value === 'number') return Number.isFinite(value) ? { value, comparator, units } : undefined;
  const written = parseWritten(value ?? valueString ?? valueCodeableConcept?.text, units);
  return written && { ...written, comparator: written.comparator ?? comparator };
}

/** The ways in which a result that is no number is put. */
function answersIn({
  valueCodeableConcept: concept,
  valueString,
  valueBoolean,
}: Observation | ObservationComponent): string[] {
  const coded = codingsOf(concept).flatMap(({ code, display }) => [code, display]);
  return [...coded, concept?.text, valueString, valueBoolean?.toString()].filter((text) => typeof text === 'string');
}

function readResult(reading: Reading, stamp: Stamp, result: Observation | ObservationComponent): void {
  const measured = measuredIn(result);
  const hasValue = measured ?? Object.entries(result).some(([key, value]) => key.startsWith('value') && value != null);
  // A panel, or a test with no result, states no fact.
  if (!hasValue && !hasCode(result.dataAbsentReason, WITHHELD)) return;

  const codings = codingsOf(result.code);
  if (measured) {
    const { value, comparator, units } = measured;
    for (const unit of units.length > 0 ? units : [undefined]) {
      const mapped = reading.terminology.measurement(codings, { value, unit });
      if ('code' in mapped) return reading.emit(stamp, mapped.code, { value: mapped.value, comparator });
    }
  }

  const answered = measured ? undefined : reading.terminology.answer(codings, answersIn(result));
  if (answered) return reading.emit(stamp, answered.code, { answer: answered.answer });

  const test = reading.terminology.measurement(codings);
  const { label, coding } = labelOf(result.code);
  if (!('code' in test)) return reading.omit(stamp, 'code', { label, coding });
  // Words such as "haemolysed" say that there is no result. Anything else hides one.
  const isLost = !measured && (!hasValue || result.valueQuantity?.value != null || /\d/.test(result.valueString ?? ''));
  const fault = measured ? `in ${measured.units[0]?.slice(0, 20) ?? 'no unit'}` : 'with no number';
  reading.omit(stamp, measured ? 'unit' : 'value', {
    label: `${label} ${fault}`,
    coding,
    code: measured || isLost ? test.code : undefined,
  });
}

export function readObservation(reading: Reading, observation: Observation, id: string): void {
  const { effectiveDateTime, effectiveInstant, effectivePeriod, issued, encounter } = observation;
  const stamp = reading.stamp('measurement', observation, id, {
    happened: reading.dates.first(effectiveDateTime, effectiveInstant, effectivePeriod?.end, effectivePeriod?.start),
    recorded: reading.dates.first(issued),
    place: reading.encounters.place(encounter),
  });
  readResult(reading, stamp, observation);
  for (const component of listOf(observation.component)) readResult(reading, stamp, component);
}
