import type { ClusterState, Lookup, ObjectRef, Requester } from '../kube/cluster-state.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Attributes, Target } from '../policy/rule.ts';

export interface AdmitOptions {
  policies: PolicySet;
  cluster: ClusterState;
  /** How long the caller will wait for the decision. */
  timeoutMs: number;
}

export function attributesOf(request: AdmissionRequest, target: Target, options: AdmitOptions): Attributes {
  const { policies, cluster, timeoutMs } = options;
  const owners = new Map<string, Promise<Lookup>>();
  // All look-ups share half of the caller's time, so that it hears our answer before it gives up on us.
  const deadline = performance.now() + timeoutMs / 2;
  const requester = (): Requester => ({ user: request.userInfo, timeoutMs: deadline - performance.now() });
  return {
    request,
    target,
    settings: policies.settings,
    ownerKinds: policies.ownerKinds,
    cluster,
    owner(owner: ObjectRef): Promise<Lookup> {
      const key = `${owner.group}/${owner.kind}/${owner.name}`;
      const lookup = owners.get(key) ?? cluster.owner(owner, requester());
      owners.set(key, lookup);
      return lookup;
    },
    mayUpdateFinalizers: (owner) => cluster.mayUpdateFinalizers(owner, requester()),
  };
}
