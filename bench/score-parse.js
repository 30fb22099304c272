// The floor: reads every line of a folder's NDJSON files and parses it, on one thread, keeping nothing.

import { createReadStream, readdirSync } from 'node:fs';
import { join } from 'node:path';

const [dir] = process.argv.slice(2);
for (const name of readdirSync(dir)) {
  let begun = '';
  for await (const text of createReadStream(join(dir, name), { encoding: 'utf8', highWaterMark: 2 ** 16 })) {
    const lines = (begun + text).split('\n');
    begun = lines.pop();
    for (const line of lines) JSON.parse(line);
  }
}
