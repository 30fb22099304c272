import { Command } from 'commander';
import type { DeviceChoice } from '../tensor/devices.js';
import { deviceOption, portOption } from './options.js';

const MAX_UNWRITTEN_LOG_BYTES = 2 ** 24;

interface Options {
  port: number;
  dataDir?: string;
  config?: string;
  host: string;
  device: DeviceChoice;
}

export function serveCommand(): Command {
  return new Command('serve')
    .description('run the CDS Hooks server')
    .addOption(portOption())
    .option('--data-dir <dir>', 'the folder for installed models and the SQLite database; optional with PostgreSQL')
    .option('--config <file>', 'the config file')
    .option('--host <address>', 'the address to listen on; any but loopback needs clients in the config', '127.0.0.1')
    .addOption(deviceOption())
    .action(async ({ port, dataDir, config: path, host, device: wanted }: Options) => {
      const [{ pino }, { readConfig }, { startServer }, { chooseDevice }] = await Promise.all([
        import('pino'),
        import('../platform/config.js'),
        import('../server/server.js'),
        import('../tensor/devices.js'),
      ]);
      // A log that cannot be written, as on a full disk or to a reader that hangs, loses its lines and stops nothing.
      const stdout = process.stdout.on('error', () => undefined);
      const logger = pino(
        { base: undefined, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
        { write: (line) => void (stdout.writableLength < MAX_UNWRITTEN_LOG_BYTES && stdout.write(line)) },
      );
      const config = readConfig(path);
      const { device, description } = await chooseDevice(wanted);
      const server = await startServer({ config, dataDir, port, host, device, logger });
      logger.info({ device: description }, `Forechart is listening on ${server.url}`);
      const signal = await new Promise((stop) => process.once('SIGINT', stop).once('SIGTERM', stop));
      logger.info({ signal }, 'Forechart is finishing the requests under way');
      await server.close();
    });
}
