import type { Device } from '../../src/tensor/runtime.js';

// Needs `source .ci/lavapipe`, or a GPU. With a GPU, TEST_DEVICE=cuda makes the same comparisons for CUDA.
export const GPU = (process.env.TEST_DEVICE ?? 'webgpu') as Device;
export const onLavapipe = process.env.VK_DRIVER_FILES?.includes('lvp_icd') ? describe : describe.skip;

export async function expectSameOnBoth(compute: (device: Device) => Promise<ArrayLike<number>>): Promise<void> {
  const [cpu, gpu] = [Array.from(await compute('cpu')), Array.from(await compute(GPU))];
  expect(gpu).toHaveLength(cpu.length);
  // Values that hardly vary would agree whatever the device did.
  expect(cpu.some((value) => Math.abs(value - cpu[0]) > 0.01)).toBe(true);
  expect(cpu.reduce((worst, value, k) => Math.max(worst, Math.abs(value - gpu[k])), 0)).toBeLessThan(1e-3);
}
