// The Kubernetes objects in a text, found as kubectl finds them.

import { isObject, type Json, type JsonObject, textAt } from '../kube/json.ts';
import { lineOf, type Piece, type Place } from './document.ts';
import { jsonPieces } from './json-documents.ts';
import { located, type Source } from './source.ts';
import { yamlPieces } from './yaml-documents.ts';

export interface Manifest extends Place {
  source: Source;
  object: JsonObject;
}

/** A piece of a file, with its objects: none if it is empty, and several if it is a List. */
export interface ManifestDocument {
  source: Source;
  piece: Piece;
  manifests: Manifest[];
}

function checked(source: Source, place: Place, value: Json | undefined): JsonObject {
  const lacking = ['kind', 'apiVersion'].find((field) => !textAt(value, [field]));
  if (isObject(value) && !lacking) return value;
  const found = Array.isArray(value) ? 'a list' : 'a single value';
  const cause = isObject(value)
    ? `this object has no ${lacking}`
    : `expected a Kubernetes object, but this is ${found}`;
  throw new Error(`${source.name}:${lineOf(source, place)}: ${cause}`);
}

/** The API server leaves the kind out of the entries of a `JobList`. */
function typed(item: Json, { apiVersion, kind }: JsonObject): Json {
  if (!isObject(item) || item.kind || item.apiVersion) return item;
  return { apiVersion, kind: String(kind).replace(/List$/, ''), ...item };
}

function manifestsAt(source: Source, place: Place, value: Json, places?: Place[]): Manifest[] {
  const object = checked(source, place, value);
  // kubectl takes anything that has `items` for a List, whatever its kind.
  const items = object.items === null ? [] : object.items;
  if (!Array.isArray(items)) return [{ ...place, source, object }];
  return items.flatMap((item, index) => {
    const own = places?.length === items.length ? places[index] : undefined;
    return manifestsAt(source, own ?? { ...place, path: [...place.path, 'items', index] }, typed(item, object));
  });
}

/** Throws an error that names the file, the line and the cause. */
export function readManifests(source: Source): ManifestDocument[] {
  return located(source, () =>
    Array.from(jsonPieces(source.text) ?? yamlPieces(source.text), (piece) => ({
      source,
      piece,
      manifests: piece.value === null ? [] : manifestsAt(source, { span: piece, path: [] }, piece.value, piece.items),
    })),
  );
}
