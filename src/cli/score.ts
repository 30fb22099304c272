import { Command, Option } from 'commander';
import { deviceOption, parseCount, withModelOptions } from './options.js';
import type { ScoreOptions } from './score-run.js';
import { parsePercent } from './split-flags.js';

export function queueOption(): Option {
  return new Option(
    '--queue <url>',
    'the Redis or Valkey server that hands shards to workers; FORECHART_QUEUE_PASSWORD may hold its password',
  );
}

export function threadsOption(): Option {
  return new Option('--threads <count>', 'how many cores to use; default: all').argParser(parseCount);
}

export function scoreCommand(): Command {
  return withModelOptions(new Command('score'))
    .description('score everyone in a cohort, audit their past discharges, or list whom to enrol')
    .argument(
      '<input>',
      'FHIR (a Bundle, an NDJSON file, or a folder of these, gzipped or not), or an OMOP or MEDS folder',
    )
    .requiredOption('--at <date>', 'use only what was known by this date (the end of that day, UTC) or instant')
    .option('--out <file>', 'the .csv, .parquet or .ndjson (RiskAssessments) file to write')
    .option(
      '--top <count>',
      'how many patients to rank and explain for each outcome; default: 100, or 5 for over 20 outcomes',
      (text) => (text === '0' ? 0 : parseCount(text)),
    )
    .option('--max-set-aside <percent>', 'stop if more of the lines or rows are broken; default: 1', parsePercent)
    .option('--work-dir <dir>', 'spill here, and keep an interrupted run so that the same command resumes it')
    .addOption(queueOption())
    .addOption(threadsOption())
    .option('--split <split>', 'only these people of a MEDS folder')
    .option(
      '--findings <file>',
      'write to this .csv file the findings of every discharge (code-audit), or the flagged patients with their reasons (early warning)',
    )
    .option('--worklist', "code-audit: bring the worklist up to date with them, in --data-dir or the config's database")
    .option('--since <date>', 'code-audit: only the encounters that ended on or after this date')
    .option('--outpatient', 'code-audit: office and emergency visits too')
    .option('--data-dir <dir>', "a server's data folder, for the models that are installed there and for --worklist")
    .option('--client <issuer>', "code-audit: which of the config's clients the data is from, if there are several")
    .option('--tenant <tenant>', "code-audit: which of that client's tenants")
    .addOption(deviceOption())
    .action(async (input: string, options: ScoreOptions) => (await import('./score-run.js')).runScore(input, options));
}
