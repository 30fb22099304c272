import cliProgress, { type SingleBar } from 'cli-progress';
import type { Progress } from '../training/progress.js';

/** Draws a bar for each stage on stderr; where that is no terminal, a line as each stage begins. */
export async function withProgressBar<T>(run: (progress: Progress) => Promise<T>): Promise<T> {
  let bar: SingleBar | undefined;
  let current: string | undefined;
  try {
    return await run((stage, done, total) => {
      if (stage !== current) {
        current = stage;
        bar?.stop();
        if (!process.stderr.isTTY) console.error(`${stage}...`);
        // With line wrapping left on, an interrupt leaves the terminal as it was.
        bar = new cliProgress.SingleBar({ format: `${stage.padEnd(23)} [{bar}] {value}/{total}`, linewrap: true });
        bar.start(total, 0);
      }
      bar?.update(done);
    });
  } finally {
    bar?.stop();
  }
}
