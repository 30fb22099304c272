// Writes a graph as an ONNX model. Only what the outputs need is written.

import type { onnx as Onnx } from 'onnx-proto';
import {
  type Attribute,
  type Body,
  type HostTensor,
  inDependencyOrder,
  isBody,
  operandsOf,
  type Operator,
  type Source,
  TYPE_CODES,
  type Value,
} from './graph.js';
import { AttributeProto, ModelProto } from './proto.js';
import { fixedSize, labelOf } from './shapes.js';

const { INT, INTS, FLOAT, FLOATS, STRING, STRINGS, GRAPH } = AttributeProto.AttributeType;
const OPSETS: Readonly<Record<string, number>> = { '': 18, 'ai.onnx.ml': 1 };

type NameOf = (source: Source) => string;

/** The `docString` that tells a parameter from the other constants. */
const PARAMETER = 'parameter';

/** `parameters` are constants that are written under these names, whether or not the outputs need them. */
export function serialize(
  name: string,
  outputs: Readonly<Record<string, Value>>,
  parameters: Readonly<Record<string, Value>> = {},
): Uint8Array {
  const results = Object.values(outputs);
  const names = new Map<Source, string>(Object.entries(parameters).map(([key, { source }]) => [source, key]));
  for (const [output, { source }] of Object.entries(outputs)) {
    if (source.kind !== 'result' || names.has(source))
      throw new TypeError(`${output} must be computed, and only once.`);
    names.set(source, output);
  }
  const nameOf: NameOf = (source) => {
    if (!names.has(source)) names.set(source, source.kind === 'input' ? source.name : `v${names.size}`);
    return names.get(source)!;
  };

  const operators = operatorsBehind(results);
  const operands = new Map(operators.flatMap(operandsOf).map((value) => [nameOf(value.source), value]));
  const leaves = [...operands].filter(([key]) => !Object.hasOwn(parameters, key)).map(([, value]) => value);
  const named = Object.values(parameters).flatMap((value) => encodeDense(value, nameOf));
  const inBodies = new Set(operators.flatMap(bodiesOf).flatMap(operatorsWithin));
  const domains = new Set(['', ...operators.map((operator) => splitName(operator).domain)]);
  return ModelProto.encode({
    irVersion: 8,
    producerName: 'forechart',
    opsetImport: [...domains].map((domain) => ({ domain, version: OPSETS[domain]! })),
    graph: {
      name,
      input: leaves.filter(({ source }) => source.kind === 'input').map((value) => describe(value, nameOf)),
      output: results.map((value) => describe(value, nameOf)),
      node: operators.filter((operator) => !inBodies.has(operator)).map((operator) => encodeOperator(operator, nameOf)),
      initializer: [
        ...named.map((tensor) => ({ ...tensor, docString: PARAMETER })),
        ...leaves.flatMap((value) => encodeDense(value, nameOf)),
      ],
      sparseInitializer: leaves.flatMap((value) => encodeSparse(value, nameOf)),
    },
  }).finish();
}

/** The `parameters` that `serialize` wrote. */
export function readParameters(onnx: Uint8Array): Record<string, HostTensor> {
  const tensors = ModelProto.decode(onnx).graph?.initializer?.filter(({ docString }) => docString === PARAMETER) ?? [];
  return Object.fromEntries(
    tensors.map(({ name, dims, rawData }) => [
      name!,
      // The copy aligns the bytes.
      { data: new Float32Array(new Uint8Array(rawData!).buffer), shape: dims!.map(Number) },
    ]),
  );
}

function operatorsBehind(results: readonly Value[]): Operator[] {
  const makers = (values: readonly Value[]): Operator[] =>
    values.flatMap(({ source }) => (source.kind === 'result' ? [source.operator] : []));
  return inDependencyOrder(makers(results), (operator) => makers(operandsOf(operator)));
}

function bodiesOf({ attributes }: Operator): Body[] {
  return Object.values(attributes).filter(isBody);
}

/** Those that depend on the body's arguments. The rest are the same at every step, so they run once, outside. */
function operatorsWithin(body: Body): Operator[] {
  const varying = new Set(body.arguments.map(({ source }) => source));
  return operatorsBehind(body.results).filter((operator) => {
    const varies = operandsOf(operator).some(({ source }) => varying.has(source));
    if (varies) operator.results.forEach((source) => varying.add(source));
    return varies;
  });
}

function splitName({ name }: Operator): { domain: string; opType: string } {
  const parts = name.split('.');
  return { domain: parts.slice(0, -1).join('.'), opType: parts.at(-1)! };
}

function encodeOperator(operator: Operator, nameOf: NameOf): Onnx.INodeProto {
  return {
    ...splitName(operator),
    input: operator.inputs.map((value) => (value ? nameOf(value.source) : '')),
    output: operator.results.map(nameOf),
    attribute: Object.entries(operator.attributes).map(([name, value]) => ({
      name,
      ...encodeAttribute(value, nameOf),
    })),
  };
}

function encodeAttribute(value: Attribute, nameOf: NameOf): Onnx.IAttributeProto {
  if (typeof value === 'number') return { type: INT, i: value };
  if (typeof value === 'string') return { type: STRING, s: Buffer.from(value) };
  if (value instanceof Float32Array) return { type: FLOATS, floats: [...value] };
  if ('float' in value) return { type: FLOAT, f: value.float };
  if ('strings' in value) return { type: STRINGS, strings: value.strings.map((text) => Buffer.from(text)) };
  if (!isBody(value)) return { type: INTS, ints: [...value] };
  const body = {
    name: 'step',
    input: value.arguments.map((argument) => describe(argument, nameOf)),
    output: value.results.map((result) => describe(result, nameOf)),
    node: operatorsWithin(value).map((operator) => encodeOperator(operator, nameOf)),
  };
  return { type: GRAPH, g: body };
}

function describe({ type, shape, source }: Value, nameOf: NameOf): Onnx.IValueInfoProto {
  const dim = shape.map(labelOf).map((axis) => (typeof axis === 'number' ? { dimValue: axis } : { dimParam: axis }));
  return { name: nameOf(source), type: { tensorType: { elemType: TYPE_CODES[type], shape: { dim } } } };
}

function encodeDense({ type, source }: Value, nameOf: NameOf): Onnx.ITensorProto[] {
  if (source.kind !== 'constant') return [];
  const { data, shape } = source.tensor;
  const rawData = new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  return [{ name: nameOf(source), dataType: TYPE_CODES[type], dims: [...shape], rawData }];
}

function encodeSparse({ shape, source }: Value, nameOf: NameOf): Onnx.ISparseTensorProto[] {
  if (source.kind !== 'sparse') return [];
  const dims = [source.values.length];
  const values = { name: nameOf(source), dataType: TYPE_CODES.float32, dims, floatData: [...source.values] };
  const indices = { dataType: TYPE_CODES.int64, dims, int64Data: [...source.positions] };
  return [{ dims: shape.map(fixedSize), values, indices }];
}
