import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const PACKAGE_ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** The path of a file that ships with the package, wherever it is installed. */
export function shippedPath(...segments: string[]): string {
  return join(PACKAGE_ROOT, ...segments);
}
