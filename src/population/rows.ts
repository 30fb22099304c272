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
  rest(scored: Scored, ranks?: ReadonlyMap<number, Ranked>): Buffer | Promise<Buffer>;
  ranked(scored: Scored, ranks: ReadonlyMap<number, Ranked>): RankedLine[] | Promise<RankedLine[]>;
}

const [COMMA, POINT, ZERO] = [44, 46, 48];
/** Of `,0.123456`. */
const NUMBER_BYTES = 9;

/** Writes a comma and what `toFixed(6)` gives. Where a patient has hundreds of rows, strings would take much of the run. */
export function writeProbability(bytes: Buffer, at: number, probability: number): void {
  let millionths = Math.round(probability * 1e6) | 0;
  if (Math.abs(probability * 1e6 - millionths) > 0.499_999) return void bytes.write(`,${probability.toFixed(6)}`, at);
  for (let digit = 8; digit > 2; digit--, millionths = (millionths / 10) | 0)
    bytes[at + digit] = ZERO + (millionths % 10);
  bytes[at] = COMMA;
  bytes[at + 1] = ZERO + millionths;
  bytes[at + 2] = POINT;
}

function tableWriter(cell: (text: string) => string): RowWriter {
  const listCell = (items: readonly string[]): string => (items.length > 0 ? cell(items.join('; ')) : '');
  return {
    rest({ timeline, scores: { codes, probabilities }, notes }, ranks) {
      const [head, tail] = [Buffer.from(`${cell(timeline.patientId)},`), Buffer.from(`,,,${listCell(notes)}\n`)];
      const size = codes.reduce((sum, { length }) => sum + head.length + length + NUMBER_BYTES + tail.length, 0);
      const bytes = Buffer.allocUnsafe(size);
      let at = 0;
      for (let label = 0; label < codes.length; label++) {
        const code = codes[label]!;
        if (Number.isNaN(probabilities[label]) || ranks?.has(label)) continue;
        bytes.set(head, at);
        at += head.length;
        // A code is ASCII.
        for (let i = 0; i < code.length; i++) bytes[at++] = code.charCodeAt(i);
        writeProbability(bytes, at, probabilities[label]!);
        bytes.set(tail, at + NUMBER_BYTES);
        at += NUMBER_BYTES + tail.length;
      }
      return bytes.subarray(0, at);
    },
    ranked: ({ timeline, scores: { codes, probabilities }, notes }, ranks) =>
      [...ranks].map(([label, { rank, reasons }]) => {
        const cells = [cell(timeline.patientId), codes[label], probabilities[label]!.toFixed(6), rank];
        return [[label, rank], `${[...cells, listCell(reasons), listCell(notes)].join()}\n`];
      }),
  };
}

/** A resource a patient, so a ranked patient's goes where their best rank puts it. */
function resourceWriter(model: Model): RowWriter {
  const lineOf = async ({ scores, timeline, occasion }: Scored, ranks?: ReadonlyMap<number, Ranked>): Promise<string> =>
    `${JSON.stringify(await riskAssessment(model, scores, timeline, occasion, ranks))}\n`;
  return {
    rest: async (scored, ranks) => Buffer.from(ranks ? '' : await lineOf(scored)),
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
