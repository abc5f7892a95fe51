import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const USHER = join(ROOT, 'dist/usher.js');
/** Other projects' CRDs, which are not ours to ship. */
export const UPSTREAM = join(ROOT, '../shared/upstream');

/** A new folder. In a test run it lies inside one that is removed when the run ends. */
export function scratch() {
  return mkdtempSync(join(tmpdir(), 'usher-'));
}
