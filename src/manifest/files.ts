import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { printable } from '../kube/format.ts';
import type { JsonObject } from '../kube/json.ts';
import { type ManifestDocument, readManifests } from './manifests.ts';
import { sourceOf } from './source.ts';
import { fileError, readTextFile } from './text-file.ts';

/** A file itself, or the manifests in a folder. Links to folders inside it are not followed, since they may loop. */
export function filesIn(path: string, recursive = false, isExcluded = (_path: string): boolean => false): string[] {
  try {
    if (!statSync(path).isDirectory()) return isExcluded(path) ? [] : [path];
    return readdirSync(path, { withFileTypes: true })
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .flatMap((entry) => {
        const inner = join(path, entry.name);
        if (isExcluded(inner)) return [];
        if (entry.isDirectory()) return recursive ? filesIn(inner, true, isExcluded) : [];
        return /\.(ya?ml|json)$/.test(entry.name) ? [inner] : [];
      });
  } catch (error) {
    throw fileError(path, error);
  }
}

export function documentsIn(name: string, text: string = readTextFile(name)): ManifestDocument[] {
  try {
    return readManifests(sourceOf(name, text));
  } catch (error) {
    throw new Error(printable((error as Error).message), { cause: error });
  }
}

/** The Kubernetes objects in these files and folders. */
export function readObjects(paths: readonly string[]): JsonObject[] {
  return paths
    .flatMap((path) => filesIn(path))
    .flatMap((file) => documentsIn(file))
    .flatMap(({ manifests }) => manifests.map(({ object }) => object));
}
