import { Command } from 'commander';
import { deviceOption, withModelOptions } from './options.js';
import type { ScoreOptions } from './score-run.js';

export function scoreCommand(): Command {
  return withModelOptions(new Command('score'))
    .description('score everyone in a cohort, audit their past discharges, or list whom to enrol')
    .argument('<input>', 'a MEDS folder; or a FHIR Bundle, an NDJSON file, or a folder of these (gzipped or not)')
    .requiredOption('--at <date>', 'use only what was known by this date (the end of that day, UTC) or instant')
    .option('--out <file>', 'the .csv file to write: patient_id,code,probability')
    .option('--split <split>', 'only these people of a MEDS folder')
    .option(
      '--findings <file>',
      'write to this .csv file the findings of every discharge (code-audit), or the flagged patients with their reasons (early warning)',
    )
    .option('--worklist', "code-audit: bring the worklist up to date with them, in --data-dir or the config's database")
    .option('--since <date>', 'code-audit: only the encounters that ended on or after this date')
    .option('--outpatient', 'code-audit: office and emergency visits too')
    .option('--data-dir <dir>', "code-audit: the server's data folder")
    .option('--client <issuer>', "code-audit: which of the config's clients the data is from, if there are several")
    .option('--tenant <tenant>', "code-audit: which of that client's tenants")
    .addOption(deviceOption())
    .action(async (input: string, options: ScoreOptions) => (await import('./score-run.js')).runScore(input, options));
}
