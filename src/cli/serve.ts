import { Command } from 'commander';
import { defaultThreads } from '../platform/threads.js';
import type { DeviceChoice } from '../tensor/devices.js';
import { deviceOption, parseCount, portOption } from './options.js';

const MAX_UNWRITTEN_LOG_BYTES = 2 ** 24;
/** The main thread, which takes and stores every call, would not keep more of them busy. */
const MAX_DEFAULT_THREADS = 16;

interface Options {
  port: number;
  dataDir?: string;
  config?: string;
  host: string;
  device: DeviceChoice;
  threads?: number;
}

export function serveCommand(): Command {
  return new Command('serve')
    .description('run the CDS Hooks server')
    .addOption(portOption())
    .option('--data-dir <dir>', 'the folder for installed models and the SQLite database; optional with PostgreSQL')
    .option('--config <file>', 'the config file')
    .option('--host <address>', 'the address to listen on; any but loopback needs clients in the config', '127.0.0.1')
    .option(
      '--threads <count>',
      `threads that read and score charts (default: one a core, up to ${MAX_DEFAULT_THREADS})`,
      parseCount,
    )
    .addOption(deviceOption())
    .action(async ({ port, dataDir, config: path, host, device: wanted, ...options }: Options) => {
      const { threads = Math.min(defaultThreads(), MAX_DEFAULT_THREADS) } = options;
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
      const server = await startServer({ config, dataDir, port, host, device, threads, logger });
      const stopping = new Promise((stop) => process.once('SIGINT', stop).once('SIGTERM', stop));
      logger.info({ device: description, threads }, `Forechart is listening on ${server.url}`);
      logger.info({ signal: await stopping }, 'Forechart is finishing the requests under way');
      await server.close();
    });
}
