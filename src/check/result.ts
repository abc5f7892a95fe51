// What `check` found for one write, and what that amounts to.

import type { Finding } from '../admission/decision.ts';
import type { Call } from '../audit/record.ts';
import type { Path } from '../kube/json.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { Manifest } from '../manifest/manifests.ts';

export interface Result {
  manifest: Manifest;
  request: AdmissionRequest;
  /** The request is a controller's, for an object that it would create from the manifest. */
  isChild: boolean;
  /** Where the request's object, or its template, is written in the manifest. */
  root: Path;
  calls: Call[];
  /** What the user should know, and no rule says. */
  notes: string[];
}

/** What fails a check, besides a refusal. */
export interface FailOptions {
  failOnChange?: boolean;
  failOnWarning?: boolean;
}

export function isDenied({ calls }: Result): boolean {
  return calls.some(({ decision }) => decision.refusal);
}

export function isChanged(result: Result): boolean {
  return result.calls.some(({ decision }) => decision.patch.length) && !isDenied(result);
}

/** A finding that the writer is warned of, or that would be a refusal if its rule were enforced. */
export function isWarning({ outcome, mode }: Finding): boolean {
  return outcome === 'warned' || outcome === 'would-deny' || (outcome === 'would-mutate' && mode === 'warn');
}

export function isFailure(result: Result, { failOnChange, failOnWarning }: FailOptions): boolean {
  if (isDenied(result) || (failOnChange && isChanged(result))) return true;
  return failOnWarning === true && result.calls.some(({ decision }) => decision.findings.some(isWarning));
}
