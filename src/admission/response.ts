import { REVIEW_API_VERSION } from '../kube/review.ts';
import type { Decision } from './decision.ts';

/** Joins our record to the API server's audit event, and keeps the essentials there when pod logs are gone. */
function auditAnnotations({ outcome = 'skipped', findings, changes }: Decision, id: string): object {
  const acting = outcome === 'skipped' ? findings : findings.filter((finding) => finding.outcome !== 'skipped');
  const rules = [...new Set(acting.map(({ rule }) => rule))].join();
  return { id, outcome, rules, paths: changes.map(({ path }) => path).join() || undefined };
}

/** The AdmissionReview that answers a request, as JSON. */
export function responseText(uid: string, decision: Decision, recordId: string | undefined): string {
  const { refusal, patch, warnings } = decision;
  const response = {
    uid,
    allowed: !refusal,
    status: refusal,
    patchType: patch.length ? 'JSONPatch' : undefined,
    patch: patch.length ? Buffer.from(JSON.stringify(patch)).toString('base64') : undefined,
    warnings: warnings.length ? warnings : undefined,
    auditAnnotations: recordId && auditAnnotations(decision, recordId),
  };
  return JSON.stringify({ apiVersion: REVIEW_API_VERSION, kind: 'AdmissionReview', response });
}
