import type { Gpu, Machine, Trial } from '../../src/tensor/devices-machine.js';
import { chooseDevice } from '../../src/tensor/devices.js';

const LAVAPIPE = 'llvmpipe (LLVM 23.1.1, 256 bits)';
const NO_CUDA = { failure: 'Failed to load shared library' };

function machineWith(trials: Partial<Record<Gpu, Trial>>, platform: NodeJS.Platform = 'linux'): Machine {
  return {
    platform,
    isNativeInstalled: () => true,
    candidates: () => Object.keys(trials) as Gpu[],
    trial: async (device) => {
      if (!trials[device]) throw new Error(`${device} should not have been tried.`);
      return trials[device];
    },
  };
}

test.each([
  ['no GPU', machineWith({}), 'cpu', 'cpu (no GPU found)'],
  ['CUDA', machineWith({ cuda: {}, webgpu: { adapter: 'NVIDIA L4' } }), 'cuda', 'cuda (the first NVIDIA GPU)'],
  [
    'an NVIDIA GPU without CUDA',
    machineWith({ cuda: NO_CUDA, webgpu: { adapter: 'NVIDIA L4' } }),
    'webgpu',
    'webgpu (NVIDIA L4; not cuda: Failed to load shared library)',
  ],
  ['a Mac', machineWith({ webgpu: {} }, 'darwin'), 'webgpu', 'Metal'],
  ['a driver that crashes', machineWith({ webgpu: { failure: 'SIGSEGV' } }, 'darwin'), 'cpu', 'not webgpu: SIGSEGV'],
  ['an adapter with no name', machineWith({ webgpu: {} }), 'cpu', 'may be software'],
  ['no native runtime', { ...machineWith({ cuda: {} }), isNativeInstalled: () => false }, 'cpu', 'WebAssembly'],
  ['Windows', machineWith({}, 'win32'), 'cpu', '--device webgpu'],
])('auto, given %s', async (_, machine, device, description) => {
  expect(await chooseDevice('auto', machine)).toEqual({ device, description: expect.stringContaining(description) });
});

test.each([LAVAPIPE, 'SwiftShader Device (Subzero)', 'Microsoft Direct3D12 (Microsoft Basic Render Driver)'])(
  '%s is taken only when webgpu is named',
  async (adapter) => {
    const machine = machineWith({ webgpu: { adapter } });
    const name = `${adapter}, a software adapter`;
    expect(await chooseDevice('auto', machine)).toEqual({ device: 'cpu', description: `cpu (not webgpu: ${name})` });
    expect(await chooseDevice('webgpu', machine)).toEqual({ device: 'webgpu', description: `webgpu (${name})` });
  },
);

test('cpu tries nothing', async () => {
  expect((await chooseDevice('cpu', machineWith({}))).device).toBe('cpu');
});

test('a named device that is missing says why, and what to install', async () => {
  await expect(chooseDevice('cuda', machineWith({ cuda: NO_CUDA }))).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringMatching(/cuda is not available: Failed to load shared library\. It needs .*CUDA provider/),
  });
});
