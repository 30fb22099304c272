import { InvalidArgumentError, Option } from 'commander';

export function portOption(): Option {
  return new Option('--port <number>', 'the port to listen on; 0 takes a free one').default(3000).argParser((text) => {
    if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
    throw new InvalidArgumentError('A port is a number from 0 to 65535.');
  });
}
