// The files of `--config` and `--policies`, read but not yet parsed.

import { relative, sep } from 'node:path';
import { filesIn } from './files.ts';
import { readTextFile } from './text-file.ts';

export interface NamedText {
  /** What to call it in a message. */
  name: string;
  text: string;
}

export function namedText(name: string): NamedText {
  return { name, text: readTextFile(name) };
}

/** Reads subfolders too, but nothing hidden: the kubelet keeps a second copy of a ConfigMap's files in `..data`. */
export function readPolicyFiles(paths: readonly string[] = []): NamedText[] {
  const isVisible = (root: string, file: string): boolean => !`${sep}${relative(root, file)}`.includes(`${sep}.`);
  const files = paths.flatMap((path) => filesIn(path, true).filter((file) => isVisible(path, file)));
  return [...new Set(files)].map(namedText);
}
