import { existsSync } from 'node:fs';
import { Command } from 'commander';
import { ForechartError } from '../platform/errors.js';
import type { BundleOptions } from './bundles.js';
import { withModelOptions } from './options.js';

interface Options extends BundleOptions {
  readonly out?: string;
  readonly dataDir?: string;
  readonly config?: string;
}

export function rulesCommand(): Command {
  return withModelOptions(new Command('rules'), ['airway-hospital-use'])
    .description("list an early-warning model's rules, with their review and the feedback on their cards")
    .option(
      '--out <file>',
      'write them to this .csv file for clinicians to review; the decisions already in it are kept',
    )
    .option('--data-dir <dir>', "the server's data folder, for the feedback; or else the config's database")
    .action(runRules);
}

async function runRules({ task, model, out, dataDir, ...options }: Options): Promise<void> {
  const { readConfig } = await import('../platform/config.js');
  const { checkCsvPath, writeWhole } = await import('../platform/files.js');
  const { readReviews } = await import('../scoring/warning/reviews.js');
  const { Store } = await import('../store/store.js');
  const { assertUnedited, ruleSheet, sheetText } = await import('../views/rule-sheet.js');
  const { chooseWarningBundle } = await import('./bundles.js');

  checkCsvPath(out, '--out');
  const config = readConfig(options.config);
  const { description } = chooseWarningBundle(
    { task: task ?? (model ? undefined : 'airway-hospital-use'), model, dataDir },
    config,
  );
  const inUse = config.rules[description.task];
  const source = [out, inUse].find((path) => path !== undefined && existsSync(path));
  const earlier = source ? await readReviews(source) : new Map();
  assertUnedited(description, earlier, source ?? '');

  if (dataDir !== undefined && !existsSync(dataDir))
    throw new ForechartError('invalid-input', `There is no folder ${dataDir}`);
  const store =
    (dataDir ?? config.databaseUrl) ? await Store.open({ dataDir, databaseUrl: config.databaseUrl }) : undefined;
  let rows;
  try {
    rows = ruleSheet(description, earlier, await store?.tallyRules(description.task));
  } finally {
    await store?.close();
  }

  const current = rows.filter((row) => row.in_model === 'yes');
  if (out !== undefined) await writeWhole(out, [sheetText(rows)]);
  for (const row of out === undefined ? current : []) {
    const feedback = row.shown ? `; shown ${row.shown}, accepted ${row.accepted}, overridden ${row.overridden}` : '';
    const figures = `confidence ${row.confidence}, on tuning ${row.tuning_confidence}, commonality ${row.commonality}`;
    console.log(
      `${row.id} (${row.decision}; ${figures}${feedback})\n  ${row.rule}\n${row.interventions && `  → ${row.interventions}\n`}`,
    );
  }
  const count = (decision: string): string =>
    `${current.filter((row) => row.decision === decision).length} ${decision}`;
  const base = `The base rate is ${(100 * description.labels[0].prevalence).toFixed(1)}%.`;
  console.log(
    `${description.task} has ${current.length} rules: ${['approved', 'dropped', 'unreviewed'].map(count).join(', ')}. ${base}`,
  );
  if (rows.length > current.length)
    console.log(`${rows.length - current.length} more in ${source} are of another model, and are kept there.`);
  if (out !== undefined) {
    console.log(
      `Wrote ${out}. Cards follow it once the config has "rules": { "${description.task}": FILE }. A running server reads it again whenever it is saved.`,
    );
  }
}
