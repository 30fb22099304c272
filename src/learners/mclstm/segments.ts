// What a memory cell has learned shows in the rows that drive it furthest, and in the steps of theirs that do so.

import type { Placement } from '../../tensor/steps.js';
import { type Cell, cellsOf, type Inputs, type Mclstm, runMclstm } from './model.js';
import { COLUMNS } from './network.js';

/** A cell is idle if its term in the log-odds has a smaller standard deviation. */
const MIN_INFLUENCE = 0.02;
/** A row's effective steps are the fewest that have this share of all its steps' effects. */
const EFFECT_SHARE = 0.8;
/** A trend acts through its two ends, so effective steps are joined across a gap of up to this share of the series. */
const MAX_GAP_SHARE = 1 / 3;
const MIN_STEPS = 3;

/** The steps of a row from `start` up to `end`. */
export interface Segment {
  readonly row: number;
  readonly start: number;
  readonly end: number;
}

export interface Extreme extends Cell {
  /** Its place in `cellsOf`. */
  readonly cell: number;
  readonly side: 'top' | 'bottom';
  readonly segments: Segment[];
}

/** `effects` are by step, and not negative. */
export function effectiveSpans(effects: readonly number[]): Omit<Segment, 'row'>[] {
  let wanted = EFFECT_SHARE * effects.reduce((sum, effect) => sum + effect, 0);
  const steps: number[] = [];
  for (const step of [...effects.keys()].sort((a, b) => effects[b]! - effects[a]!)) {
    if (wanted <= 0) break;
    steps.push(step);
    wanted -= effects[step]!;
  }
  const spans: { start: number; end: number }[] = [];
  for (const step of steps.sort((a, b) => a - b)) {
    const last = spans.at(-1);
    if (last && step - last.end <= Math.max(MIN_STEPS, MAX_GAP_SHARE * effects.length)) last.end = step + 1;
    else spans.push({ start: step, end: step + 1 });
  }
  return spans.map(({ start, end }) => ({ start: Math.max(0, Math.min(start, end - MIN_STEPS)), end }));
}

function deviationOf(values: readonly number[]): number {
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  return Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length);
}

/**
 * For each cell that is not idle, the `count` rows with its highest last activations and the `count` with its lowest,
 * and their effective segments. A step's effect is how far that activation moves when the step's inputs are zeroed.
 * `owners` says whose each row is: one owner's rows overlap, so only the furthest is taken.
 */
export async function findExtremes(
  model: Mclstm,
  rows: readonly Inputs[],
  { count, owners }: { count: number; owners: readonly unknown[] },
  placement: Placement,
): Promise<Extreme[]> {
  const cells = cellsOf(model);
  const outputs = await runMclstm(model, rows, placement);
  const column = (all: Float32Array, cell: number): number[] => rows.map((_, row) => all[row * cells.length + cell]!);
  const outputWeights = model.weights['output.weights']!.data as Float32Array;

  const extremes: Extreme[] = [];
  for (const [cell, own] of cells.entries()) {
    if (Math.abs(outputWeights[cell]!) * deviationOf(column(outputs.states, cell)) < MIN_INFLUENCE) continue;
    const { steps, attributes } = model.streams[own.stream]!;
    const width = COLUMNS * attributes;
    const withoutStep = ({ series, statics }: Inputs, step: number): Inputs => ({
      series: series.with(own.stream, series[own.stream]!.slice().fill(0, step * width, (step + 1) * width)),
      statics,
    });
    const activations = column(outputs.cells, cell);
    const rising = [...rows.keys()].sort((a, b) => activations[a]! - activations[b]!);
    for (const side of ['top', 'bottom'] as const) {
      const seen = new Set<unknown>();
      const chosen = (side === 'top' ? rising.toReversed() : rising)
        .filter((row) => !seen.has(owners[row]) && seen.add(owners[row]))
        .slice(0, count);
      const variants = chosen.flatMap((row) =>
        Array.from({ length: steps }, (_, step) => withoutStep(rows[row]!, step)),
      );
      const { cells: moved } = await runMclstm(model, variants, placement);
      const segments = chosen.flatMap((row, index) => {
        const effects = Array.from({ length: steps }, (_, step) =>
          Math.abs(activations[row]! - moved[(index * steps + step) * cells.length + cell]!),
        );
        return effectiveSpans(effects).map((span) => ({ row, ...span }));
      });
      extremes.push({ ...own, cell, side, segments });
    }
  }
  return extremes;
}
