import { Command } from 'commander';
import { portOption } from './options.js';

interface Options {
  port: number;
  dataDir: string;
  config?: string;
  host: string;
}

export function serveCommand(): Command {
  return new Command('serve')
    .description('run the CDS Hooks server')
    .addOption(portOption())
    .requiredOption('--data-dir <dir>', 'the folder for the database of cards and feedback')
    .option('--config <file>', 'the config file')
    .option('--host <address>', 'the address to listen on; any but loopback needs clients in the config', '127.0.0.1')
    .action(async ({ port, dataDir, config: path, host }: Options) => {
      const [{ pino }, { readConfig }, { startServer }] = await Promise.all([
        import('pino'),
        import('../platform/config.js'),
        import('../server/server.js'),
      ]);
      const logger = pino({ base: undefined });
      const server = await startServer({ config: readConfig(path), dataDir, port, host, logger });
      logger.info(`Forechart is listening on ${server.url}`);
      await new Promise((stop) => process.once('SIGINT', stop).once('SIGTERM', stop));
      await server.close();
    });
}
