// What `train --add-label` and `calibrate` share: the bundle that they write is the old one, with the change on record.

import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { FILES } from '../bundle/format.js';
import { writeBundle } from '../bundle/write.js';
import { formatCount, formatTable } from '../evaluation/table.js';
import { type Amendment, MIN_CASES } from '../training/next-visit/amend.js';

/** `change` is a sentence for the model card, which keeps all that it said, a site's own additions too. */
export function writeAmended(
  source: { dir: string; version: string },
  out: string,
  { bundle, levels }: Amendment,
  change: string,
): void {
  const table = formatTable(
    ['label', 'cases', 'visits', 'occurred', 'expected before', 'expected after'],
    levels.map(({ code, stratum, rows, observed, expectedBefore, expectedAfter }) => [
      code,
      stratum,
      ...[rows, observed].map(formatCount),
      expectedBefore.toFixed(1),
      expectedAfter?.toFixed(1) ?? `as before: it takes ${MIN_CASES} visits with it and ${MIN_CASES} without`,
    ]),
  );
  const cardPath = join(source.dir, FILES.card);
  const oldCard = existsSync(cardPath) ? readFileSync(cardPath, 'utf8') : '';
  const card = `${oldCard.trimEnd()}\n\n## Change to model ${source.version}\n\n${change} The figures above are from before it.\n\n${table}\n`;
  const metrics = JSON.parse(readFileSync(join(source.dir, FILES.metrics), 'utf8')) as { changes?: object[] };
  const changes = [...(metrics.changes ?? []), { from: source.version, change, levels }];
  const version = writeBundle(out, bundle, { metrics: { ...metrics, changes }, card });
  console.log(`${change}\n\n${table}\n\nWrote next-visit model ${version} to ${out}`);
}
