// The Kubernetes objects in a text, found as kubectl finds them.

import { isObject, type Json, type JsonObject, textAt } from '../kube/json.ts';
import { type Location, lineOf, type ParsedDocument } from './document.ts';
import { jsonDocuments } from './json-documents.ts';
import { located, type SourceFile } from './source.ts';
import { yamlDocuments } from './yaml-documents.ts';

export interface Manifest extends Location {
  source: SourceFile;
  object: JsonObject;
}

/** A document with its objects: none if it is empty, and several if it is a List. */
export interface ManifestDocument extends ParsedDocument {
  source: SourceFile;
  manifests: Manifest[];
}

/** For a chart in an OCI registry, `helm template` prints these lines on stdout, before the manifests. */
const HELM_PULL_LINES =
  'these are the "Pulled:" and "Digest:" lines that Helm prints for an OCI chart, and kubectl refuses them too; ' +
  "remove them, for example with: sed '/^Pulled: /d; /^Digest: /d'";

function whyNoManifest(value: Json | undefined, lacking: string | undefined): string {
  if (!isObject(value))
    return `expected a Kubernetes object, but this is ${Array.isArray(value) ? 'a list' : 'a single value'}`;
  return textAt(value, ['Pulled']) ? HELM_PULL_LINES : `this object has no ${lacking}`;
}

function asKubernetesObject(source: SourceFile, location: Location, value: Json | undefined): JsonObject {
  const lacking = ['kind', 'apiVersion'].find((field) => !textAt(value, [field]));
  if (isObject(value) && !lacking) return value;
  throw new Error(`${source.name}:${lineOf(source, location)}: ${whyNoManifest(value, lacking)}`);
}

/** The API server leaves the kind out of the entries of a `JobList`. */
function withItemKind(item: Json, { apiVersion, kind }: JsonObject): Json {
  if (!isObject(item) || item.kind || item.apiVersion) return item;
  return { apiVersion, kind: String(kind).replace(/List$/, ''), ...item };
}

function manifestsAt(source: SourceFile, location: Location, value: Json, locations?: Location[]): Manifest[] {
  const object = asKubernetesObject(source, location, value);
  // kubectl takes anything that has `items` for a List, whatever its kind.
  const items = object.items === null ? [] : object.items;
  if (!Array.isArray(items)) return [{ ...location, source, object }];
  return items.flatMap((item, index) => {
    const own = locations?.length === items.length ? locations[index] : undefined;
    return manifestsAt(
      source,
      own ?? { ...location, path: [...location.path, 'items', index] },
      withItemKind(item, object),
    );
  });
}

/** Throws an error that names the file, the line and the cause. */
export function readManifests(source: SourceFile): ManifestDocument[] {
  return located(source, () =>
    Array.from(jsonDocuments(source.text) ?? yamlDocuments(source.text), (document) => ({
      ...document,
      source,
      manifests:
        document.value === null
          ? []
          : manifestsAt(source, { span: document, path: [] }, document.value, document.items),
    })),
  );
}
