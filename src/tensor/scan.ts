import { applyMany, integers, scalar, type Shape, type Value } from './graph.js';
import { cast, reshape } from './layout.js';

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

export interface LoopStep<Name extends string> {
  /** Each must be computed by the step, and keep its shape. */
  readonly state: Readonly<Record<Name, Value>>;
  /** bool []: whether to take another step. */
  readonly proceed: Value;
}

/** The state after `maxSteps` steps, or after the first that does not proceed. `number` is int32 [], from 0. It has no gradient. */
export function loop<Name extends string>(
  initial: Readonly<Record<Name, Value>>,
  maxSteps: number,
  step: (state: Readonly<Record<Name, Value>>, number: Value) => LoopStep<Name>,
): Record<Name, Value> {
  const [limit, begin] = [reshape(integers(maxSteps), []), cast(scalar(1), 'bool')];
  const inputs = [limit, begin, ...Object.values<Value>(initial)];
  const args = inputs.map((value) => argument(value, value.shape));
  const { state, proceed } = step(namedLike(initial, args.slice(2)), cast(args[0]!, 'int32'));
  const results = Object.keys(initial).map((name) => state[name as Name]);
  const body = { arguments: args, results: [proceed, ...results] };
  return namedLike(initial, applyMany('Loop', inputs, inputs.slice(2), { body }));
}

function argument({ type }: Value, shape: Shape): Value {
  return { type, shape, source: { kind: 'argument' }, tracked: false };
}

function namedLike<Name extends string>(record: Record<Name, Value>, values: readonly Value[]): Record<Name, Value> {
  return Object.fromEntries(Object.keys(record).map((name, i) => [name, values[i]])) as Record<Name, Value>;
}
