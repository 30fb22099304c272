// The one place that loads ONNX Runtime. Importing this file is cheap: the runtime itself loads on first use.

import { createRequire } from 'node:module';
import { isMainThread } from 'node:worker_threads';
import type * as Onnx from 'onnxruntime-common';

export type { InferenceSession, Tensor } from 'onnxruntime-common';
export type Device = 'cpu' | 'webgpu' | 'cuda';
export type Runtime = typeof Onnx;

export interface SessionSettings {
  readonly device: Device;
  /** Threads for one operator. By default, one a core. The WebAssembly build always uses one. */
  readonly threads?: number;
  /** Whether those threads poll for work. That suits a tight loop, and takes cores from a server. On by default. */
  readonly spin?: boolean;
  /** Outputs that stay in GPU memory, to be fed back in. Only WebGPU can. Their `getData()` aborts the process. */
  readonly keepOnDevice?: readonly string[];
}

// Not a literal, so that the project compiles where this optional package is absent.
const NATIVE_PACKAGE: string = 'onnxruntime-node';

/** A `logSeverityLevel`. */
export const FATAL_ONLY = 4;

// The native library reads the process's environment, of which a worker thread can change only its own copy.
if (isMainThread) {
  process.env.ORT_DISABLE_TELEMETRY = '1';
  // GPU drivers would keep compiled shaders in the home folder.
  process.env.MESA_SHADER_CACHE_DISABLE ??= 'true';
  process.env.__GL_SHADER_DISK_CACHE ??= '0';
  process.env.CUDA_CACHE_DISABLE ??= '1';
  // CUDA would multiply float32 with 10-bit mantissas, and a patient's score would depend on the device.
  process.env.NVIDIA_TF32_OVERRIDE ??= '0';
}

let loading: Promise<Runtime> | undefined;

/** The native runtime, or the WebAssembly build, which has the same API, where that one is absent or does not load. */
export function loadRuntime(): Promise<Runtime> {
  return (loading ??= importRuntime());
}

/** Loads nothing. */
export function isNativeInstalled(): boolean {
  try {
    createRequire(import.meta.url).resolve(NATIVE_PACKAGE);
    return true;
  } catch {
    return false;
  }
}

export function isNative(runtime: Runtime): boolean {
  return runtime.env.versions.node !== undefined;
}

export async function openSession(model: Uint8Array, settings: SessionSettings): Promise<Onnx.InferenceSession> {
  const { device, threads, spin = true, keepOnDevice = [] } = settings;
  const runtime = await loadRuntime();
  const kept = device === 'webgpu' ? keepOnDevice.map((name) => [name, 'gpu-buffer'] as const) : [];
  return runtime.InferenceSession.create(model, {
    executionProviders: [device],
    logSeverityLevel: FATAL_ONLY,
    ...(threads !== undefined && { intraOpNumThreads: threads }),
    ...(!spin && { extra: { session: { intra_op: { allow_spinning: '0' } } } }),
    ...(kept.length > 0 && { preferredOutputLocation: Object.fromEntries(kept) }),
  });
}

/** An error's first line, without the C++ source location and failed check that ONNX Runtime puts before the cause. */
export function reasonOf(error: unknown): string {
  const [line] = (error instanceof Error ? error.message : String(error)).split('\n');
  return line!.replace(/^.* was false\. (?=\S)/, '').trim();
}

async function importRuntime(): Promise<Runtime> {
  if (process.env.ORT_DISABLE_TELEMETRY !== '1') {
    throw new TypeError('Import tensor/runtime.js on the main thread before starting a worker that uses it.');
  }
  const runtime = await import(NATIVE_PACKAGE).then(
    (native: { default: Runtime }) => native.default,
    () => import('onnxruntime-web'),
  );
  // Every failure also arrives as an exception, and the native log would break into ours.
  runtime.env.logLevel = 'fatal';
  runtime.env.wasm.numThreads = 1;
  return runtime;
}
