// The manifests as the webhook would leave them, fit for `kubectl apply -f -`. All else is a remark.

import type { Remark } from '../kube/format.ts';
import { at, type JsonObject } from '../kube/json.ts';
import type { Manifest, ManifestDocument } from '../manifest/manifests.ts';
import { documentWriter, editedDocument, type Transform } from '../manifest/rewrite.ts';
import { patched } from './api-server.ts';
import { asNew } from './apply.ts';
import { locatedFindings, notesOf, remarkOn } from './locate.ts';
import { isReview, REVIEWED_OBJECT } from './requests.ts';
import { isDenied, type Result } from './result.ts';

function reportProblems(result: Result, remark: Remark): void {
  notesOf(result).forEach(remark);
  const isProblem = ({ outcome }: { outcome: string }): boolean => outcome !== 'mutated' && outcome !== 'skipped';
  if (!result.calls.some(({ decision }) => decision.findings.some(isProblem))) return;
  for (const { finding, line } of locatedFindings(result)) {
    if (isProblem(finding)) remark(remarkOn(result, `${finding.outcome} ${finding.rule}: ${finding.reason}`, line));
  }
}

function transformOf(result: Result | undefined, remark: Remark): Transform | undefined {
  if (!result) return undefined;
  const patch = result.calls[0]?.decision.patch.filter(({ path }) => !path.startsWith('/metadata/managedFields'));
  if (!patch?.length) return undefined;
  const causes = result.calls.flatMap(({ decision }) => [...decision.causes.values()]);
  const provisional = causes.find((cause) => cause.provisional)?.provisional;
  if (!provisional) return (object) => patched(object, patch);
  remark(remarkOn(result, `left for the webhook to fill, since ${provisional}`));
  return undefined;
}

/** A review cannot be applied, but the object that it holds can. */
function reviewedObject(result: Result, transform: Transform | undefined, remark: Remark): Transform | undefined {
  const { operation, subResource } = result.request;
  if (subResource || (operation !== 'CREATE' && operation !== 'UPDATE')) {
    remark(remarkOn(result, 'left out, since this review is of no manifest'));
    return undefined;
  }
  return (review) => {
    const object = at(review, REVIEWED_OBJECT) as JsonObject;
    return asNew(transform?.(object) ?? object);
  };
}

function documentText(document: ManifestDocument, results: ReadonlyMap<Manifest, Result>, remark: Remark): string {
  const { manifests, source } = document;
  const transforms = new Map(manifests.map((manifest) => [manifest, transformOf(results.get(manifest), remark)]));
  if (!manifests.some(({ object }) => isReview(object))) {
    const edited = editedDocument(document, (manifest) => transforms.get(manifest));
    if (edited !== undefined) return edited;
    if (document.format === 'yaml')
      remark(`${source.name}:${source.lineAt(document.start)}: written afresh, without its comments`);
  }
  const write = documentWriter();
  const written = manifests.map((manifest) => {
    const result = results.get(manifest);
    if (!result || !isReview(manifest.object)) return write(manifest, transforms.get(manifest));
    const transform = reviewedObject(result, transforms.get(manifest), remark);
    return transform ? write(manifest, transform) : '';
  });
  return written.join('');
}

/** A pipe applies whatever it is given, and with `--prune` deletes the rest. So it gets everything or nothing. */
export function yamlOutput(
  documents: readonly ManifestDocument[],
  results: readonly Result[],
  remark: Remark,
): string[] {
  for (const result of results) reportProblems(result, remark);
  if (results.some(isDenied)) {
    remark('No YAML is printed, since the webhook would deny part of it.');
    return [];
  }
  // The webhook fills each Job or Pod by the facts of its own day. Written into a template, today's would stick.
  const byManifest = new Map(results.filter(({ isChild }) => !isChild).map((result) => [result.manifest, result]));
  return documents.map((document) => documentText(document, byManifest, remark));
}
