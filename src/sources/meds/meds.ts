// The Medical Event Data Standard: https://github.com/Medical-Event-Data-Standard/meds

import { existsSync } from 'node:fs';
import { basename, join, relative, resolve, sep } from 'node:path';
import { z } from 'zod';
import { ForechartError } from '../../platform/errors.js';
import { readJsonFile } from '../../platform/validate.js';
import { loadTerminology, type Terminology } from '../../terminology/terminology.js';
import { compareText, type Timeline } from '../../timeline/timeline.js';
import { chartReader, type MedsRow } from './chart.js';
import { type ColumnRequest, parquetFilesUnder, readParquet } from './parquet.js';

export interface Cohort {
  readonly name: string;
  readonly dir: string;
  /** People by split (`train`, `tuning`, `held_out`), in the order of their ids. */
  readonly splits: ReadonlyMap<string, readonly Timeline[]>;
}

export interface ReadOptions {
  /** Only this split, which must have people. */
  readonly split?: string;
  readonly terminology?: Terminology;
}

export interface MedsLabel {
  readonly patientId: string;
  readonly at: number;
  readonly value: boolean;
}

type Nullable<Row> = { [Index in keyof Row]: Row[Index] | null };

const SUBJECT: ColumnRequest = { name: 'subject_id', as: 'id' };
const DATA_COLUMNS: readonly ColumnRequest[] = [
  SUBJECT,
  { name: 'time', as: 'instant' },
  { name: 'code', as: 'text' },
  { name: 'numeric_value', as: 'number', optional: true },
  { name: 'unit', as: 'text', optional: true },
  { name: 'visit_id', as: 'id', optional: true },
  { name: 'end', as: 'instant', optional: true },
  { name: 'text_value', as: 'text', optional: true },
  { name: 'rank', as: 'number', optional: true },
];
const STANDARD_SPLITS = ['train', 'tuning', 'held_out'];

/** The Timelines of a MEDS folder, or of one of its splits. */
export async function readMeds(dir: string, options: ReadOptions = {}): Promise<Timeline[]> {
  return [...(await readCohort(dir, options)).splits.values()].flat();
}

/** A person's split is the one in `metadata/subject_splits.parquet`, or else their folder's, or else `train`. */
export async function readCohort(dir: string, { split, terminology }: ReadOptions = {}): Promise<Cohort> {
  const dataDir = join(dir, 'data');
  const files = parquetFilesUnder(dataDir);
  if (files.length === 0) {
    throw new ForechartError('invalid-input', `${dir} is not a MEDS folder: it has no Parquet files under data/`);
  }
  const listed = await readListedSplits(dir);
  const folderSplits = new Map(files.map((file) => [file, relative(dataDir, file).split(sep)[0]!]));
  const splitOf = (id: string, file: string): string =>
    listed.get(id) ??
    STANDARD_SPLITS.find((name) => name === folderSplits.get(file)) ??
    (listed.size > 0 ? 'unassigned' : 'train');

  const people = new Map<string, { split: string; rows: MedsRow[] }>();
  type Row = Nullable<[string, number, string, number, string, string, number, string, number]>;
  await readParquet<Row>(files, DATA_COLUMNS, ([id, time, code, value, unit, visit, end, text, rank], file) => {
    if (id === null || code === null) {
      throw new ForechartError('invalid-input', `${file} has a row with no ${id === null ? 'subject_id' : 'code'}`);
    }
    let person = people.get(id);
    if (!person) people.set(id, (person = { split: splitOf(id, file), rows: [] }));
    if (split !== undefined && person.split !== split) return;
    person.rows.push({
      code,
      time: time ?? undefined,
      value: Number.isFinite(value) ? value! : undefined,
      text: text ?? undefined,
      unit: unit ?? undefined,
      visit: visit ?? undefined,
      end: end ?? undefined,
      rank: Number.isInteger(rank) && rank! >= 1 ? rank! : undefined,
    });
  });

  const toTimeline = chartReader(terminology ?? loadTerminology());
  const splits = new Map<string, Timeline[]>();
  for (const [id, person] of [...people].sort(([a], [b]) => compareText(a, b))) {
    if (!splits.has(person.split)) splits.set(person.split, []);
    if (person.rows.length > 0) splits.get(person.split)!.push(toTimeline(id, person.rows.splice(0)));
  }
  if (split !== undefined && !splits.has(split)) {
    const others = [...splits.keys()].join(', ') || 'none';
    throw new ForechartError('invalid-input', `${dir} has nobody in the split ${split}. Its splits: ${others}`);
  }
  return { name: datasetName(dir), dir, splits };
}

/** The rows of the label files under `tasks/NAME`; none if there is no such folder. */
export async function readLabels(dir: string, task: string): Promise<MedsLabel[]> {
  const labels: MedsLabel[] = [];
  await readParquet<Nullable<[string, number, boolean]>>(
    parquetFilesUnder(join(dir, 'tasks', task)),
    [SUBJECT, { name: 'prediction_time', as: 'instant' }, { name: 'boolean_value', as: 'boolean' }],
    ([patientId, at, value], file) => {
      if (patientId === null || at === null || value === null) {
        throw new ForechartError('invalid-input', `${file} has a row with no subject, time or boolean_value`);
      }
      labels.push({ patientId, at, value });
    },
  );
  return labels;
}

async function readListedSplits(dir: string): Promise<Map<string, string | null>> {
  const file = join(dir, 'metadata', 'subject_splits.parquet');
  const splits = new Map<string, string | null>();
  if (!existsSync(file)) return splits;
  await readParquet<[string, string | null]>([file], [SUBJECT, { name: 'split', as: 'text' }], ([id, split]) => {
    splits.set(id, split);
  });
  return splits;
}

function datasetName(dir: string): string {
  const file = join(dir, 'metadata', 'dataset.json');
  const schema = z.object({ dataset_name: z.string().nullish() });
  return (existsSync(file) && readJsonFile(schema, file, 'invalid-input').dataset_name) || basename(resolve(dir));
}
