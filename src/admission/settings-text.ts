import { type Document, isMap, isNode, isScalar, LineCounter, parseAllDocuments } from 'yaml';
import type * as z from 'zod';
import { show } from '../rules/parts/field-checks.ts';
import { resolveSettings, type Settings, settingsSchema } from './settings.ts';

const MAX_LENGTH = 256 * 1024;

interface Mistake {
  offset: number;
  message: string;
}

function offsetOf(document: Document, path: readonly PropertyKey[]): number {
  const parent = document.getIn(path.slice(0, -1), true);
  const key = isMap(parent)
    ? parent.items.find(({ key }) => isScalar(key) && `${key.value}` === path.at(-1))?.key
    : null;
  const node = key ?? document.getIn(path, true) ?? parent;
  return (isNode(node) && node.range?.[0]) || 0;
}

function knownKeys(section: PropertyKey | undefined): string[] {
  if (section === undefined) return Object.keys(settingsSchema.shape);
  const schema = settingsSchema.shape[section as 'rules' | 'exempt' | 'owners'];
  return Object.keys(schema.unwrap().unwrap().shape);
}

function mistakesOf(issue: z.core.$ZodIssue, document: Document): Mistake[] {
  if (issue.code === 'unrecognized_keys') {
    const known = knownKeys(issue.path[0]).join(', ');
    return issue.keys.map((key) => ({
      offset: offsetOf(document, [...issue.path, key]),
      message: `unknown key ${show([...issue.path, key].join('.'))}; expected one of ${known}`,
    }));
  }
  const field = issue.path.join('.') || 'the file';
  const found = issue.path.length ? ` is ${show(issue.input as never)};` : ':';
  return [{ offset: offsetOf(document, issue.path), message: `${field}${found} ${issue.message}` }];
}

function readDocuments(documents: readonly Document.Parsed[]): Settings | Mistake[] {
  const syntax = documents.flatMap(({ errors }) => errors).map(({ pos, message }) => ({ offset: pos[0], message }));
  if (syntax.length) return syntax.slice(0, 1);
  const [document, second] = documents.filter(({ contents }) => !isScalar(contents) || contents.value !== null);
  if (!document) return resolveSettings();
  if (second) return [{ offset: second.range[0], message: 'a second document; expected all settings in one' }];
  const { data, error } = settingsSchema.safeParse(document.toJS() ?? {}, { reportInput: true });
  return error ? error.issues.flatMap((issue) => mistakesOf(issue, document)) : resolveSettings(data);
}

/** Reads settings in YAML or JSON. Throws an error with one `source:line: cause` line for each mistake. */
export function parseSettings(text: string, source: string): Settings {
  if (text.length > MAX_LENGTH) throw new Error(`${source}: settings are limited to ${MAX_LENGTH / 1024} KiB`);
  const lineCounter = new LineCounter();
  let result: Settings | Mistake[];
  try {
    result = readDocuments(parseAllDocuments(text, { lineCounter, prettyErrors: false, logLevel: 'error' }));
  } catch (error) {
    // An unknown alias, such as an unquoted `*-ci`, is found only when the values are read.
    throw new Error(`${source}: ${(error as Error).message}`);
  }
  if (!Array.isArray(result)) return result;
  const lines = result.map(({ offset, message }) => `${source}:${lineCounter.linePos(offset).line}: ${message}`);
  throw new Error(lines.join('\n'));
}
