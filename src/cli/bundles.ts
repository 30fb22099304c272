import { existsSync } from 'node:fs';
import { isOnset, type OnsetBundle } from '../bundle/onset.js';
import { type AnyBundle, readBundle } from '../bundle/read.js';
import { isWarning, type WarningBundle } from '../bundle/warning.js';
import type { Config } from '../platform/config.js';
import { ForechartError } from '../platform/errors.js';
import { modelFolders } from '../services/models.js';

export interface BundleOptions {
  readonly task?: string;
  readonly model?: string;
  /** A server's data folder, for the models that are installed there. */
  readonly dataDir?: string;
}

/** A mistyped folder would otherwise give the starters without a word. */
export function assertDataDir(dataDir: string | undefined): void {
  if (dataDir !== undefined && !existsSync(dataDir))
    throw new ForechartError('invalid-input', `There is no folder ${dataDir}`);
}

/** The bundle that `--model` names, or else the one that a server would use for `--task`. */
export function chooseBundle(
  { task, model, dataDir }: BundleOptions,
  config: Config,
): AnyBundle & { version: string; dir: string } {
  const folders = modelFolders(config, dataDir);
  const dir = model ?? folders.get(task ?? '');
  if (dir === undefined) {
    throw new ForechartError(
      'invalid-input',
      `Give --model DIR, or --task with one of: ${[...folders.keys()].join(', ')}. A site's own task needs --config or --data-dir`,
    );
  }
  const bundle = readBundle(dir);
  if (task === undefined || task === bundle.description.task) return { ...bundle, dir };
  throw new ForechartError('invalid-input', `${dir} is a model for ${bundle.description.task}, not ${task}`);
}

export function chooseOnsetBundle(options: BundleOptions, config: Config): OnsetBundle {
  const bundle = chooseBundle(options, config);
  if (isOnset(bundle)) return bundle;
  throw new ForechartError('invalid-input', `This command is for onset models, and ${bundle.description.task} is none`);
}

export function chooseWarningBundle(options: BundleOptions, config: Config): WarningBundle {
  const bundle = chooseBundle(options, config);
  if (isWarning(bundle)) return bundle;
  throw new ForechartError(
    'invalid-input',
    `${bundle.dir} is a model for ${bundle.description.task}, not for an early warning`,
  );
}
