import { type Lookup, MISSING, type ObjectRef } from '../kube/cluster-state.ts';
import type { JsonObject } from '../kube/json.ts';
import { CRON_JOB, formatGroupKind, JOB, kindOf, sameKind } from '../kube/kinds.ts';
import { keyOf, nameOf, namespaceOf } from '../kube/metadata.ts';
import { CURRENT_VERSION } from '../kube/version.ts';
import type { ClusterSource } from './state.ts';

/** A current cluster that holds nothing, and in which everyone may do everything. */
const EMPTY: ClusterSource = {
  version: () => CURRENT_VERSION,
  list: async (_resource, keep) => ({ items: () => new Map(), find: async (name) => keep({ metadata: { name } }) }),
  get: async () => MISSING,
  can: async () => true,
};

/** The source `beneath`, as if these objects were applied to it. An owner that is already there keeps its identity. */
export function fileSource(objects: readonly JsonObject[], beneath: ClusterSource = EMPTY): ClusterSource {
  const byKey = new Map(objects.map((object) => [keyOf(kindOf(object), namespaceOf(object), nameOf(object)), object]));
  const namespacedKinds = new Set([JOB, CRON_JOB, ...objects.filter(namespaceOf).map(kindOf)].map(formatGroupKind));

  function get(wanted: ObjectRef): Lookup {
    if (!wanted.namespace && namespacedKinds.has(formatGroupKind(wanted))) return { state: 'namespaced' };
    // A manifest with no namespace lands in whichever one it is applied to.
    const object = byKey.get(keyOf(wanted, wanted.namespace, wanted.name)) ?? byKey.get(keyOf(wanted, '', wanted.name));
    return object ? { state: 'found', object } : MISSING;
  }

  return {
    ...beneath,
    async list(resource, keep) {
      const { items, find } = await beneath.list(resource, keep);
      const own = objects
        .filter((each) => sameKind(kindOf(each), resource))
        .map((each) => [nameOf(each) ?? '', keep(each)] as const);
      const merged = own.length ? new Map([...items(), ...own]) : undefined;
      return { items: () => merged ?? items(), find };
    },
    async get(wanted, requester) {
      const existing = await beneath.get(wanted, requester);
      return existing.state === 'missing' ? get(wanted) : existing;
    },
  };
}
