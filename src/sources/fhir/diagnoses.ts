import type { Claim, CodeableConcept, Condition } from 'fhir/r4.js';
import { DAY_MS } from '../../platform/time.js';
import type { TimelineEvent } from '../../timeline/timeline.js';
import type { Moment } from './dates.js';
import { codingsOf, hasCode, labelOf, listOf } from './elements.js';
import type { Placement } from './encounters.js';
import { emitProcedure } from './procedures.js';
import type { Reading, Stamp } from './reading.js';

/** A differential is one of several guesses, most of which are wrong. */
const VOIDED = new Set(['entered-in-error', 'differential']);
const REFUTED = new Set(['refuted']);
const UNCERTAIN = new Set(['unconfirmed', 'provisional']);
const OVER = new Set(['resolved', 'inactive']);
const REPLACED = new Set(['prior', 'replaces']);
const PART = '|part';
const ASSERTED_DATE = 'http://hl7.org/fhir/StructureDefinition/condition-assertedDate';

/** Coding takes days. A Condition recorded this long after its encounter was copied in from another system. */
const LATE_ENTRY_MS = 14 * DAY_MS;

/** An encounter that lists a Condition in its `diagnosis`. */
interface Listing {
  readonly place: Placement;
  readonly rank?: number;
}

const earlier = (a?: Moment, b?: Moment): Moment | undefined => (a && b && b.time < a.time ? b : (a ?? b));
const later = (a?: Moment, b?: Moment): Moment | undefined => (a && b && b.time > a.time ? b : (a ?? b));
const rankOf = (value: unknown): number | undefined => (Number.isInteger(value) ? (value as number) : undefined);

function hasStatus({ verificationStatus: status }: Condition, codes: ReadonlySet<string>): boolean {
  // Before R4 the status was a plain code, and converters let that through.
  return typeof status === 'string' ? codes.has(status) : hasCode(status, codes);
}

function emitDiagnosis(
  reading: Reading,
  stamp: Stamp,
  concept: CodeableConcept | undefined,
  {
    rank,
    basis,
    tags,
    provisional,
    resolved,
  }: Pick<TimelineEvent, 'rank' | 'basis' | 'tags' | 'provisional' | 'resolved'>,
  isRefuted: boolean,
): void {
  const { sex, birth } = reading.person;
  const ageDays = birth === undefined || stamp.undated ? undefined : (stamp.time - birth) / DAY_MS;
  const mapped = reading.terminology.diagnosis(codingsOf(concept), { sex, ageDays });
  if (isRefuted) {
    for (const code of mapped?.codes ?? [])
      reading.refuted.push({ ...stamp, code, basis, tags, translated: mapped?.translated });
    return;
  }
  if (!mapped) return reading.omit(stamp, 'code', { ...labelOf(concept), basis, tags });
  for (const code of mapped.codes)
    reading.emit(stamp, code, { rank, basis, tags, provisional, resolved, translated: mapped.translated });
}

function tagsOf(concepts: readonly (CodeableConcept | undefined)[]): string[] {
  const tags: string[] = [];
  for (const concept of concepts)
    for (const { system = '', code } of listOf(concept?.coding)) tags.push(`${system}|${code}`);
  return tags;
}

function listingsByCondition({ chart, encounters, omissions }: Reading): Map<string, Listing[]> {
  const listings = new Map<string, Listing[]>();
  for (const [encounterId, encounter] of chart.all('Encounter')) {
    const place = encounters.placeById(encounterId);
    for (const { condition, rank } of place.close ? listOf(encounter.diagnosis) : []) {
      const id = chart.idIn(condition, 'Condition');
      if (id === undefined || chart.all('Procedure').has(id)) continue;
      if (!chart.all('Condition').has(id)) {
        const label = 'a Condition that an encounter lists';
        omissions.push({ kind: 'diagnosis', reason: 'unreadable', label, time: place.close?.time, visit: place.visit });
      }
      if (!listings.has(id)) listings.set(id, []);
      listings.get(id)?.push({ place, rank: rankOf(rank) });
    }
  }
  return listings;
}

/**
 * A diagnosis happens when it is recorded, not at the disease's onset. One that was entered as past history happens
 * at its old encounter, and no later than it abated.
 */
export function conditionReader(reading: Reading): (condition: Condition, id: string) => void {
  const listings = listingsByCondition(reading);
  return (condition, id) => {
    if (hasStatus(condition, VOIDED)) return;
    const provisional = hasStatus(condition, UNCERTAIN);
    const isRefuted = hasStatus(condition, REFUTED);
    const asserted = listOf(condition.extension).find(({ url }) => url === ASSERTED_DATE)?.valueDateTime;
    const recorded = reading.dates.first(condition.recordedDate, asserted);
    const onset = recorded ? undefined : reading.dates.first(condition.onsetDateTime, condition.onsetPeriod?.start);
    const abated = reading.dates.first(condition.abatementDateTime, condition.abatementPeriod?.end);
    const resolved = abated !== undefined || hasCode(condition.clinicalStatus, OVER);
    const place = reading.encounters.place(condition.encounter);
    const listed = listings.get(id) ?? [];
    const tags = tagsOf(listOf(condition.category));

    const emit = (made: Moment | undefined, known: Moment | undefined, where?: Placement, rank?: number): void => {
      const happened = made && earlier(made, abated);
      const stamp = reading.stamp('diagnosis', condition, id, { happened, recorded: known, place: where });
      const own = where?.isPart ? [...tags, PART] : tags;
      emitDiagnosis(
        reading,
        stamp,
        condition.code,
        { rank, basis: 'documented', tags: own, provisional, resolved },
        isRefuted,
      );
    };

    // An old onset on today's encounter was not known before today.
    const known = recorded ?? (onset ? later(onset, place?.start) : place?.close);
    if (known || place || listed.length === 0) {
      const rank = listed.find((listing) => listing.place.visit === place?.visit)?.rank;
      const late = known && place?.close && known.time - place.close.time > LATE_ENTRY_MS;
      emit(late ? place.close : known, known, place, rank);
    }
    for (const listing of listed) {
      if (listing.place.visit === place?.visit) continue;
      emit(listing.place.close, later(listing.place.close, recorded), listing.place, listing.rank);
    }
  };
}

export function readClaim(reading: Reading, claim: Claim, id: string): void {
  if (claim.use === 'preauthorization' || claim.use === 'predetermination') return;
  const encounters = listOf(claim.item).flatMap((item) => listOf(item.encounter));
  const place = reading.encounters.place(encounters[0]);
  const when = {
    happened: place?.close ?? reading.dates.first(claim.billablePeriod?.end, claim.billablePeriod?.start),
    recorded: reading.dates.first(claim.created),
    place,
  };

  const stamp = reading.stamp('diagnosis', claim, id, when);
  const tags = tagsOf([claim.type]);
  if (claim.status === 'draft') tags.push('|draft');
  if (place?.isPart && encounters.every((each) => reading.encounters.place(each)?.isPart)) tags.push(PART);
  for (const { claim: prior, relationship } of listOf(claim.related)) {
    const priorId = hasCode(relationship, REPLACED) ? reading.chart.idIn(prior, 'Claim') : undefined;
    if (priorId !== undefined && priorId !== id) tags.push(`replaces|Claim/${priorId}`);
  }
  for (const { diagnosisCodeableConcept, diagnosisReference, sequence } of listOf(claim.diagnosis)) {
    const condition = reading.chart.resolve(diagnosisReference, 'Condition');
    if (condition && hasStatus(condition, VOIDED)) continue;
    const concept = diagnosisCodeableConcept ?? condition?.code;
    const isRefuted = condition !== undefined && hasStatus(condition, REFUTED);
    if (concept) emitDiagnosis(reading, stamp, concept, { rank: rankOf(sequence), basis: 'billed', tags }, isRefuted);
    else if (!isRefuted) reading.omit(stamp, 'unreadable', { label: 'a diagnosis on a Claim' });
  }
  for (const { procedureCodeableConcept, date } of listOf(claim.procedure)) {
    // One given by reference is read as the Procedure itself.
    if (!procedureCodeableConcept) continue;
    const happened = reading.dates.first(date) ?? when.happened;
    emitProcedure(reading, reading.stamp('procedure', claim, id, { ...when, happened }), procedureCodeableConcept);
  }
}
