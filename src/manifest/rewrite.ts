// Documents written out again as YAML, with some of their objects changed.

import { isDeepStrictEqual } from 'node:util';
import { at, child, type Json, type JsonObject, type Path } from '../kube/json.ts';
import { treeOf } from './document.ts';
import type { Manifest, ManifestDocument } from './manifests.ts';
import { blockText } from './render.ts';
import { located, type SourceFile, TextError, type TextSpan } from './source.ts';
import { parseYaml } from './syntax.ts';
import { applyTextEdits, type TextEdit, textEditsFor } from './text-edits.ts';
import { type ValueReader, valueReader } from './values.ts';

/** Returns a changed copy that shares all unchanged parts with the original. */
export type Transform = (object: JsonObject) => JsonObject;

/** A value that may be an integer too long for a number, in any base. */
const LONG_NUMBER = /[\s:,[][-+]?\d[\da-fox_]{15}/i;

/** Merges, anchors, tags, explicit keys, blocks of text and flow maps, or something that looks like one. */
const UNUSUAL_SYNTAX = /(^|[\s,[])(<<|&\w|[!?|>{])/;

/** Aliases need no limit here: the text passed that check when it was first read. */
function exactReader(base: number): ValueReader {
  return valueReader({ base, allowance: { left: Number.POSITIVE_INFINITY }, exact: true });
}

function replacedAt(root: Json | undefined, [step, ...rest]: Path, transform: Transform): Json {
  if (step === undefined) return transform(root as JsonObject);
  const value = replacedAt(child(root, step), rest, transform);
  return Array.isArray(root) ? root.with(Number(step), value) : { ...(root as JsonObject), [step]: value };
}

function readsAs(text: string, value: Json): boolean {
  try {
    return isDeepStrictEqual(exactReader(0).read(parseYaml(text, { start: 0, end: text.length })), value);
  } catch (error) {
    if (error instanceof TextError) return false;
    throw error;
  }
}

/** Returns undefined if the edited text would not read back as intended. */
function editedSpan(source: SourceFile, span: TextSpan, transforms: [Path, Transform][]): string | undefined {
  const [tree, reader] = [treeOf(source, span), exactReader(span.start)];
  const before = reader.read(tree);
  const after = transforms.reduce((root, [path, transform]) => replacedAt(root, path, transform), before);
  const original = source.text.slice(span.start, span.end);
  const edits = textEditsFor({ text: original, tree, reader }, before, after);
  const text = applyTextEdits(original, edits);
  // Reading back takes a third of the whole run, and whole lines added to a plain document cannot go wrong.
  const addsLines = ({ start, end }: TextSpan): boolean => start === end && original[start - 1] === '\n';
  const isSafe = edits.length > 0 && edits.every(addsLines) && !UNUSUAL_SYNTAX.test(original);
  return isSafe || readsAs(text, after) ? text : undefined;
}

function documentText({ lineEnding }: SourceFile, body: string, heading = ''): string {
  return `${`--- ${heading}`.trimEnd()}\n${body}`.replaceAll('\n', lineEnding);
}

/** The document's text, edited in place. Returns undefined if it is JSON, or its layout cannot be edited. */
export function editedDocument(
  document: ManifestDocument,
  transformOf: (manifest: Manifest) => Transform | undefined,
): string | undefined {
  const { source, manifests } = document;
  if (document.format !== 'yaml') return undefined;
  const bySpan = new Map<TextSpan, [Path, Transform][]>();
  for (const manifest of manifests) {
    const transform = transformOf(manifest);
    if (!transform) continue;
    const transforms = bySpan.get(manifest.span) ?? [];
    transforms.push([manifest.path, transform]);
    bySpan.set(manifest.span, transforms);
  }
  const edits: TextEdit[] = [];
  for (const [span, transforms] of bySpan) {
    const text = editedSpan(source, span, transforms);
    if (text === undefined) return undefined;
    edits.push({ start: span.start - document.start, end: span.end - document.start, text });
  }
  const body = applyTextEdits(source.text.slice(document.start, document.end), edits);
  return body || document.heading ? documentText(source, body, document.heading) : '';
}

/** Writes objects afresh, each as a document of its own, without their comments. */
export function documentWriter(): (manifest: Manifest, transform?: Transform) => string {
  let last: { span: TextSpan; exact: Json | undefined } | undefined;
  return ({ source, span, path, object }, transform = (same) => same) => {
    if (last?.span !== span) {
      const rounded = LONG_NUMBER.test(source.text.slice(span.start, span.end));
      last = {
        span,
        exact: rounded ? located(source, () => exactReader(span.start).read(treeOf(source, span))) : undefined,
      };
    }
    return documentText(
      source,
      blockText(transform({ ...object, ...(at(last.exact, path) as JsonObject | undefined) })),
    );
  };
}
