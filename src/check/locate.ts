// Where in its file a finding belongs, and what to call its object.

import type { Change, Finding } from '../admission/decision.ts';
import { fromPointer, type Path, textAt } from '../kube/json.ts';
import { nameOf } from '../kube/metadata.ts';
import { lineOf } from '../manifest/document.ts';
import type { Result } from './result.ts';

export interface Located {
  finding: Finding;
  /** What its rule changed, or would have. */
  changes: readonly Change[];
  line: number;
}

export function lineIn({ manifest, root }: Result, field: Path = []): number {
  return lineOf(manifest.source, manifest, [...root, ...field]);
}

export function locatedFindings(result: Result): Located[] {
  return result.calls.flatMap(({ decision }) =>
    decision.findings.map((finding) => {
      const made = finding.outcome === 'mutated' ? decision.changes.filter(({ rule }) => rule === finding.rule) : [];
      const changes = finding.proposed ?? made;
      const { field, message, recorded } = decision.causes.get(finding)?.violation ?? {};
      const line = lineIn(result, changes[0] ? fromPointer(changes[0].path, null) : field);
      // A record leaves out a message that may quote any value. The author of the manifest may see it.
      return { finding: recorded && message ? { ...finding, reason: message } : finding, changes, line };
    }),
  );
}

export function titleOf({ manifest, isChild, request: { kind, namespace, name, object } }: Result): string {
  const prefix = namespace ? `${namespace}/` : '';
  if (isChild) return `the ${kind.kind} of ${manifest.object.kind} ${prefix}${nameOf(manifest.object) ?? ''}`;
  return `${kind.kind} ${prefix}${name || nameOf(object) || `${textAt(object, ['metadata', 'generateName']) ?? ''}*`}`;
}

/** A remark for an output format that has no place for it. */
export function remarkOn(result: Result, text: string, line = lineIn(result)): string {
  return `${result.manifest.source.name}:${line}: ${titleOf(result)}: ${text}`;
}

export function notesOf(result: Result): string[] {
  return result.notes.map((note) => remarkOn(result, note));
}
