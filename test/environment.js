import vm from 'node:vm';
import { TestEnvironment } from 'jest-environment-node';

// Tests get a copy of `process.env`, so what src/tensor/runtime.ts sets there would not reach the native library.
process.env.ORT_DISABLE_TELEMETRY = '1';

const BINARY_CLASSES = [
  ...[ArrayBuffer, SharedArrayBuffer, Float32Array, Float64Array, BigInt64Array, BigUint64Array],
  ...[Int8Array, Int16Array, Int32Array, Uint8Array, Uint16Array, Uint32Array],
];

/** Jest gives each test file its own typed-array classes, but native addons and worker threads hand back Node's. */
export default class SharedArraysEnvironment extends TestEnvironment {
  constructor(...args) {
    // Jest puts a proxy behind the global object, which makes each `Math` or `JSON` slow. This context has a plain one.
    const { createContext } = vm;
    vm.createContext = () => createContext(vm.constants.DONT_CONTEXTIFY);
    super(...args);
    vm.createContext = createContext;
    for (const binaryClass of BINARY_CLASSES) this.global[binaryClass.name] = binaryClass;
  }
}
