// Reads what `check` is given. A file that is named must be a manifest; a folder may hold all sorts.

import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { printable } from '../kube/format.ts';
import { globMatcher } from '../kube/glob.ts';
import { at, type Json, listAt } from '../kube/json.ts';
import { type GroupKind, kindOf } from '../kube/kinds.ts';
import { documentsIn, filesIn } from '../manifest/files.ts';
import { jsonDocuments } from '../manifest/json-documents.ts';
import type { ManifestDocument } from '../manifest/manifests.ts';
import { sourceOf } from '../manifest/source.ts';
import { readStandardInput, readTextFile, STANDARD_INPUT } from '../manifest/text-file.ts';
import { yamlDocuments } from '../manifest/yaml-documents.ts';
import type { Target } from '../policy/rule.ts';
import { refuseMisspeltKind, seemsJudged } from './judged-kinds.ts';

export interface InputOptions {
  recursive?: boolean;
  exclude?: readonly string[];
  /** A broken file that seems to hold one of these is an error. */
  judged: readonly Target[];
  /** The result is to be applied, so an object of any kind that is left out would be lost. */
  needsEveryObject?: boolean;
}

export interface Inputs {
  documents: ManifestDocument[];
  /** For each file in a folder that holds nothing to judge: its name, and why. */
  skipped: string[];
  /** The same for each file in a folder that should have been judged, and cannot be read. */
  broken: string[];
}

/** A pattern matches a name, or a path from the folder that was given or from the working directory. */
function excluder(patterns: readonly string[], folder: string): (path: string) => boolean {
  const matchers = patterns.map((pattern) => globMatcher(pattern.replace(/\/+$/, '')));
  return (path) => {
    const paths = [relative(folder, path), relative('.', path), path].map((each) => each.replaceAll(sep, '/'));
    const spellings = [basename(path), ...paths, ...paths.map((each) => `./${each}`)];
    return matchers.some((matches) => spellings.some(matches));
  };
}

function isInChartTemplates(path: string): boolean {
  const parent = dirname(path);
  if (parent === path) return false;
  return (basename(path) === 'templates' && existsSync(join(parent, 'Chart.yaml'))) || isInChartTemplates(parent);
}

function kindsIn(value: Json): GroupKind[] {
  const items = Array.isArray(value) ? value.filter((each) => at(each, ['apiVersion'])) : listAt(value, ['items']);
  return [kindOf(value), ...items.flatMap(kindsIn)];
}

/** The kinds of a text that is no manifest: those of its documents or, if it does not parse, all that it mentions. */
function apparentKinds(text: string): GroupKind[] {
  try {
    const { text: clean } = sourceOf('', text);
    return [...(jsonDocuments(clean) ?? yamlDocuments(clean))].flatMap(({ value }) => kindsIn(value));
  } catch {
    return Array.from(text.matchAll(/\bkind["']?[ \t]*:?[ \t]*["']?(\w+)/g), ([, kind = '']) => ({ group: '', kind }));
  }
}

function readFromFolder(file: string, inputs: Inputs, { judged, needsEveryObject }: InputOptions): ManifestDocument[] {
  const matters = (each: GroupKind): boolean => seemsJudged(each, judged) || (!!needsEveryObject && each.kind !== '');
  let text: string | undefined;
  let documents: ManifestDocument[] | undefined;
  try {
    text = readTextFile(file);
    if (!needsEveryObject && text.includes('{{') && isInChartTemplates(resolve(file))) {
      inputs.skipped.push(`${file}: it is a Helm template; pipe in the output of helm template`);
      return [];
    }
    documents = documentsIn(file, text);
    for (const manifest of documents.flatMap(({ manifests }) => manifests)) refuseMisspeltKind(manifest, judged);
    return documents;
  } catch (error) {
    const isOther = text !== undefined && !documents && !apparentKinds(text).some(matters);
    inputs[isOther ? 'skipped' : 'broken'].push((error as Error).message);
    return [];
  }
}

/** `-` is standard input. A file that is reached twice is read once. */
export async function readInputs(paths: readonly string[], options: InputOptions): Promise<Inputs> {
  const inputs: Inputs = { documents: [], skipped: [], broken: [] };
  const piped = paths.includes('-') ? await readStandardInput() : '';
  const found = paths.flatMap((path) =>
    path === '-' ? [path] : filesIn(path, options.recursive, excluder(options.exclude ?? [], path)),
  );
  inputs.documents = [...new Set(found)].flatMap((file) => {
    if (file === '-') return documentsIn(STANDARD_INPUT, piped);
    return paths.includes(file) ? documentsIn(file) : readFromFolder(file, inputs, options);
  });
  return inputs;
}

/** A renderer that failed earlier in a pipe, or a wrong folder, must not look like a clean result. */
export function requireManifest({ documents }: Inputs, paths: readonly string[], recursive = false): void {
  if (documents.some(({ value }) => value !== null)) return;
  const couldHelp = !recursive && paths.some((path) => path !== '-' && statSync(path).isDirectory());
  const names = paths.join(', ').replace(/^-$/, STANDARD_INPUT);
  throw new Error(printable(`${names}: no manifest found${couldHelp ? '; add --recursive to read subfolders' : ''}`));
}
