// Sorts the objects in the policy files into policies, bindings and the rest, and names the place of each mistake.

import type * as z from 'zod';
import { printable, show } from '../../kube/format.ts';
import { at, type Path, textAt } from '../../kube/json.ts';
import { lineOf } from '../../manifest/document.ts';
import { type Manifest, readManifests } from '../../manifest/manifests.ts';
import type { NamedText } from '../../manifest/named-texts.ts';
import { sourceOf } from '../../manifest/source.ts';
import { type BindingSpec, bindingSchema, POLICY_API_VERSION, type PolicySpec, policySchema } from './schema.ts';

const MAX_MISTAKES = 20;

export interface Declared<Spec> {
  name: string;
  spec: Spec;
  manifest: Manifest;
}

export interface PolicyDocuments {
  policies: Declared<PolicySpec>[];
  bindings: Declared<BindingSpec>[];
  others: Manifest[];
}

export function placeOf(manifest: Manifest, field: Path = [], linesBelow = 0): string {
  return `${manifest.source.name}:${lineOf(manifest.source, manifest, field) + linesBelow}`;
}

export function fieldName(field: Path): string {
  return field
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`))
    .join('')
    .replace(/^\./, '');
}

export function refuse(manifest: Manifest, field: Path, cause: string): never {
  throw new Error(printable(`${placeOf(manifest, field)}: ${cause}`));
}

function causesOf(manifest: Manifest, issue: z.core.$ZodIssue): string[] {
  const path = issue.path as Path;
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map(
      (key) => `${placeOf(manifest, [...path, key])}: unknown key ${fieldName([...path, key])}; ${issue.message}`,
    );
  }
  const value = at(manifest.object, path);
  const found = typeof value === 'object' && value && issue.code !== 'invalid_type' ? ':' : ` is ${show(value)};`;
  return [`${placeOf(manifest, path)}: ${fieldName(path)}${found} ${issue.message}`];
}

function declared<Spec>(
  manifest: Manifest,
  schema: z.ZodType<{ metadata: { name: string }; spec: Spec }>,
): Declared<Spec> {
  const { data, error } = schema.safeParse(manifest.object);
  if (data) return { name: data.metadata.name, spec: data.spec, manifest };
  const causes = error.issues.slice(0, MAX_MISTAKES).flatMap((issue) => causesOf(manifest, issue));
  throw new Error(causes.map(printable).join('\n'));
}

function refuseDuplicates(manifests: Manifest[]): void {
  const seen = new Map<string, Manifest>();
  for (const manifest of manifests) {
    const { object } = manifest;
    const name = ['namespace', 'name'].flatMap((field) => textAt(object, ['metadata', field]) ?? []);
    const key = `${object.kind} ${object.apiVersion === POLICY_API_VERSION ? name.at(-1) : name.join('/')}`;
    const earlier = seen.get(key);
    if (earlier) refuse(manifest, ['metadata', 'name'], `${key} is already defined at ${placeOf(earlier)}`);
    seen.set(key, manifest);
  }
}

export function readDocuments(files: readonly NamedText[]): PolicyDocuments {
  const manifests = files.flatMap(({ name, text }) => {
    const found = readManifests(sourceOf(name, text)).flatMap((document) => document.manifests);
    // A file that is being written looks like this, and must not switch its policies off.
    if (!found.length)
      throw new Error(printable(`${name}:1: the file is empty; expected policies, bindings or params`));
    return found;
  });
  const documents: PolicyDocuments = { policies: [], bindings: [], others: [] };
  for (const manifest of manifests) {
    const { kind } = manifest.object;
    if (kind === 'ValidatingAdmissionPolicy') documents.policies.push(declared(manifest, policySchema));
    else if (kind === 'ValidatingAdmissionPolicyBinding') documents.bindings.push(declared(manifest, bindingSchema));
    else documents.others.push(manifest);
  }
  refuseDuplicates(manifests);
  return documents;
}
