import { spawnSync } from 'node:child_process';
import { shippedPath } from '../../src/platform/paths.js';

/** Runs the built command in a folder. A line is split at its spaces. */
export function commandsIn(cwd: string) {
  const forechart = (line: string) =>
    spawnSync(process.execPath, [shippedPath('dist/cli/main.js'), ...line.split(' ')], { cwd, encoding: 'utf8' });
  return {
    run: forechart,
    succeed(line: string): string {
      const { status, stdout, stderr } = forechart(line);
      if (status !== 0) throw new Error(stderr);
      return stdout;
    },
    expectRefusal(line: string, message: RegExp): void {
      const { status, stderr } = forechart(line);
      expect(stderr).toMatch(message);
      expect(stderr).not.toMatch(/\n\s+at /);
      expect(status).toBe(1);
    },
  };
}
