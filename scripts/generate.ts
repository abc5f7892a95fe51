// Writes every file that is derived from the source. With --check, it only fails if one is stale.
// Each module in generated/ yields [path, content] pairs; a file is written before the next is made.

import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

const checkOnly = process.argv.includes('--check');

for (const name of readdirSync('scripts/generated').sort()) {
  const { files } = await import(`./generated/${name}`);
  for await (const [path, content] of files()) {
    if (existsSync(path) && readFileSync(path, 'utf8') === content) continue;
    if (checkOnly) {
      console.error(`${path} is stale: run npm run generate`);
      process.exitCode = 1;
    } else {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, content);
      console.log(`wrote ${path}`);
    }
  }
}
