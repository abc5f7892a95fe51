import type { Decision } from './decision.ts';
import { REVIEW_API_VERSION } from './review.ts';

/** Joins our record to the API server's audit event, and keeps the essentials there when pod logs are gone. */
function auditAnnotations({ outcome = 'skipped', findings, changes }: Decision, id: string): Record<string, string> {
  const acting = outcome === 'skipped' ? findings : findings.filter((finding) => finding.outcome !== 'skipped');
  const rules = acting.map(({ rule }) => rule).filter((rule, index, all) => rule !== all[index - 1]);
  const annotations: Record<string, string> = { id, outcome, rules: rules.join(',') };
  if (changes.length) annotations.paths = changes.map(({ path }) => path).join(',');
  return annotations;
}

/**
 * The AdmissionReview that answers a request, as JSON. `JSON.stringify` takes time for each character, so the fixed
 * parts and the base64, which need no escaping, are kept from it.
 */
export function responseText(uid: string, decision: Decision, recordId: string | undefined): string {
  const { refusal, patch, warnings } = decision;
  let fields = `"uid":${JSON.stringify(uid)},"allowed":${!refusal}`;
  if (refusal) fields += `,"status":${JSON.stringify(refusal)}`;
  if (patch.length)
    fields += `,"patchType":"JSONPatch","patch":"${Buffer.from(JSON.stringify(patch)).toString('base64')}"`;
  if (warnings.length) fields += `,"warnings":${JSON.stringify(warnings)}`;
  if (recordId) fields += `,"auditAnnotations":${JSON.stringify(auditAnnotations(decision, recordId))}`;
  return `{"apiVersion":"${REVIEW_API_VERSION}","kind":"AdmissionReview","response":{${fields}}}`;
}
