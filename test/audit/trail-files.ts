import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch } from '../harness/paths.ts';

export function logFile(content: string | Buffer, name = 'audit.log') {
  const file = join(scratch(), name);
  writeFileSync(file, content);
  return file;
}

/** Throws on a line that is not JSON. */
export function parseLines(text: string) {
  return text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}
