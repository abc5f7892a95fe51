import jsonPatch from 'fast-json-patch';

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json | undefined;
}

/** The way to a field: a string steps into a map, a number into a list. */
export type Path = readonly (string | number)[];

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Kubernetes treats a null like an absent field. */
export function isAbsent(value: unknown): value is null | undefined {
  return value === undefined || value === null;
}

export function child(parent: Json | undefined, step: string | number): Json | undefined {
  if (typeof step === 'number') return Array.isArray(parent) ? parent[step] : undefined;
  // `constructor` is a valid label key.
  return isObject(parent) && Object.hasOwn(parent, step) ? parent[step] : undefined;
}

export function at(root: Json | undefined, path: Path): Json | undefined {
  let value = root;
  for (const step of path) value = child(value, step);
  return value;
}

// Mutating hooks run before schema validation, so these readers take a value of the wrong type for none.

export function textAt(root: Json | undefined, path: Path): string | undefined {
  const value = at(root, path);
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function listAt(root: Json | undefined, path: Path): Json[] {
  const value = at(root, path);
  return Array.isArray(value) ? value : [];
}

export function textEntriesAt(root: Json | undefined, path: Path): [string, string][] {
  const value = at(root, path);
  if (!isObject(value)) return [];
  return Object.entries(value).filter((entry): entry is [string, string] => typeof entry[1] === 'string');
}

export function toPointer(path: Path): string {
  let pointer = '';
  for (const step of path) pointer += `/${jsonPatch.escapePathComponent(String(step))}`;
  return pointer;
}

/** A pointer does not say whether `0` is a key or an index; the document that it points into does. */
export function fromPointer(pointer: string, document: Json): Path {
  const path: (string | number)[] = [];
  let value: Json | undefined = document;
  for (const escaped of pointer.split('/').slice(1)) {
    const step: string | number = Array.isArray(value) ? Number(escaped) : jsonPatch.unescapePathComponent(escaped);
    path.push(step);
    value = child(value, step);
  }
  return path;
}
