// A patient's scores as the text of an output file.

import { csvCell } from '../platform/csv.js';
import type { Model, Scores } from '../scoring/model.js';
import type { Occasion } from '../tasks/task.js';
import type { Timeline } from '../timeline/timeline.js';
import { type Ranked, riskAssessment } from '../views/risk-assessment.js';

export const OUTPUT_KINDS = ['csv', 'parquet', 'ndjson'] as const;
export type OutputKind = (typeof OUTPUT_KINDS)[number];

export const CSV_HEADER = 'patient_id,code,probability,rank,reasons,notes\n';

export interface Scored {
  readonly timeline: Timeline;
  readonly occasion: Occasion;
  readonly scores: Scores;
  /** What a reader must know of this patient's numbers, in a few words each. */
  readonly notes: readonly string[];
}

/** A line that goes before all unranked ones, in the order of its key. */
export type RankedLine = readonly [key: readonly [number, number], text: string];

export interface RowWriter {
  /** All of a patient's text, or with `ranks` all that `ranked` leaves. */
  rest(scored: Scored, ranks?: ReadonlyMap<number, Ranked>): string | Promise<string>;
  ranked(scored: Scored, ranks: ReadonlyMap<number, Ranked>): RankedLine[] | Promise<RankedLine[]>;
}

const DIGITS = Array.from({ length: 1000 }, (_, value) => String(value).padStart(3, '0'));

/** `toFixed(6)`, which is most of the cost of a row. */
export function sixDecimals(probability: number): string {
  const millionths = Math.round(probability * 1e6);
  if (!(millionths < 1e6) || Math.abs(probability * 1e6 - millionths) > 0.499_999) return probability.toFixed(6);
  return `0.${DIGITS[Math.floor(millionths / 1000)]}${DIGITS[millionths % 1000]}`;
}

function tableWriter(cell: (text: string) => string): RowWriter {
  const listCell = (items: readonly string[]): string => (items.length > 0 ? cell(items.join('; ')) : '');
  return {
    rest({ timeline, scores: { codes, probabilities }, notes }, ranks) {
      const [head, tail] = [`${cell(timeline.patientId)},`, `,,,${listCell(notes)}\n`];
      let text = '';
      for (let label = 0; label < codes.length; label++) {
        const probability = probabilities[label]!;
        if (Number.isNaN(probability) || ranks?.has(label)) continue;
        text += `${head}${codes[label]},${sixDecimals(probability)}${tail}`;
      }
      return text;
    },
    ranked: ({ timeline, scores: { codes, probabilities }, notes }, ranks) =>
      [...ranks].map(([label, { rank, reasons }]) => {
        const cells = [cell(timeline.patientId), codes[label], sixDecimals(probabilities[label]!), rank];
        return [[label, rank], `${[...cells, listCell(reasons), listCell(notes)].join()}\n`];
      }),
  };
}

/** A resource a patient, so a ranked patient's goes where their best rank puts it. */
function resourceWriter(model: Model): RowWriter {
  const lineOf = async ({ scores, timeline, occasion }: Scored, ranks?: ReadonlyMap<number, Ranked>): Promise<string> =>
    `${JSON.stringify(await riskAssessment(model, scores, timeline, occasion, ranks))}\n`;
  return {
    rest: (scored, ranks) => (ranks ? '' : lineOf(scored)),
    async ranked(scored, ranks) {
      const keys = [...ranks].map(([label, { rank }]) => [rank, label] as const);
      return [[keys.sort(compareKeys)[0]!, await lineOf(scored, ranks)]];
    },
  };
}

export const compareKeys = (a: RankedLine[0], b: RankedLine[0]): number => a[0] - b[0] || a[1] - b[1];

/** Parquet is made from CSV, which no spreadsheet opens and which therefore keeps every text as it is. */
export function rowWriter(kind: OutputKind, model: Model): RowWriter {
  if (kind === 'ndjson') return resourceWriter(model);
  return tableWriter(kind === 'csv' ? csvCell : (text) => `"${text.replaceAll('"', '""')}"`);
}
