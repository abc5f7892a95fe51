// Copies what the image holds to a folder: the bundle, and the one library that cannot be bundled.

import { cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const target = process.argv[2];
const libc = process.report.getReport().header.glibcVersionRuntime ? 'glibc' : 'musl';

function copyPackage(name) {
  const dir = join('node_modules', name);
  // npm installs the native part for both C libraries, and for no other platform.
  if (!existsSync(dir) || /-musl/.test(name) !== (name.startsWith('@libsql/') && libc === 'musl')) return;
  cpSync(dir, join(target, dir), { recursive: true });
  const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'));
  for (const each of Object.keys({ ...dependencies, ...optionalDependencies })) copyPackage(each);
}

cpSync('dist', join(target, 'dist'), { recursive: true });
writeFileSync(join(target, 'package.json'), '{ "type": "module" }\n');
copyPackage('libsql');
