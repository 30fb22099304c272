// What a row is about. It has up to three names for that: its source concept, its source value and its standard concept.
// The source's own code comes first, since the way back from a standard concept loses detail.

import { memoize } from '../../platform/memo.js';
import { loadIcd9Rows } from '../../terminology/diagnoses.js';
import { FIRST_DAY_OF_ICD10CM } from '../../terminology/icd10cm-releases.js';
import { FIRST_LOCAL_CONCEPT } from '../../terminology/import/athena.js';
import type { Coding, Concept, Terminology } from '../../terminology/terminology.js';
import type { Term } from '../fhir/facts.js';
import type { Row } from './rows.js';
import type { Field, TableName } from './tables.js';

export type ConceptOf = (id: string) => Concept | undefined;
export type Revision = 'ICD9CM' | 'ICD10CM';

/** The one part of a SNOMED CT id that is fixed says that it is a concept's. */
const SNOMED = /^[1-9]\d{2,14}[01]0\d$/;
const ICD9_NUMERIC = /^(?:\d{3,5}|\d{3}\.\d{1,2})$/;
/** These have the form of ICD-10-CM codes too: E8490 is E849.0, or it would be E84.90. */
const ICD9_LETTERED = /^(?:V\d\d\.?\d{0,2}|E(?:0[0-3]|[89]\d)\d\.?\d?)$/;
const ICD10 = /^[A-Z][\dA][\dA-Z]\.?[\dA-Z]{0,4}$/;
const PROCEDURE_FORMS: readonly (readonly [string, RegExp])[] = [
  ['CPT4', /^(?:\d{4}[\dA-Z]|[A-Z]\d{4})$/],
  ['ICD9Proc', /^\d\d\.?\d{1,2}$/],
  ['SNOMED', SNOMED],
  ['ICD10PCS', /^[\dA-HX][\dA-HJ-NP-Z]{6}$/],
];
const SOPT = 'https://nahdo.org/sopt';

/** The three names of a row. */
interface Names {
  readonly table: TableName;
  readonly value: string;
  readonly source?: Coding;
  readonly standard?: Coding;
  /** The source value under a system of its own, for a site's maps. */
  readonly local: Coding;
  /** By the source concept: `standard` if the export found the value in a standard vocabulary that we cannot see. */
  readonly origin: 'known' | 'local' | 'standard' | 'unsaid';
}

export interface Terms {
  /** The revision of ICD that the row's code can only be of. */
  revision(row: Row): Revision | undefined;
  /** Undefined for a row outside CONDITION_OCCURRENCE that is no diagnosis. `hint` settles a code that both revisions have. */
  diagnosis(row: Row, hint: Revision, date: string): Term | undefined;
  of(row: Row): Term;
  /** A route, a unit or a result. */
  detail(row: Row, concept: Field, text: Field): Term;
}

/** `omop:condition`, `omop:drug`, `omop:measurement` */
const systemOf = (table: TableName): string => `omop:${table.split('_')[0]}`;

export function termReader(terminology: Terminology, conceptOf: ConceptOf): Terms {
  const codingOf = memoize((id): Coding | undefined => {
    const concept = id === '0' ? undefined : conceptOf(id);
    return (
      concept && {
        system: concept.vocabulary === 'SOPT' ? SOPT : concept.vocabulary,
        code: concept.code,
        display: concept.name,
      }
    );
  });

  /** Works once for each distinct set of names, and for each `variant`. */
  function cached<T>(compute: (names: Names, variant: string) => T): (row: Row, variant?: string) => T {
    const byKey = memoize((key) => {
      const [table, concept, sourceConcept, variant, value] = key.split('\x1e') as [
        TableName,
        string,
        string,
        string,
        string,
      ];
      const source = codingOf(sourceConcept);
      const origin =
        Number(sourceConcept) >= FIRST_LOCAL_CONCEPT
          ? 'local'
          : source
            ? 'known'
            : sourceConcept === '0'
              ? 'unsaid'
              : 'standard';
      const local = value === '' ? { system: 'omop:concept', code: concept } : { system: systemOf(table), code: value };
      return compute(
        { table, value: value.toUpperCase(), source, standard: codingOf(concept), local, origin },
        variant,
      );
    });
    return (row, variant = '') =>
      byKey(
        `${row.table}\x1e${row.concept('concept')}\x1e${row.concept('sourceConcept')}\x1e${variant}\x1e${row.text('source')}`,
      );
  }

  /** The systems that a source value may be a diagnosis in, by its form. */
  function diagnosisSystems({ table, value, source, origin }: Names): string[] {
    if (origin === 'known') return [source!.system!];
    if (origin === 'local') return [];
    const isIcd10 = ICD10.test(value) && terminology.icd10cm.has(value) && !/^....+\./.test(value);
    const lettered = ICD9_LETTERED.test(value) ? (isIcd10 ? ['ICD9CM', 'ICD10CM'] : ['ICD9CM']) : undefined;
    if (table === 'condition_occurrence' || table === 'observation') {
      const isCondition = table === 'condition_occurrence';
      if (lettered) return lettered;
      if (isIcd10 || (isCondition && ICD10.test(value))) return ['ICD10CM'];
      if (ICD9_NUMERIC.test(value) && (isCondition || value.includes('.'))) return ['ICD9CM'];
      return SNOMED.test(value) ? ['SNOMED'] : [];
    }
    // Among procedures and tests, J1100 is a HCPCS code and no pneumonia.
    if (lettered) return loadIcd9Rows()(value.replace('.', '')) ? lettered : [];
    return isIcd10 && /^Z|\./.test(value) ? ['ICD10CM'] : [];
  }

  /** The first of these that resolves. With none, first the one by which a person would look the row up. */
  function choose(
    names: Names,
    candidates: readonly (Coding | undefined)[],
    resolves: (codings: Coding[]) => unknown,
  ): Term & { resolved: boolean } {
    const { source, standard, local } = names;
    const found = [local, ...candidates].find((coding) => coding && resolves([coding]));
    const guessed = candidates.find((coding) => coding && coding !== standard && coding.system !== 'name');
    return {
      codings: found ? [found] : [source ?? guessed ?? local, ...(standard ? [standard] : [])],
      text: source?.display ?? standard?.display,
      resolved: !!found,
    };
  }

  const diagnosis = cached((names, variant): Term | undefined => {
    const { table, value, source, standard, origin } = names;
    const [hint, era] = variant.split(' ');
    const systems = diagnosisSystems(names);
    const system = systems.length > 1 ? hint : systems[0];
    const guess = system === undefined || source ? undefined : { system, code: value };
    // Bare digits that the export did not recognise may be a local id.
    const isDoubtful = origin === 'unsaid' && /^\d{3,5}$/.test(value);
    const candidates = isDoubtful ? [standard, era === 'ICD9CM' ? guess : undefined] : [source, guess, standard];
    const term = choose(names, candidates, (codings) => terminology.diagnosis(codings));
    if (table === 'condition_occurrence' || system === 'ICD9CM' || system === 'ICD10CM' || system === 'ICD10')
      return term;
    return table === 'observation' && term.resolved && variant.endsWith('bare') ? term : undefined;
  });

  const revision = cached((names): Revision | undefined => {
    const [system, other] = diagnosisSystems(names);
    return other === undefined && (system === 'ICD9CM' || system === 'ICD10CM') ? system : undefined;
  });

  const of = cached((names): Term => {
    const { table, value, source, standard, local, origin } = names;
    const asWritten = (system: string | undefined): Coding | undefined =>
      system === undefined || origin === 'known' || origin === 'local' ? undefined : { system, code: value };
    if (table === 'procedure_occurrence') {
      const guess = asWritten(PROCEDURE_FORMS.find(([, form]) => form.test(value))?.[0]);
      return choose(names, [source, guess, standard], (codings) => terminology.procedure(codings));
    }
    if (table === 'drug_exposure') {
      // Small numbers are often ingredients' ids, so a local id must not pass for one.
      const guess = asWritten(
        /^(?:\d{11}|\d+-\d+-\d+)$/.test(value)
          ? 'NDC'
          : origin === 'standard' && /^\d{1,7}$/.test(value)
            ? 'RxNorm'
            : undefined,
      );
      const text = source?.display ?? standard?.display ?? (value === '' ? undefined : local.code);
      const term = choose(
        names,
        [standard, source, guess, { system: 'name', code: value }],
        (codings) => terminology.drug(codings).length,
      );
      return { codings: term.codings, text };
    }
    if (table === 'payer_plan_period')
      return { codings: [local, source, standard].filter((coding) => coding !== undefined) };
    const guess = asWritten(/^\d{1,7}-\d$/.test(value) ? 'LOINC' : undefined);
    const candidates = [standard, source, guess];
    const term = choose(names, candidates, (codings) => 'code' in terminology.measurement(codings));
    // A test with no entry of ours can still have a categorical result, by its LOINC code or the site's map.
    return term.resolved
      ? term
      : { ...term, codings: [...term.codings, ...candidates.filter((coding) => coding !== undefined)] };
  });

  return {
    revision,
    diagnosis(row, hint, date) {
      const isBare =
        row.text('number') === '' && row.concept('answer') === '0' && row.text('text') + row.text('valueSource') === '';
      return diagnosis(row, `${hint} ${revisionOn(date)}${isBare ? ' bare' : ''}`);
    },
    of,
    detail(row, concept, text) {
      const coding = codingOf(row.concept(concept));
      return { codings: coding ? [coding] : [], text: row.text(text) || undefined };
    },
  };
}

export function revisionOn(date: string): Revision {
  return date < FIRST_DAY_OF_ICD10CM ? 'ICD9CM' : 'ICD10CM';
}
