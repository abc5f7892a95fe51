import { setFlagsFromString } from 'node:v8';

/**
 * For a process that streams records. V8 sizes its heap by the machine's memory, and would let it grow to several times
 * what is in use. It reads these two flags at each collection, so they can be set after the start.
 */
export function keepHeapSmall(): void {
  setFlagsFromString('--semi-space-growth-factor=1');
  setFlagsFromString('--heap-growing-percent=30');
}
