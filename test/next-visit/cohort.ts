// Made-up people with rules that only a network can learn, and the commands and the server that they are tried with.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { seededRandom } from '../../src/learners/random.js';
import { shippedPath } from '../../src/platform/paths.js';
import { dayOf, type Row } from '../training/cohorts.js';

/** Hypertension and asthma recur. Gout comes with kidney disease, on the same day. Metformin brings diabetes at the last visit. */
export function people(firstId: number, count: number, { onMetformin = 0.3, gout = 0.2, other = 'J06.9' } = {}): Row[] {
  const random = seededRandom(firstId);
  return Array.from({ length: count }, (_, i) => firstId + i).flatMap((subject_id) => {
    const chronic = ['I10', 'J45.909'].filter(() => random() < 0.5);
    const isTreated = random() < onMetformin;
    const rows: Row[] = [
      { subject_id, time: null, code: subject_id % 2 ? 'Gender/F' : 'Gender/M' },
      { subject_id, time: `${1940 + (subject_id % 50)}-01-01T00:00:00`, code: 'MEDS_BIRTH' },
    ];
    const first = Math.floor(365 * random());
    for (let visit = 0; visit < 4; visit++) {
      const codes = chronic.filter(() => random() < 0.9);
      if (random() < gout) codes.push('M10.9', 'N18.9');
      if (isTreated && visit === 3) codes.push('E11.9');
      if (codes.length === 0) codes.push(other);
      const time = dayOf(first + 100 * visit);
      rows.push(...codes.map((code) => ({ subject_id, time, code: `ICD10CM/${code}` })));
      if (isTreated && visit === 2) rows.push({ subject_id, time, code: 'RxNorm/6809' });
    }
    return rows;
  });
}

export function cohort(firstId: number, count: number, options?: Parameters<typeof people>[2]): Record<string, Row[]> {
  return {
    'data/train/0.parquet': people(firstId, count, options),
    'data/tuning/0.parquet': people(firstId + 2000, 120, options),
    'data/held_out/0.parquet': people(firstId + 3000, 80, options),
  };
}

/** The starter's recipe with small networks, as `NAME.json` in `dir`. */
export function writeRecipe(dir: string, name: string, changes: object = {}): void {
  const starter = JSON.parse(readFileSync(shippedPath('models/tasks/next-visit.json'), 'utf8'));
  const recipe = {
    ...starter,
    features: { diagnosis: { ...starter.features.diagnosis, windowsDays: [1095] }, drug: starter.features.drug },
    minPeoplePerLabel: 10,
    minPeoplePerFeature: 5,
    network: { hiddenSize: 32, headSize: 8, dropout: 0.1, learningRate: 0.01, pretrainingEpochs: 1 },
    transformer: { preset: 'tiny', learningRate: 0.01, maxEpochs: 4 },
    recurrent: { embeddingSize: 8, hiddenSize: 8, layers: 1, learningRate: 0.02, maxEpochs: 3 },
    ...changes,
  };
  writeFileSync(join(dir, `${name}.json`), JSON.stringify(recipe));
}

/** By patient and code. */
export function scoresIn(path: string): Map<string, string> {
  const [, ...lines] = readFileSync(path, 'utf8').trim().split('\n');
  return new Map(lines.map((line) => line.split(',')).map(([id, code, probability]) => [`${id},${code}`, probability]));
}
