// A graph is the values that it ends in: each value points at the ONNX operator that makes it.

/** ONNX's numbers for the data types. */
export const TYPE_CODES = { float32: 1, int32: 6, int64: 7, bool: 9 } as const;

export type DataType = keyof typeof TYPE_CODES;

/** Numbers on the host, in row-major order. */
export interface HostTensor {
  readonly data: Float32Array | Int32Array | BigInt64Array;
  readonly shape: readonly number[];
}

/** An axis whose size is known only when the graph runs. Two axes of one name have one size. */
export interface DynamicAxis {
  readonly name: string;
  /** int64 [1] */
  readonly size: () => Value;
}

export type Axis = number | DynamicAxis;
export type Shape = readonly Axis[];

export interface Signature {
  readonly type: DataType;
  readonly shape: Shape;
}

export interface Value extends Signature {
  readonly source: Source;
  /** Whether it depends on a variable, so that a gradient has to pass through it. */
  readonly tracked: boolean;
  readonly gradient?: GradientRule;
}

export type Source =
  | { readonly kind: 'input'; readonly name: string }
  | { readonly kind: 'constant'; readonly tensor: HostTensor }
  /** The elements that are not zero, at ascending row-major positions. */
  | { readonly kind: 'sparse'; readonly values: Float32Array; readonly positions: readonly number[] }
  /** An argument of a `Body`. */
  | { readonly kind: 'argument' }
  | { readonly kind: 'result'; readonly operator: Operator };

export interface Operator {
  /** Its ONNX name, after its domain if that is not the default: `ai.onnx.ml.TreeEnsembleRegressor`. */
  readonly name: string;
  readonly inputs: readonly (Value | undefined)[];
  readonly attributes: Attributes;
  readonly results: readonly Source[];
}

/** The graph that an operator such as Scan runs at each step. */
export interface Body {
  readonly arguments: readonly Value[];
  readonly results: readonly Value[];
}

/** Plain numbers are integers. */
export type Attribute =
  number | { float: number } | string | readonly number[] | Float32Array | { strings: readonly string[] } | Body;
export type Attributes = Readonly<Record<string, Attribute>>;

/** Where a gradient will be computed, for the rules whose fastest form is not safe everywhere. */
export interface Target {
  /** On the CPU, with one thread. */
  readonly serial: boolean;
}

export interface GradientRule {
  readonly inputs: readonly Value[];
  /** From the gradient of the result to that of each input. Those that nothing uses never reach the model. */
  readonly backward: (upstream: Value, target: Target) => readonly Value[];
}

/** A value that is fed at each run. A string names a dynamic axis. */
export function input(name: string, type: DataType, sizes: readonly (Axis | string)[]): Value {
  const shape = sizes.map((axis, i): Axis => {
    if (typeof axis !== 'string') return axis;
    return { name: axis, size: () => apply('Shape', [value], { type: 'int64', shape: [1] }, { start: i, end: i + 1 }) };
  });
  const value: Value = { type, shape, source: { kind: 'input', name }, tracked: false };
  return value;
}

/** The same numbers, as something that `gradients` can differentiate by. */
export function variable({ type, shape, source }: Value): Value {
  return { type, shape, source, tracked: true, gradient: { inputs: [], backward: () => [] } };
}

export function typeOf({ data }: HostTensor): DataType {
  if (data instanceof Float32Array) return 'float32';
  return data instanceof Int32Array ? 'int32' : 'int64';
}

export function constant(tensor: HostTensor): Value {
  return { type: typeOf(tensor), shape: tensor.shape, source: { kind: 'constant', tensor }, tracked: false };
}

export function floats(values: ArrayLike<number>, shape: readonly number[] = [values.length]): Value {
  return constant({ data: Float32Array.from(values), shape });
}

export function indices(values: ArrayLike<number>, shape: readonly number[] = [values.length]): Value {
  return constant({ data: Int32Array.from(values), shape });
}

export function sparseConstant(values: Float32Array, positions: readonly number[], shape: readonly number[]): Value {
  return { type: 'float32', shape, source: { kind: 'sparse', values, positions }, tracked: false };
}

export function scalar(value: number): Value {
  return constant({ data: Float32Array.of(value), shape: [] });
}

/** The int64 vector in which ONNX takes axes, sizes and offsets. */
export function integers(...values: number[]): Value {
  return constant({ data: BigInt64Array.from(values, BigInt), shape: [values.length] });
}

/** Any ONNX operator with several results. They have no gradient until `withGradient` gives them one. */
export function applyMany(
  name: string,
  inputs: readonly (Value | undefined)[],
  signatures: readonly Signature[],
  attributes: Attributes = {},
): Value[] {
  const results: Source[] = [];
  const operator: Operator = { name, inputs, attributes, results };
  const tracked = operandsOf(operator).some((operand) => operand.tracked);
  return signatures.map(({ type, shape }) => {
    const source: Source = { kind: 'result', operator };
    results.push(source);
    return { type, shape, source, tracked: tracked && type === 'float32' };
  });
}

export function apply(
  name: string,
  inputs: readonly (Value | undefined)[],
  signature: Signature,
  attributes?: Attributes,
): Value {
  return applyMany(name, inputs, [signature], attributes)[0]!;
}

export function withGradient(result: Value, inputs: readonly Value[], backward: GradientRule['backward']): Value {
  return { ...result, gradient: { inputs, backward } };
}

export function isBody(attribute: Attribute): attribute is Body {
  return typeof attribute === 'object' && 'arguments' in attribute;
}

/** Everything that an operator reads: its inputs, and the results of its bodies. */
export function operandsOf({ inputs, attributes }: Operator): Value[] {
  const bodies = Object.values(attributes).filter(isBody);
  return [...inputs.filter((value) => value !== undefined), ...bodies.flatMap((body) => body.results)];
}

/** Everything that `roots` need, each after its own needs. Deep graphs would overflow a recursive walk. */
export function inDependencyOrder<T>(roots: readonly T[], needsOf: (item: T) => readonly T[]): T[] {
  const ordered = new Set<T>();
  const opened = new Set<T>();
  const pending = roots.toReversed();
  while (pending.length > 0) {
    const item = pending.at(-1)!;
    if (opened.has(item)) {
      ordered.add(pending.pop()!);
    } else {
      opened.add(item);
      pending.push(...needsOf(item).toReversed());
    }
  }
  return [...ordered];
}
