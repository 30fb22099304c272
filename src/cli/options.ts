import { type Command, InvalidArgumentError, Option } from 'commander';
import { STARTER_TASKS } from '../tasks/task.js';
import { DEVICE_CHOICES } from '../tensor/devices.js';

export function portOption(): Option {
  return new Option('--port <number>', 'the port to listen on; 0 takes a free one').default(3000).argParser((text) => {
    if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
    throw new InvalidArgumentError('A port is a number from 0 to 65535.');
  });
}

export function deviceOption(): Option {
  return new Option('--device <device>', 'where networks and linear models run; auto takes a real GPU if there is one')
    .choices(DEVICE_CHOICES)
    .default('auto');
}

/** The options by which `chooseBundle` finds a model. */
export function withModelOptions(command: Command, tasks: readonly string[] = STARTER_TASKS): Command {
  return command
    .option('--task <task>', `use the config's or the starter model for it: ${tasks.join(', ')}`)
    .option('--model <dir>', 'use this bundle')
    .option('--config <file>', "the site's config, for its models and local code systems");
}

export function dataDirOption(): Option {
  return new Option('--data-dir <dir>', "a server's data folder, for the models that are installed there");
}

export function parseCount(text: string): number {
  if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number from 1 up.');
}

export function parseSeed(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number of up to nine digits.');
  return Number(text);
}

/** `e11, I10` → `E11`, `I10` */
export function parseCategories(text: string): string[] {
  const codes = text.split(',').map((code) => code.trim().toUpperCase());
  const wrong = codes.find((code) => !/^[A-Z][0-9A-Z]{2}$/.test(code));
  if (wrong === undefined) return [...new Set(codes)];
  throw new InvalidArgumentError(`"${wrong}" is not an ICD-10-CM category of three characters, such as E11.`);
}
