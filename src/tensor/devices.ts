// Turns `--device` into a device that works. Cheap to import: no runtime or driver is loaded into this process.

import { ForechartError } from '../platform/errors.js';
import { type Gpu, type Machine, thisMachine } from './devices-machine.js';
import type { Device } from './runtime.js';

export const DEVICE_CHOICES = ['auto', 'cpu', 'webgpu', 'cuda'] as const;
export type DeviceChoice = (typeof DEVICE_CHOICES)[number];

export interface ChosenDevice {
  readonly device: Device;
  /** For a person: the device's name, then what it is or why it was chosen. */
  readonly description: string;
}

const SOFTWARE_ADAPTER = /llvmpipe|lavapipe|swiftshader|\bwarp\b|basic render/i;

const WHAT_TO_INSTALL: Record<Gpu, string> = {
  webgpu: "It needs onnxruntime-node and the GPU's driver; on Linux, its Vulkan driver and the loader (libvulkan1).",
  cuda: "It needs Linux on x64, NVIDIA's driver, CUDA 13, cuDNN 9, and ONNX Runtime's CUDA provider.",
};

/** `auto` never fails. A named device that does not work is `unavailable`. */
export async function chooseDevice(wanted: DeviceChoice, machine: Machine = thisMachine): Promise<ChosenDevice> {
  if ((wanted === 'cpu' || wanted === 'auto') && !machine.isNativeInstalled()) {
    return onCpu('one thread of WebAssembly, since onnxruntime-node is not installed: see docs/devices.md');
  }
  if (wanted === 'cpu') return onCpu('as asked');
  if (wanted === 'auto') return bestDevice(machine);
  const { failure, adapter } = await machine.trial(wanted);
  if (failure !== undefined) {
    const advice = `${WHAT_TO_INSTALL[wanted]} See docs/devices.md, or use --device cpu.`;
    throw new ForechartError('unavailable', `The device ${wanted} is not available: ${failure}. ${advice}`);
  }
  return { device: wanted, description: `${wanted} (${identify(wanted, adapter, machine).name})` };
}

function onCpu(reason: string): ChosenDevice {
  return { device: 'cpu', description: `cpu (${reason})` };
}

async function bestDevice(machine: Machine): Promise<ChosenDevice> {
  if (machine.platform === 'win32') {
    return onCpu('on Windows a GPU cannot be told from the software adapter; --device webgpu takes either');
  }
  const refusals: string[] = [];
  for (const device of machine.candidates()) {
    const { failure, adapter } = await machine.trial(device);
    const { name, isHardware } = identify(device, adapter, machine);
    if (failure === undefined && isHardware) {
      return { device, description: `${device} (${[name, ...refusals].join('; ')})` };
    }
    refusals.push(`not ${device}: ${failure ?? name}`);
  }
  return onCpu(refusals.join('; ') || 'no GPU found');
}

/**
 * WebGPU takes the first adapter in Dawn's `SortAdapters` order: discrete GPUs, integrated ones, then software. So it
 * opens a software adapter only when no GPU works, and opens the same one in the trial as in this process.
 */
function identify(
  device: Gpu,
  adapter: string | undefined,
  { platform }: Machine,
): { name: string; isHardware: boolean } {
  if (device === 'cuda') return { name: 'the first NVIDIA GPU', isHardware: true };
  if (platform === 'darwin') return { name: "the Mac's GPU, through Metal", isHardware: true };
  if (adapter === undefined) return { name: 'an unnamed adapter, which may be software', isHardware: false };
  if (SOFTWARE_ADAPTER.test(adapter)) return { name: `${adapter}, a software adapter`, isHardware: false };
  return { name: adapter, isHardware: true };
}
