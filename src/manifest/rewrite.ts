// Documents written out again as YAML, with some of their objects changed.

import { isDeepStrictEqual } from 'node:util';
import { at, child, type Json, type JsonObject, type Path } from '../kube/json.ts';
import { treeOf } from './document.ts';
import type { Manifest, ManifestDocument } from './manifests.ts';
import { blockText } from './render.ts';
import { located, type Source, type Span, TextError } from './source.ts';
import { parseYaml } from './syntax.ts';
import { type Splice, spliced, splicesFor } from './text-edits.ts';
import { type ValueReader, valueReader } from './values.ts';

/** Gives a changed copy that shares all unchanged parts with the original. */
export type Revision = (object: JsonObject) => JsonObject;

/** A value that may be an integer too long for a number, in any base. */
const LONG_NUMBER = /[\s:,[][-+]?\d[\da-fox_]{15}/i;

/** Merges, anchors, tags, explicit keys, blocks of text and flow maps, or something that looks like one. */
const UNUSUAL_SYNTAX = /(^|[\s,[])(<<|&\w|[!?|>{])/;

/** The text was within its allowance when it was first read. */
function exactReader(base: number): ValueReader {
  return valueReader({ base, allowance: { left: Number.POSITIVE_INFINITY }, exact: true });
}

function replacedAt(root: Json | undefined, [step, ...rest]: Path, revision: Revision): Json {
  if (step === undefined) return revision(root as JsonObject);
  const value = replacedAt(child(root, step), rest, revision);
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

/** Nothing if the edited text would not read back as intended. */
function revisedSpan(source: Source, span: Span, revisions: [Path, Revision][]): string | undefined {
  const [tree, reader] = [treeOf(source, span), exactReader(span.start)];
  const before = reader.read(tree);
  const after = revisions.reduce((root, [path, revision]) => replacedAt(root, path, revision), before);
  const original = source.text.slice(span.start, span.end);
  const splices = splicesFor({ text: original, tree, reader }, before, after);
  const text = spliced(original, splices);
  // Reading back takes a third of the whole run, and whole lines added to a plain document cannot go wrong.
  const addsLines = ({ start, end }: Span): boolean => start === end && original[start - 1] === '\n';
  const routine = splices.length > 0 && splices.every(addsLines) && !UNUSUAL_SYNTAX.test(original);
  return routine || readsAs(text, after) ? text : undefined;
}

/** The document's own text, edited in place. Nothing if it is JSON, or is laid out in a way that cannot be edited. */
export function editedDocument(
  { source, piece, manifests }: ManifestDocument,
  revisionOf: (manifest: Manifest) => Revision | undefined,
): string | undefined {
  if (piece.format !== 'yaml') return undefined;
  const bySpan = new Map<Span, [Path, Revision][]>();
  for (const manifest of manifests) {
    const revision = revisionOf(manifest);
    if (!revision) continue;
    const revisions = bySpan.get(manifest.span) ?? [];
    revisions.push([manifest.path, revision]);
    bySpan.set(manifest.span, revisions);
  }
  const splices: Splice[] = [];
  for (const [span, revisions] of bySpan) {
    const text = revisedSpan(source, span, revisions);
    if (text === undefined) return undefined;
    splices.push({ start: span.start - piece.start, end: span.end - piece.start, text });
  }
  const body = spliced(source.text.slice(piece.start, piece.end), splices);
  return body || piece.heading ? `${`--- ${piece.heading}`.trimEnd()}\n${body}` : '';
}

/** Writes objects afresh, each as a document of its own, without their comments. */
export function documentWriter(): (manifest: Manifest, revision?: Revision) => string {
  let last: { span: Span; exact: Json | undefined } | undefined;
  return ({ source, span, path, object }, revision = (same) => same) => {
    if (last?.span !== span) {
      const rounded = LONG_NUMBER.test(source.text.slice(span.start, span.end));
      last = {
        span,
        exact: rounded ? located(source, () => exactReader(span.start).read(treeOf(source, span))) : undefined,
      };
    }
    return `---\n${blockText(revision({ ...object, ...(at(last.exact, path) as JsonObject | undefined) }))}`;
  };
}
