// The tables that are read, the columns that are kept, and the files that hold them. CDM 5.3 and 5.4 agree on all of
// these but a few optional columns.

import { statSync } from 'node:fs';
import { relative, sep } from 'node:path';
import { ForechartError } from '../../platform/errors.js';
import { filesUnder } from '../../platform/files.js';
import type { Gap } from '../../timeline/timeline.js';

export interface Table {
  /** Its column for each field of a row. */
  readonly columns: Readonly<Partial<Record<Field, string>>>;
  /** The fields whose columns a file must have. */
  readonly required: readonly Field[];
  /** What is unknown without it. */
  readonly holds?: Pick<Gap, 'kind' | 'description'>;
}

export type Field =
  | ('id' | 'visit' | 'date' | 'datetime' | 'clock' | 'endDate' | 'endDatetime')
  | ('concept' | 'sourceConcept' | 'source' | 'type' | 'status' | 'route' | 'routeSource')
  | ('number' | 'operator' | 'unit' | 'unitSource' | 'answer' | 'text' | 'valueSource')
  | ('year' | 'month' | 'day' | 'race' | 'raceSource' | 'ethnicity' | 'ethnicitySource' | 'provider' | 'site')
  | ('location' | 'zip' | 'latitude' | 'longitude');

/** The fields whose concepts are looked up. */
export const CONCEPT_FIELDS: readonly Field[] = ['concept', 'sourceConcept', 'route', 'unit', 'answer', 'race'];

function clinical(table: string, stem: string, start: string): Table['columns'] {
  return {
    id: `${table}_id`,
    visit: 'visit_occurrence_id',
    date: `${start}_date`,
    datetime: `${start}_datetime`,
    concept: `${stem}_concept_id`,
    sourceConcept: `${stem}_source_concept_id`,
    source: `${stem}_source_value`,
    type: `${stem}_type_concept_id`,
  };
}

const RESULT = {
  number: 'value_as_number',
  answer: 'value_as_concept_id',
  unit: 'unit_concept_id',
  unitSource: 'unit_source_value',
  valueSource: 'value_source_value',
};

const TABLE_LIST = {
  person: {
    columns: {
      concept: 'gender_concept_id',
      source: 'gender_source_value',
      year: 'year_of_birth',
      month: 'month_of_birth',
      day: 'day_of_birth',
      datetime: 'birth_datetime',
      race: 'race_concept_id',
      raceSource: 'race_source_value',
      ethnicity: 'ethnicity_concept_id',
      ethnicitySource: 'ethnicity_source_value',
      provider: 'provider_id',
      site: 'care_site_id',
      location: 'location_id',
    },
    required: ['concept', 'year'],
  },
  visit_occurrence: {
    columns: {
      id: 'visit_occurrence_id',
      date: 'visit_start_date',
      datetime: 'visit_start_datetime',
      endDate: 'visit_end_date',
      endDatetime: 'visit_end_datetime',
      concept: 'visit_concept_id',
      type: 'visit_type_concept_id',
      site: 'care_site_id',
    },
    required: ['id', 'concept', 'date', 'endDate'],
    holds: { kind: 'visit', description: 'visits' },
  },
  condition_occurrence: {
    columns: {
      ...clinical('condition_occurrence', 'condition', 'condition_start'),
      endDate: 'condition_end_date',
      endDatetime: 'condition_end_datetime',
      status: 'condition_status_concept_id',
    },
    required: ['concept', 'date'],
    holds: { kind: 'diagnosis', description: 'diagnoses' },
  },
  drug_exposure: {
    columns: {
      ...clinical('drug_exposure', 'drug', 'drug_exposure_start'),
      route: 'route_concept_id',
      routeSource: 'route_source_value',
    },
    required: ['concept', 'date'],
    holds: { kind: 'drug', description: 'medications' },
  },
  procedure_occurrence: {
    columns: clinical('procedure_occurrence', 'procedure', 'procedure'),
    required: ['concept', 'date'],
    holds: { kind: 'procedure', description: 'procedures' },
  },
  measurement: {
    columns: {
      ...clinical('measurement', 'measurement', 'measurement'),
      ...RESULT,
      clock: 'measurement_time',
      operator: 'operator_concept_id',
    },
    required: ['concept', 'date', 'number'],
    holds: { kind: 'measurement', description: 'lab results and vital signs' },
  },
  observation: {
    columns: { ...clinical('observation', 'observation', 'observation'), ...RESULT, text: 'value_as_string' },
    required: ['concept', 'date'],
    holds: {
      kind: 'diagnosis',
      description: 'the diagnoses that OMOP files as observations, such as history and status codes',
    },
  },
  death: {
    columns: { date: 'death_date', datetime: 'death_datetime' },
    required: ['date'],
    holds: { kind: 'visit', description: 'deaths' },
  },
  payer_plan_period: {
    columns: {
      id: 'payer_plan_period_id',
      date: 'payer_plan_period_start_date',
      concept: 'payer_concept_id',
      sourceConcept: 'payer_source_concept_id',
      source: 'payer_source_value',
      text: 'plan_source_value',
    },
    required: ['date'],
    holds: { kind: 'insurance', description: 'insurance' },
  },
  location: { columns: { zip: 'zip', latitude: 'latitude', longitude: 'longitude' }, required: [] },
} as const;

export type TableName = keyof typeof TABLE_LIST;
export const TABLES: Readonly<Record<TableName, Table>> = TABLE_LIST;
export const REQUIRED_TABLES: readonly TableName[] = ['person', 'visit_occurrence', 'condition_occurrence'];

export interface TableFile {
  readonly table: TableName | 'concept';
  readonly path: string;
  /** Relative to the input. */
  readonly name: string;
}

const EXTENSION = /\.(?:(?:csv|tsv|txt)(?:\.gz)?|parquet)$/i;
/** `PERSON`, `cdm.person`, `omop_person`, `measurement_003`, `measurement-part-3`. MIMIC's own concepts are in `2b_concept`. */
const TABLE_NAME = new RegExp(
  `^(?:\\w+\\.|(?:cdm|omop|2b)[_-])?(${[...Object.keys(TABLES), 'concept'].join('|')})(?:[._-]?(?:part|chunk)?[._-]?\\d.*)?$`,
  'i',
);

/** A file belongs to the table that it, or a folder above it, is named for. */
export function tableFiles(input: string): TableFile[] {
  if (!statSync(input).isDirectory()) return [];
  return filesUnder(input).flatMap((path) => {
    const parts = relative(input, path).split(sep);
    if (!EXTENSION.test(path) || parts.some((part) => part.startsWith('_'))) return [];
    const table = parts.map((part) => TABLE_NAME.exec(part.replace(EXTENSION, ''))?.[1]).findLast(Boolean);
    return table ? { table: table.toLowerCase() as TableFile['table'], path, name: parts.join('/') } : [];
  });
}

export function checkTables(input: string, files: readonly TableFile[]): void {
  const missing = REQUIRED_TABLES.filter((table) => !files.some((file) => file.table === table));
  if (missing.length > 0) {
    throw new ForechartError(
      'invalid-input',
      `${input} holds OMOP tables, but not ${missing.join(' or ').toUpperCase()}. Add ${missing[0]}.csv or ${missing[0]}.parquet.`,
    );
  }
  const stems = new Map<string, string>();
  for (const { name } of files) {
    const stem = name.replace(EXTENSION, '').toLowerCase();
    if (stems.has(stem)) {
      throw new ForechartError(
        'invalid-input',
        `${input} has one table twice, as ${stems.get(stem)} and ${name}. Remove one.`,
      );
    }
    stems.set(stem, name);
  }
}
