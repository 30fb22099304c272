// One person's rows as a Timeline. OMOP has no time of entry, so what was known when is inferred: see docs/omop.md.

import { groupBy } from '../../platform/groups.js';
import { DAY_MS } from '../../platform/time.js';
import type { Omission, Timeline } from '../../timeline/timeline.js';
import { type Fact, type Term, timelineOfFacts, type VisitFact } from '../fhir/facts.js';
import type { ReadWork } from '../population/format.js';
import { CLAIMS, OPERATORS, PRELIMINARY, RANKS, STAGES, STILL_A_PATIENT, VISITS } from './concepts.js';
import { type Person, readPerson } from './person.js';
import { BrokenRow, checkId, type Moment, type Row } from './rows.js';
import { type TableName, TABLES } from './tables.js';
import { type ConceptOf, type Revision, revisionOn, termReader, type Terms } from './terms.js';

interface Stay extends VisitFact {
  readonly site?: string;
  readonly began: Moment;
  readonly ended?: Moment;
}

/** Facts list its fields: a spread would take a third of the time that a row takes. */
type Stamp = Pick<Fact, 'source' | 'date' | 'visit'>;

/** OMOP files a code under the domain of its standard concept, so Z79.4 and V58.61 end up in any of these. */
const MAY_HOLD_DIAGNOSES: readonly TableName[] = [
  'condition_occurrence',
  'observation',
  'procedure_occurrence',
  'measurement',
];

function readVisit(row: Row): Stay {
  const id = checkId(row.id('id') ?? '', 'visit_occurrence_id');
  const [began, given] = [row.start(), row.moment('endDate', 'endDatetime')];
  const ended = given && given.time + (given.iso.length > 10 ? 0 : DAY_MS - 1) >= began.time ? given : undefined;
  const code = VISITS.get(row.concept('concept')) ?? 'Visit/OP';
  // A bare date would put the visit's close before its start.
  const end = ended && ended.time < began.time ? `${ended.iso}T23:59:59.999Z` : ended?.iso;
  return {
    id,
    code,
    start: began.iso,
    end,
    open: row.concept('type') === STILL_A_PATIENT,
    site: row.reference('site'),
    began,
    ended,
  };
}

/** Exports often give all of a stay's diagnoses its first day, though they were made at its end. */
function isMadeAtClose(stage: string | undefined, made: Moment, stay: Stay | undefined): boolean {
  if (!stay?.ended || stage === 'early' || made.time >= stay.ended.time) return false;
  const isHospital = stay.code !== 'Visit/OP' || stay.ended.time - stay.began.time >= DAY_MS;
  return stage === 'discharge' || (isHospital && made.time <= stay.began.time);
}

function diagnosisOf(row: Row, { source, date, visit }: Stamp, term: Term, made: Moment, stay: Stay | undefined): Fact {
  const [type, status] = [row.concept('type'), row.concept('status')];
  const stage = STAGES.get(status) ?? STAGES.get(type);
  const rank = RANKS.get(status) ?? RANKS.get(type);
  const ended = row.moment('endDate', 'endDatetime')?.iso;
  if (CLAIMS.has(type)) return { source, date, visit, term, is: 'billed', ended, rank, claim: CLAIMS.get(type) };
  const atClose = isMadeAtClose(stage, made, stay);
  return { source, date, visit, term, is: 'documented', atClose, ended, rank, provisional: PRELIMINARY.has(status) };
}

function factOf(row: Row, { source, date, visit }: Stamp, terms: Terms, stay: Stay | undefined): Fact {
  const term = terms.of(row);
  switch (row.table) {
    case 'drug_exposure':
      return { source, date, visit, term, is: 'drug', route: terms.detail(row, 'route', 'routeSource') };
    case 'procedure_occurrence':
      return {
        source,
        date,
        visit,
        term,
        is: 'procedure',
        billedOn: CLAIMS.has(row.concept('type')) ? stay?.end : undefined,
      };
    case 'payer_plan_period':
      return {
        source,
        date,
        visit,
        term: { ...term, text: `${row.text('source')} ${row.text('text')}`.trim() || undefined },
        is: 'payer',
      };
    default: {
      const unit = terms.detail(row, 'unit', 'unitSource');
      const answer = terms.detail(row, 'answer', row.text('text') === '' ? 'valueSource' : 'text');
      return {
        source,
        date,
        visit,
        term,
        is: 'result',
        value: row.number('number'),
        comparator:
          OPERATORS.get(row.concept('operator')) ?? (/^[<>]=?/.exec(row.text('valueSource'))?.[0] as '<' | undefined),
        units: [unit.codings[0]?.code, unit.text],
        answer: answer.codings.length > 0 || answer.text ? answer : undefined,
      };
    }
  }
}

/** A visit is coded in one revision of ICD, so its other codes settle one that both have. */
function revisionsByVisit(rows: readonly Row[], terms: Terms): Map<string, Revision | undefined> {
  const revisions = new Map<string, Revision | undefined>();
  for (const row of rows) {
    const [visit, revision] = [row.text('visit'), terms.revision(row)];
    if (!revision || visit === '') continue;
    revisions.set(visit, revisions.has(visit) && revisions.get(visit) !== revision ? undefined : revision);
  }
  return revisions;
}

/** Returns a function that reads one person's rows, in their sorted order. It gives nothing for a person who is not in PERSON. */
export function chartReader(
  { terminology, now, tally }: ReadWork,
  conceptOf: ConceptOf,
): (rows: readonly Row[]) => Timeline | undefined {
  const terms = termReader(terminology, conceptOf);

  return (rows) => {
    const patientId = rows[0]!.person;
    const tables = groupBy(rows, ({ table }) => table);
    const lost: Omission[] = [];
    /** Reads each row of a table, but for exact copies. */
    function each(table: TableName, read: (row: Row) => void): void {
      let last: string | undefined;
      for (const row of tables.get(table) ?? []) {
        try {
          if (row.content !== last) read(row);
          last = row.content;
        } catch (error) {
          if (!(error instanceof BrokenRow)) throw error;
          tally.setAside(row.broken(error.message));
          const kind = TABLES[table].holds?.kind;
          if (kind) lost.push({ kind, reason: 'unreadable', label: `a broken row of ${table.toUpperCase()}` });
        }
      }
    }

    let person = undefined as Person | undefined;
    each('person', (row) => {
      checkId(patientId, 'person_id');
      if (person) throw new BrokenRow('has the person_id of another row');
      person = readPerson(row, conceptOf);
    });
    if (!person) {
      const reason = patientId === '' ? 'has no person_id' : 'is of a person with no readable row in PERSON';
      for (const row of rows) if (row.table !== 'person') tally.setAside(row.broken(reason));
      return undefined;
    }

    const stays = new Map<string | undefined, Stay>();
    each('visit_occurrence', (row) => {
      const stay = readVisit(row);
      if (stays.has(stay.id)) throw new BrokenRow('has the visit_occurrence_id of another row');
      stays.set(stay.id, stay);
    });
    let death: number | undefined;
    each('death', (row) => (death = Math.min(death ?? Infinity, row.start().time)));

    const revisions = revisionsByVisit(tables.get('condition_occurrence') ?? [], terms);
    const facts: Fact[] = [];
    const diagnoses = new Set<string>();
    for (const table of [...MAY_HOLD_DIAGNOSES, 'drug_exposure', 'payer_plan_period'] as const) {
      each(table, (row) => {
        const [made, named] = [row.start(), row.id('visit')];
        const visit = named === '0' && !stays.has(named) ? undefined : named;
        const stamp = { source: `${table}/${row.text('id')}`, date: made.iso, visit };
        const stay = stays.get(visit);
        const hint = revisions.get(visit ?? '') ?? revisionOn(stay?.end ?? made.iso);
        const term = MAY_HOLD_DIAGNOSES.includes(table) && terms.diagnosis(row, hint, made.iso);
        if (!term) return void facts.push(factOf(row, stamp, terms, stay));

        // A code that maps to several standard concepts has a row for each.
        const fact = diagnosisOf(row, stamp, term, made, stay);
        const [{ system, code } = {}] = term.codings;
        const key = `${visit} ${made.iso} ${row.concept('type')} ${row.concept('status')} ${system} ${code}`;
        if (!diagnoses.has(key)) facts.push(fact);
        diagnoses.add(key);
      });
    }

    const timeline = timelineOfFacts([...stays.values()], facts, { patientId, terminology, now });
    const site = person.site ?? timeline.visits.map(({ id }) => stays.get(id)!.site).find(Boolean);
    return { ...timeline, ...person, site, death, omissions: [...timeline.omissions, ...lost] };
  };
}
