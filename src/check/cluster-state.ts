// The cluster that manifests are checked against: the live one, then `--objects`, then the inputs themselves.

import type { CheckFlags } from '../cli/check/flags.ts';
import { remark } from '../cli/output/terminal.ts';
import { fileFacts } from '../cluster/file-facts.ts';
import type { ClusterState } from '../kube/cluster-state.ts';
import { at, type JsonObject, type Path } from '../kube/json.ts';
import { without } from '../kube/json-edit.ts';
import { LABELS } from '../kube/metadata.ts';
import { readObjects } from '../manifest/files.ts';
import { UID_LABEL } from '../policy/builtin/kubeadm/plan.ts';

const UID: Path = ['metadata', 'uid'];
const ASSIGNED: readonly Path[] = [UID, [...LABELS, UID_LABEL]];

export interface LiveCluster {
  facts: ClusterState;
  /** That of the kubeconfig's context. */
  namespace: string | undefined;
  close(): void;
}

function dropping(paths: readonly Path[], object: JsonObject): JsonObject {
  return paths.reduce((rest, path) => (at(rest, path) === undefined ? rest : without(rest, path)), object);
}

/** Applied with a uid that the cluster does not have, an object is garbage-collected within seconds. */
function givenObjects({ objects = [], output, trustUids }: CheckFlags): JsonObject[] {
  const given = readObjects(objects);
  return output !== 'yaml' || trustUids ? given : given.map((object) => dropping(ASSIGNED, object));
}

export function factsOf(inputs: readonly JsonObject[], flags: CheckFlags, live?: LiveCluster): ClusterState {
  const existing = fileFacts(givenObjects(flags), flags.clusterVersion, live?.facts);
  // A cluster gives each new object a uid of its own, whatever its manifest says.
  const planned = inputs.map((object) => dropping([UID], object));
  const facts = fileFacts(planned, flags.clusterVersion, existing);
  if (!live && !flags.clusterVersion) {
    remark(`Assuming Kubernetes ${facts.version().text}; set another with --cluster-version.`);
  }
  return facts;
}
