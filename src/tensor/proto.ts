// ONNX's message types. An `import` of this large CommonJS file would first scan all of it for its exports.

import { createRequire } from 'node:module';
import type Proto from 'onnx-proto';

export const { AttributeProto, ModelProto, TensorProto } = (
  createRequire(import.meta.url)('onnx-proto') as typeof Proto
).onnx;
