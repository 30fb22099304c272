// Times `forechart terminology unmapped` on generated OMOP tables in CSV, as a whole process.
//
//   node bench/omop.js [PEOPLE...]     10,000 and 50,000 by default, with 50 rows each

import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { formatTable } from '../dist/evaluation/table.js';
import { formatCount } from '../dist/platform/counts.js';
import { privateFolder } from '../dist/platform/files.js';
import { shippedPath } from '../dist/platform/paths.js';
import { DAY_MS, isoDate } from '../dist/platform/time.js';

const VISITS = 7;
const DIAGNOSES = ['E11.9', 'I10', 'J44.9', 'N18.30', 'E78.5', 'M54.50', 'F41.1', 'K21.9'];
const TESTS = ['2160-0', '2345-7', '3094-0'];
const DRUGS = ['"Metformin 500 mg, tablet"', 'lisinopril 10 mg', 'atorvastatin 20 mg'];

/** Each table's columns after `person_id` and `visit_occurrence_id`, and its rows for visit number `n` on `day`. */
const TABLES = {
  visit_occurrence: ['visit_concept_id,visit_start_date,visit_end_date', (day) => [`9202,${day},${day}`]],
  condition_occurrence: [
    'condition_concept_id,condition_start_date,condition_type_concept_id,condition_source_value',
    (day, n) => [n, n + 3].map((code) => `0,${day},32817,${DIAGNOSES[code % DIAGNOSES.length]}`),
  ],
  measurement: [
    'measurement_concept_id,measurement_date,value_as_number,measurement_source_value,unit_source_value',
    (day, n) => TESTS.map((code) => `0,${day},${(10 + (n % 200)) / 10},${code},mg/dL`),
  ],
  drug_exposure: [
    'drug_concept_id,drug_exposure_start_date,drug_source_value',
    (day, n) => [`0,${day},${DRUGS[n % DRUGS.length]}`],
  ],
};

/** Gives the number of rows. */
function writeTables(dir, people) {
  const write = (table, header, rows) => {
    writeFileSync(join(dir, `${table}.csv`), `${header}\n${rows.join('\n')}\n`);
    return rows.length;
  };
  const persons = Array.from({ length: people }, (_, n) => `${n + 1},${n % 2 ? 8507 : 8532},${1940 + (n % 60)}`);
  let count = write('person', 'person_id,gender_concept_id,year_of_birth', persons);
  for (const [table, [columns, rowsOf]] of Object.entries(TABLES)) {
    const rows = Array.from({ length: people * VISITS }, (_, n) => {
      const day = isoDate(Date.UTC(2022, 0, 1) + ((n * 37) % 1500) * DAY_MS);
      return rowsOf(day, n).map((cells) => `${(n % people) + 1},${n + 1},${cells}`);
    });
    count += write(table, `person_id,visit_occurrence_id,${columns}`, rows.flat());
  }
  return count;
}

function timed(people) {
  const { path, remove } = privateFolder();
  const rows = writeTables(path, people);
  const usage = pathToFileURL(shippedPath('bench/score-usage.js')).href;
  const args = ['--import', usage, shippedPath('dist/cli/main.js'), 'terminology', 'unmapped', path];
  const { status, stderr, output } = spawnSync(process.execPath, args, { stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
  remove();
  if (status !== 0 || String(stderr).includes('Set aside')) throw new Error(String(stderr));
  const { cpu, mib } = JSON.parse(output[3]);
  return [formatCount(people), formatCount(rows), cpu.toFixed(1), `${formatCount(Math.round(mib))} MiB`];
}

const sizes = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [10_000, 50_000];
console.log(formatTable(['People', 'Rows', 'CPU seconds', 'Peak memory'], sizes.map(timed)));
