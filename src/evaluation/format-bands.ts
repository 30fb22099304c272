import { formatCount } from '../platform/counts.js';
import type { Band } from './metrics.js';
import { formatPercent, formatTable } from './table.js';

export function bandTable(title: string, bands: readonly Band[]): string {
  return formatTable(
    [`calibration, ${title}`, 'predictions', 'predicted', 'occurred'],
    bands.map(({ from, to, cases, predicted, observed }) => [
      `${formatPercent(from)} to ${formatPercent(to)}`,
      formatCount(cases),
      formatPercent(predicted),
      formatPercent(observed),
    ]),
  );
}
