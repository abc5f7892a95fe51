// The API server's part in a write: it calls the mutating hook, applies the patch, and calls the validating hook.

import type { PatchOperation } from '../admission/decision.ts';
import { admit } from '../admission/engine.ts';
import type { Call } from '../audit/record.ts';
import type { ClusterState } from '../kube/cluster-state.ts';
import { fromPointer, type JsonObject, type Path, textAt } from '../kube/json.ts';
import { without, withValue } from '../kube/json-edit.ts';
import { NAMESPACE } from '../kube/kinds.ts';
import { hasKind, nameOf, namespaceOf } from '../kube/metadata.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Phase } from '../policy/rule.ts';
import { TIMEOUT_SECONDS } from '../policy/webhook-entries.ts';

/** As long as the random suffix that the API server gives a `generateName`. */
const NAME_SUFFIX = 'xxxxx';

/** One call of the webhook. */
export type Webhook = (phase: Phase, request: AdmissionRequest) => Promise<Call>;

/** A policy can read the whole request, so it is shown what the real write would hold. */
function asRealWrite(request: AdmissionRequest): AdmissionRequest {
  const { namespace, operation, userInfo } = request;
  const inNamespace = (object: JsonObject | null | undefined): typeof object =>
    (object &&
      namespace &&
      !namespaceOf(object) &&
      !hasKind(object, NAMESPACE) &&
      withValue(object, ['metadata', 'namespace'], namespace)) ||
    object;
  const options = { apiVersion: 'meta.k8s.io/v1', kind: operation === 'CREATE' ? 'CreateOptions' : 'UpdateOptions' };
  return {
    options,
    ...request,
    dryRun: false,
    userInfo: { ...userInfo, username: userInfo.username ?? '' },
    object: inNamespace(request.object),
    oldObject: inNamespace(request.oldObject),
  };
}

export function webhookFor(policies: PolicySet, cluster: ClusterState): Webhook {
  return async (phase, request) => {
    const decision = await admit(phase, phase === 'validate' ? asRealWrite(request) : request, {
      policies,
      cluster,
      timeoutMs: TIMEOUT_SECONDS * 1000,
    });
    // The webhook would log it and go on. Here it is most often a cluster that stopped answering, and the result is void.
    const [crash] = decision.crashes;
    if (crash) throw crash.error;
    return { phase, request, decision, clusterVersion: cluster.version().text };
  };
}

/** Also fits the manifest behind a request, which may lack a field that the patch removes, or the map that it adds to. */
export function patched(object: JsonObject, patch: readonly PatchOperation[]): JsonObject {
  return patch.reduce((current, operation) => {
    const path: Path = fromPointer(operation.path, current);
    return operation.op === 'remove' ? without(current, path) : (withValue(current, path, operation.value) ?? current);
  }, object);
}

/** As stored: the API server completes a `generateName`. */
export function named(object: JsonObject): JsonObject {
  const prefix = nameOf(object) ? undefined : textAt(object, ['metadata', 'generateName']);
  return (prefix && withValue(object, ['metadata', 'name'], prefix + NAME_SUFFIX)) || object;
}

/** `stored` is absent if the write is refused. */
export async function write(
  webhook: Webhook,
  request: AdmissionRequest,
): Promise<{ calls: Call[]; stored?: JsonObject }> {
  const mutation = await webhook('mutate', request);
  const { refusal, patch } = mutation.decision;
  if (refusal) return { calls: [mutation] };
  const object = patched(request.object ?? {}, patch);
  const validation = await webhook('validate', { ...request, object: named(object) });
  // The record must not show a name that we made up.
  const calls = [mutation, { ...validation, request: { ...request, object } }];
  return { calls, stored: validation.decision.refusal ? undefined : object };
}

/** A write of `status` to the subresource of an object that is stored as `stored`. */
export function statusWrite(
  request: AdmissionRequest,
  stored: JsonObject,
  status: JsonObject['status'],
): AdmissionRequest {
  return { ...request, operation: 'UPDATE', subResource: 'status', oldObject: stored, object: { ...stored, status } };
}
