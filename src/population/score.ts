import { csvCell } from '../platform/csv.js';
import { writeWhole } from '../platform/files.js';
import { scoreEach } from '../scoring/batch.js';
import type { Model } from '../scoring/model.js';
import { latestVisit, type Timeline } from '../timeline/timeline.js';

export interface Totals {
  rows: number;
  /** The patients whose charts are unlike those that the model was trained on. */
  outOfRange: number;
}

/** Writes a row for each patient and outcome. */
export async function scoreToCsv(
  model: Omit<Model, 'version'>,
  timelines: readonly Timeline[],
  at: number,
  path: string,
): Promise<Totals> {
  const totals = { rows: 0, outOfRange: 0 };
  const examples = timelines.map((timeline) => ({
    timeline,
    at,
    visit: model.task === 'code-audit' ? latestVisit(timeline, at) : undefined,
  }));

  async function* lines(): AsyncGenerator<string> {
    yield 'patient_id,code,probability\n';
    for await (const some of scoreEach(examples, (example) => model.score(example.timeline, example))) {
      let text = '';
      for (const [{ timeline }, { codes, probabilities, outOfRange }] of some) {
        const id = csvCell(timeline.patientId);
        if (outOfRange.length > 0) totals.outOfRange++;
        codes.forEach((code, label) => {
          if (Number.isNaN(probabilities[label])) return;
          text += `${id},${code},${probabilities[label]!.toFixed(6)}\n`;
          totals.rows++;
        });
      }
      yield text;
    }
  }

  await writeWhole(path, lines());
  return totals;
}
