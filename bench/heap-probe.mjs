// Loaded into a server with --expose-gc. At SIGUSR2 it collects garbage, and writes the heap's size to HEAP_FILE.

import { writeFileSync } from 'node:fs';

process.on('SIGUSR2', () => {
  globalThis.gc();
  writeFileSync(process.env.HEAP_FILE, `${process.memoryUsage().heapUsed}`);
});
