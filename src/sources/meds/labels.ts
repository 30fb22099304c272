// The label files of MEDS.

import { join } from 'node:path';
import { ForechartError } from '../../platform/errors.js';
import { type Nullable, parquetFilesUnder, readParquet, SUBJECT } from './parquet.js';

export interface MedsLabel {
  readonly patientId: string;
  readonly at: number;
  readonly value: boolean;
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
