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
  if (!isObject(parent)) return undefined;
  // `constructor` is a valid label key. Nothing inherited is JSON, and this test costs far less than `Object.hasOwn`.
  const value = parent[step];
  return typeof value === 'function' || value === Object.prototype ? undefined : value;
}

export function at(root: Json | undefined, path: Path): Json | undefined {
  let value = root;
  for (let depth = 0; depth < path.length && value !== undefined; depth++) {
    value = child(value, path[depth] as string | number);
  }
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

export function startsWith(path: Path, prefix: Path): boolean {
  // From the end, where paths differ soonest.
  for (let depth = prefix.length - 1; depth >= 0; depth--) if (prefix[depth] !== path[depth]) return false;
  return true;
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
