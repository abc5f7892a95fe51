// npm run bench [-- SECTION...]. Each module in sections/ yields figures, and throws if an answer is wrong.

import { readdirSync, rmSync } from 'node:fs';
import { availableParallelism, cpus } from 'node:os';
import { scratch } from '../test/harness/paths.ts';
import type { Figure } from './measure.ts';

interface Section {
  /** Runs only when it is named. */
  optional?: boolean;
  figures(): AsyncGenerator<Figure>;
}

const all = readdirSync(new URL('sections', import.meta.url)).map((file) => file.replace(/\.ts$/, ''));
const asked = process.argv.slice(2);
const unknown = asked.filter((name) => !all.includes(name));
if (unknown.length) {
  console.error(`No section ${unknown.join(', ')}. There are: ${all.join(', ')}`);
  process.exit(2);
}

const dir = scratch();
process.env.TMPDIR = dir;
process.on('exit', () => rmSync(dir, { recursive: true, force: true })).on('SIGINT', () => process.exit(130));

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}`);
for (const name of asked.length ? asked : all) {
  const section: Section = await import(`./sections/${name}.ts`);
  if (section.optional && !asked.length) continue;
  console.log(`\n## ${name}\n`);
  for await (const { what, measured, goal = '', met } of section.figures()) {
    console.log(
      `${what.padEnd(58)} ${measured.padEnd(44)} ${goal.padEnd(11)} ${met === false ? 'MISSED' : ''}`.trimEnd(),
    );
  }
}
