import type { Asker, ClusterState, OwnerLookup, OwnerQuery } from '../kube/cluster-state.ts';
import type { JsonObject } from '../kube/json.ts';
import type { Family } from '../kube/kinds.ts';
import type { Context } from '../policy/rule.ts';
import type { Settings } from '../policy/settings.ts';
import type { Verdict } from './findings.ts';
import type { AdmissionRequest } from './review.ts';

/** One request on its way through the rules. */
export interface Case {
  object: JsonObject;
  settings: Settings;
  context: Context;
  exemption: string | undefined;
  verdict: Verdict;
}

export interface Circumstances {
  settings: Settings;
  facts: ClusterState;
  /** How long the caller will wait for the decision. */
  timeoutMs: number;
}

export function contextOf(request: AdmissionRequest, family: Family, circumstances: Circumstances): Context {
  const { settings, facts, timeoutMs } = circumstances;
  let deadline: number | undefined;
  let owners: Map<string, Promise<OwnerLookup>> | undefined;
  // All look-ups share half of the caller's time, so that it hears our answer rather than giving up on us.
  const asker = (): Asker => {
    deadline ??= performance.now() + timeoutMs / 2;
    return { user: request.userInfo, timeoutMs: deadline - performance.now() };
  };
  return {
    family,
    namespace: request.namespace || undefined,
    dryRun: request.dryRun === true,
    defaultOs: settings.values.defaultOs,
    ownerKinds: settings.ownerKinds,
    cluster: facts,
    owner(query: OwnerQuery): Promise<OwnerLookup> {
      owners ??= new Map();
      const key = `${query.group}/${query.kind}/${query.name}`;
      const lookup = owners.get(key) ?? facts.owner(query, asker());
      owners.set(key, lookup);
      return lookup;
    },
    mayUpdateFinalizers: (owner) => facts.mayUpdateFinalizers(owner, asker()),
  };
}
