// What this machine has. devices.ts decides what to make of it.

import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { shippedPath } from '../platform/paths.js';
import type { ProbeReport } from './devices-probe.js';
import { type Device, isNativeInstalled } from './runtime.js';

export type Gpu = Exclude<Device, 'cpu'>;

export interface Trial extends ProbeReport {
  /** The Vulkan device that WebGPU opened. Other systems do not say. */
  readonly adapter?: string;
}

export interface Machine {
  readonly platform: NodeJS.Platform;
  isNativeInstalled(): boolean;
  /** The GPUs worth a trial, best first, found without loading any driver. */
  candidates(): Gpu[];
  /** Runs a small graph on the device. Never throws. */
  trial(device: Gpu): Promise<Trial>;
}

const PROBE_FILE = shippedPath('dist', 'tensor', 'devices-probe.js');
const PROBE_TIMEOUT_MS = 30_000;

export const thisMachine: Machine = { platform: process.platform, isNativeInstalled, candidates, trial };

function candidates(): Gpu[] {
  if (process.platform === 'darwin') return ['webgpu'];
  // NVIDIA's driver, or the GPU that Windows lends to WSL.
  if (existsSync('/dev/nvidiactl') || existsSync('/dev/dxg')) return ['cuda', 'webgpu'];
  return hasRenderNode() ? ['webgpu'] : [];
}

/** A server's display chip has only a `card` node. */
function hasRenderNode(): boolean {
  try {
    return readdirSync('/dev/dri').some((name) => name.startsWith('renderD'));
  } catch {
    return false;
  }
}

function trial(device: Gpu): Promise<Trial> {
  // ONNX Runtime does not say which adapter it took, but the Vulkan loader logs each device that is opened.
  const env = { ...process.env, VK_LOADER_DEBUG: 'driver' };
  const options = { env, timeout: PROBE_TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: 2 ** 26 } as const;
  return new Promise<Trial>((resolve) => {
    execFile(process.execPath, [PROBE_FILE, device], options, (error, stdout, stderr) => {
      const report = /^\{("failure":".*")?\}$/m.exec(stdout)?.[0];
      if (error?.killed) resolve({ failure: `it did not answer in ${PROBE_TIMEOUT_MS / 1000} s` });
      else if (error || !report) resolve({ failure: `its trial ended with ${error?.signal ?? error?.code ?? 0}` });
      else resolve({ ...(JSON.parse(report) as ProbeReport), adapter: openedAdapter(stderr) });
    });
  }).catch(() => ({ failure: 'its trial did not start' }));
}

function openedAdapter(loaderLog: string): string | undefined {
  return [...loaderLog.matchAll(/Using "(.+?)" (?:with|using) driver/g)].at(-1)?.[1];
}
