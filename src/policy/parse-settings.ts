import type * as z from 'zod';
import { show } from '../kube/format.ts';
import type { Path } from '../kube/json.ts';
import { lineOf } from '../manifest/document.ts';
import { located, sourceOf } from '../manifest/source.ts';
import { yamlDocuments } from '../manifest/yaml-documents.ts';
import { BUILTIN_RULES } from './builtin/index.ts';
import type { Rule } from './rule.ts';
import { type GivenSettings, settingsSchema } from './settings.ts';

const MAX_LENGTH = 256 * 1024;
const MAX_MISTAKES = 20;

interface Mistake {
  path: Path;
  message: string;
}

function mistakesOf(issue: z.core.$ZodIssue): Mistake[] {
  const path = issue.path as Path;
  if (issue.code === 'unrecognized_keys') {
    return issue.keys.map((key) => ({
      path: [...path, key],
      message: `unknown key ${show([...path, key].join('.'))}; ${issue.message}`,
    }));
  }
  const found = path.length ? `${path.join('.')} is ${show(issue.input as never)};` : 'the file:';
  return [{ path, message: `${found} ${issue.message}` }];
}

/** Reads settings in YAML or JSON. Throws an error with one `name:line: cause` line for each mistake. */
export function parseSettings(text: string, name: string, rules: readonly Rule[] = BUILTIN_RULES): GivenSettings {
  if (text.length > MAX_LENGTH) throw new Error(`${name}: settings are limited to ${MAX_LENGTH / 1024} KiB`);
  const source = sourceOf(name, text);
  const documents = located(source, () => [...yamlDocuments(source.text, { strict: true })]);
  const [span, second] = documents.filter(({ value }) => value !== null);
  if (!span) return {};
  if (second)
    throw new Error(`${name}:${source.lineAt(second.start - 1)}: a second document; expected all settings in one`);
  const { data, error } = settingsSchema(rules).safeParse(span.value, { reportInput: true });
  if (!error) return data;
  const mistakes = error.issues.flatMap(mistakesOf).slice(0, MAX_MISTAKES);
  throw new Error(
    mistakes.map(({ path, message }) => `${name}:${lineOf(source, { span, path })}: ${message}`).join('\n'),
  );
}
