import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { isObject, type Json, type JsonObject, listAt, textAt } from '../kube/json.ts';
import { readTextFile } from './text-file.ts';

function filesIn(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  return readdirSync(path)
    .filter((name) => /\.(ya?ml|json)$/.test(name))
    .sort()
    .map((name) => join(path, name));
}

function objectsIn(file: string): JsonObject[] {
  return parseAllDocuments(readTextFile(file), { version: '1.1', logLevel: 'error' }).flatMap((document) => {
    const [error] = document.errors;
    if (error) throw new Error(`${file}: ${error.message.split('\n')[0]}`);
    const value: Json = document.toJS();
    if (value === null) return [];
    if (!isObject(value) || !textAt(value, ['kind'])) throw new Error(`${file}: a document has no kind`);
    return textAt(value, ['kind'])?.endsWith('List') ? listAt(value, ['items']).filter(isObject) : [value];
  });
}

/** The Kubernetes objects in these files and folders. */
export function readObjects(paths: readonly string[]): JsonObject[] {
  return paths.flatMap(filesIn).flatMap(objectsIn);
}
