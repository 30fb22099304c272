import type { CodeableConcept, Procedure } from 'fhir/r4.js';
import { codingsOf, labelOf } from './elements.js';
import type { Reading, Stamp } from './reading.js';

export function emitProcedure(reading: Reading, stamp: Stamp, concept: CodeableConcept | undefined): void {
  const code = reading.terminology.procedure(codingsOf(concept));
  if (code === undefined) reading.omit(stamp, 'code', labelOf(concept));
  else reading.emit(stamp, code);
}

export function readProcedure(reading: Reading, procedure: Procedure, id: string): void {
  const { performedDateTime, performedPeriod, encounter } = procedure;
  const stamp = reading.stamp('procedure', procedure, id, {
    happened: reading.dates.first(performedDateTime, performedPeriod?.start, performedPeriod?.end),
    place: reading.encounters.place(encounter),
  });
  emitProcedure(reading, stamp, procedure.code);
}
