import type { ClusterState, Lookup, ObjectRef, Requester } from '../kube/cluster-state.ts';
import { textAt } from '../kube/json.ts';
import { kindOf, POD, sameKind } from '../kube/kinds.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { OverrideSubject } from '../policy/overrides.ts';
import type { Attributes, Target } from '../policy/rule.ts';

export interface AdmitOptions {
  policies: PolicySet;
  cluster: ClusterState;
  /** How long the caller will wait for the decision. */
  timeoutMs: number;
}

const always = (): boolean => true;

export function attributesOf(
  request: AdmissionRequest,
  target: Target,
  options: AdmitOptions,
  subject: OverrideSubject = { request, now: Date.now() },
): Attributes {
  const { policies, cluster, timeoutMs } = options;
  const owners = new Map<string, Promise<Lookup>>();
  // All look-ups share half of the caller's time, so that it hears our answer before it gives up on us.
  const deadline = performance.now() + timeoutMs / 2;
  const timeLeft = (): number => deadline - performance.now();
  const requester = (): Requester => ({ user: request.userInfo, timeoutMs: timeLeft() });
  const namespace = request.namespace || undefined;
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
    controller(reference) {
      const [name = '', uid] = [textAt(reference, ['name']), textAt(reference, ['uid'])];
      // Only Pods come in bursts. A Job must see an annotation that its CronJob got a moment ago.
      const { group, kind } = kindOf(reference);
      return cluster.read(
        { group, kind, name, namespace, uid, metadataOnly: true },
        timeLeft(),
        sameKind(target, POD) ? always : undefined,
      );
    },
    read: ({ group, kind }, name, lasts = always) => cluster.read({ group, kind, name, namespace }, timeLeft(), lasts),
    modeOf: (rule) => policies.modeFor(rule, subject).mode,
  };
}
