import { closeSync, openSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { findWarning, type Warning, type WarningReport, type WarningSettings } from '../findings/early-warning.js';
import { isCalibrated } from '../findings/finding.js';
import { csvCell } from '../platform/csv.js';
import { privateFolder, writeWhole } from '../platform/files.js';
import type { Model } from '../scoring/model.js';
import { INTERVENTION_SEPARATOR } from '../scoring/warning/reviews.js';
import { lastRecordOf, type Timeline } from '../timeline/timeline.js';
import { interventionsOf } from '../views/early-warning-cards.js';
import { describeLimits } from '../views/phrases.js';
import { describeReason } from '../views/rule-phrases.js';

export const WARNINGS_HEADER = 'patient_id,code,probability,top_percent,rules,reasons,interventions,notes\n';

export interface WarningCounts {
  patients: number;
  inCohort: number;
  flagged: number;
  notAssessed: number;
  /** The time of the latest record that anyone has. */
  lastRecord: number;
}

function lineOf(patientId: string, warning: Warning, { limits, model }: WarningReport): string {
  const { code, probability, topPercent, reasons, drivers } = warning;
  const notes = [
    topPercent === undefined && `Listed for ${warning.usesInLastYear} such visits in the last year.`,
    !isCalibrated(limits) && 'Trust only the ranking.',
    ...warning.caveats,
    ...describeLimits(limits, model),
  ];
  const texts = [
    reasons.map(({ id, approved }) => (approved ? id : `${id} (unreviewed)`)),
    reasons.length > 0 ? reasons.map(describeReason) : drivers.map(({ name }) => `Raised by ${name}`),
    interventionsOf(warning, model),
  ].map((items) => items.join(INTERVENTION_SEPARATOR));
  const cells = [...texts, notes.filter(Boolean).join(' ')].map(csvCell);
  return `${[csvCell(patientId), code, probability.toFixed(6), topPercent ?? '', ...cells].join()}\n`;
}

/** Writes the patients who would get a card to a CSV file, riskiest first. Until then their lines wait on disk. */
export async function listWarnings(
  model: Model,
  people: AsyncIterable<readonly Timeline[]>,
  at: number,
  settings: WarningSettings,
  path: string,
): Promise<WarningCounts> {
  const counts = { patients: 0, inCohort: 0, flagged: 0, notAssessed: 0, lastRecord: -Infinity };
  const [probabilities, offsets] = [[] as number[], [0]];
  async function* unsorted(): AsyncGenerator<string> {
    for await (const batch of people) {
      for (const timeline of batch) {
        const report = await findWarning(model, timeline, at, settings);
        counts.patients++;
        counts.inCohort += Number(!model.warning!.cohortFault(timeline, at));
        counts.notAssessed += Number(report.notAssessed);
        counts.lastRecord = Math.max(counts.lastRecord, lastRecordOf(timeline));
        for (const warning of report.findings) {
          const line = lineOf(timeline.patientId, warning, report);
          counts.flagged = probabilities.push(warning.probability);
          offsets.push(offsets.at(-1)! + Buffer.byteLength(line));
          yield line;
        }
      }
    }
  }
  function* sorted(file: number): Generator<string | Buffer> {
    yield WARNINGS_HEADER;
    for (const i of [...probabilities.keys()].sort((a, b) => probabilities[b]! - probabilities[a]!)) {
      const line = Buffer.alloc(offsets[i + 1]! - offsets[i]!);
      readSync(file, line, 0, line.length, offsets[i]!);
      yield line;
    }
  }

  const folder = privateFolder();
  try {
    await writeWhole(join(folder.path, 'lines'), unsorted());
    const file = openSync(join(folder.path, 'lines'), 'r');
    await writeWhole(path, sorted(file)).finally(() => closeSync(file));
    return counts;
  } finally {
    folder.remove();
  }
}
