import { type Command, InvalidArgumentError, Option } from 'commander';
import { parseSpan } from '../platform/time.js';
import type { SplitRule } from '../tasks/splits.js';
import { dataDirOption } from './options.js';

export interface SplitFlags {
  readonly holdOutFrom?: string;
  readonly holdOutSite?: string[];
  readonly maxSetAside?: number;
}

function parseDay(text: string): string {
  const span = /^\d{4}-\d\d-\d\d$/.test(text.trim()) ? parseSpan(text.trim()) : undefined;
  if (span) return new Date(span.first).toISOString();
  throw new InvalidArgumentError('It must be a date like 2025-01-01.');
}

export function parsePercent(text: string): number {
  const percent = Number(/^\d+(?:\.\d+)?(?=%?$)/.exec(text.trim())?.[0]);
  if (percent <= 100) return percent;
  throw new InvalidArgumentError('It must be a percentage from 0 to 100.');
}

/** The options that `train`, `evaluate` and `calibrate` share. */
export function withSplitOptions(command: Command): Command {
  return command
    .addOption(
      new Option('--hold-out-from <date>', 'split by time: hold out the predictions from this date on')
        .argParser(parseDay)
        .conflicts('holdOutSite'),
    )
    .option(
      '--hold-out-site <id>',
      "split by site: hold out this site's patients; may be repeated",
      (id, earlier: string[] = []) => [...earlier, id.trim().replace(/^Organization\//, '')],
    )
    .option('--max-set-aside <percent>', 'stop if more of the lines or rows are broken; default: 1', parsePercent)
    .addOption(dataDirOption());
}

export function ruleOf({ holdOutFrom, holdOutSite }: SplitFlags): SplitRule | undefined {
  return holdOutFrom ? { by: 'time', from: holdOutFrom } : holdOutSite && { by: 'site', sites: holdOutSite };
}

export function sampleOption(): Option {
  return new Option('--sample <percent>', 'use only this share of the people, the same ones each time').argParser(
    parsePercent,
  );
}
