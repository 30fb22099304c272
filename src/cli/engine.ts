import { chooseDevice, type DeviceChoice } from '../tensor/devices.js';
import { type Engine, startEngine } from '../tensor/engine.js';

/** Runs `use` with an engine on the device that `--device` names, and says on standard error which that is. */
export async function withEngine<T>(wanted: DeviceChoice, use: (engine: Engine) => Promise<T>): Promise<T> {
  const { device, description } = await chooseDevice(wanted);
  console.error(`Device: ${description}`);
  const engine = startEngine({ device });
  try {
    return await use(engine);
  } finally {
    await engine.close();
  }
}
