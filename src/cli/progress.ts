import cliProgress, { type SingleBar } from 'cli-progress';
import type { Progress } from '../training/progress.js';

const LOG_EVERY_MS = 30_000;

/** Draws a bar for each stage on stderr; where that is no terminal, a line as each stage begins, and now and then as it goes. */
export async function withProgressBar<T>(run: (progress: Progress) => Promise<T>): Promise<T> {
  let bar: SingleBar | undefined;
  let current: string | undefined;
  let loggedAt = 0;
  try {
    return await run((stage, done, total) => {
      if (stage !== current) {
        current = stage;
        bar?.stop();
        loggedAt = -Infinity;
        // With line wrapping left on, an interrupt leaves the terminal as it was.
        bar = new cliProgress.SingleBar({ format: `${stage.padEnd(23)} [{bar}] {value}/{total}`, linewrap: true });
        bar.start(total, 0);
      }
      bar?.update(done);
      if (process.stderr.isTTY || performance.now() - loggedAt < LOG_EVERY_MS) return;
      console.error(loggedAt < 0 ? `${stage}...` : `${stage}: ${done}/${total}`);
      loggedAt = performance.now();
    });
  } finally {
    bar?.stop();
  }
}
