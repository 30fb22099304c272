import { applyMany, type Shape, type Value } from './graph.js';

export interface ScanStep<Name extends string> {
  readonly state: Value;
  /** Values of this step to be stacked along time. Each must be computed by the step, and be listed once. */
  readonly keep: Readonly<Record<Name, Value>>;
}

/**
 * Carries a state along the first axis of `sequences`, whose length may be dynamic, and stacks what each step keeps
 * in the sequences' order. `step` may read values from outside. It has no gradient: a recurrent layer brings its own.
 */
export function scan<In extends string, Out extends string>(
  initial: Value,
  sequences: Readonly<Record<In, Value>>,
  backwards: boolean,
  step: (state: Value, slices: Readonly<Record<In, Value>>) => ScanStep<Out>,
): Record<Out, Value> {
  const argument = ({ type }: Value, shape: Shape): Value => ({
    type,
    shape,
    source: { kind: 'argument' },
    tracked: false,
  });
  const inputs = Object.values<Value>(sequences);
  const before = argument(initial, initial.shape);
  const slices = inputs.map((sequence) => argument(sequence, sequence.shape.slice(1)));
  const { state, keep } = step(before, namedLike(sequences, slices));
  const kept = Object.values<Value>(keep);
  const length = inputs[0]!.shape[0]!;
  const signatures = [state, ...kept.map(({ type, shape }) => ({ type, shape: [length, ...shape] }))];
  const [, ...stacked] = applyMany('Scan', [initial, ...inputs], signatures, {
    body: { arguments: [before, ...slices], results: [state, ...kept] },
    num_scan_inputs: inputs.length,
    scan_input_directions: inputs.map(() => Number(backwards)),
    scan_output_directions: kept.map(() => Number(backwards)),
  });
  return namedLike(keep, stacked);
}

function namedLike<Name extends string>(record: Record<Name, Value>, values: readonly Value[]): Record<Name, Value> {
  return Object.fromEntries(Object.keys(record).map((name, i) => [name, values[i]])) as Record<Name, Value>;
}
