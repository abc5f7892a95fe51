// Where a pod's persistent volumes let it run.

import { at, type Json, type JsonObject, listAt, textAt, textEntriesAt } from '../../../kube/json.ts';
import { type Resource, resourceOf } from '../../../kube/kinds.ts';
import { annotationOf, LABELS } from '../../../kube/metadata.ts';
import { NODE_NAME_KEY, type NodeIndex, type NodeSet } from '../../../kube/node-index.ts';
import { eligibleNodes, termRequirements } from '../../../kube/scheduling.ts';
import { equals, expressionRequirements } from '../../../kube/selectors.ts';
import type { Attributes } from '../../rule.ts';

const CLAIM = resourceOf('v1', 'PersistentVolumeClaim');
const VOLUME = resourceOf('v1', 'PersistentVolume', false);
const STORAGE_CLASS = resourceOf('storage.k8s.io/v1', 'StorageClass', false);
export const STORAGE: readonly Resource[] = [CLAIM, VOLUME, STORAGE_CLASS];

const TOPOLOGY_LABEL = /^(topology|failure-domain\.beta)\.kubernetes\.io\/(zone|region)$/;
/** A pod with more would cost more reads than its answer has time for. */
const MAX_CLAIMS = 32;

function nodesOfVolume(volume: JsonObject, nodes: NodeIndex): NodeSet {
  const terms = listAt(volume, ['spec', 'nodeAffinity', 'required', 'nodeSelectorTerms']).map(termRequirements);
  // The scheduler also keeps a pod in the zones that its volume's labels list, on nodes that have such labels.
  const outsideZones = textEntriesAt(volume, LABELS)
    .filter(([key]) => TOPOLOGY_LABEL.test(key))
    .map(([key, zones]) =>
      nodes.matching([
        { key, operator: 'Exists', values: [] },
        { key, operator: 'NotIn', values: zones.split('__') },
      ]),
    );
  return outsideZones.reduce((set, outside) => set & ~outside, eligibleNodes(nodes, { requirements: [], terms }));
}

/** Returns undefined if the claim may yet be bound to a volume that someone made by hand, which can be anywhere. */
async function nodesOfClaim(
  claim: Json | undefined,
  nodes: NodeIndex,
  { read }: Attributes,
): Promise<NodeSet | undefined> {
  const volumeName = textAt(claim, ['spec', 'volumeName']);
  if (volumeName) {
    const volume = await read(VOLUME, volumeName);
    return volume && nodesOfVolume(volume, nodes);
  }
  const selected = annotationOf(claim, 'volume.kubernetes.io/selected-node');
  if (selected) return nodes.matching([equals(NODE_NAME_KEY, selected)]);
  const className = textAt(claim, ['spec', 'storageClassName']);
  const storageClass = className === undefined ? undefined : await read(STORAGE_CLASS, className);
  if (!storageClass || storageClass.provisioner === 'kubernetes.io/no-provisioner') return undefined;
  const terms = listAt(storageClass, ['allowedTopologies']).map((term) =>
    expressionRequirements(term, ['matchLabelExpressions']).map((each) => ({ ...each, operator: 'In' })),
  );
  return eligibleNodes(nodes, { requirements: [], terms });
}

async function nodesOfPodVolume(volume: Json, nodes: NodeIndex, attributes: Attributes): Promise<NodeSet | undefined> {
  const name = textAt(volume, ['persistentVolumeClaim', 'claimName']);
  const isBound = (claim: JsonObject): boolean => textAt(claim, ['spec', 'volumeName']) !== undefined;
  return nodesOfClaim(
    name ? await attributes.read(CLAIM, name, isBound) : at(volume, ['ephemeral', 'volumeClaimTemplate']),
    nodes,
    attributes,
  );
}

/** An ephemeral volume that names no class gets the default one, which provisions volumes wherever they are needed. */
export function claimingVolumes(spec: Json | undefined): Json[] {
  return listAt(spec, ['volumes']).filter(
    (volume) =>
      at(volume, ['persistentVolumeClaim']) ||
      at(volume, ['ephemeral', 'volumeClaimTemplate', 'spec', 'storageClassName']) !== undefined,
  );
}

/** The nodes that can have all of these volumes. Returns undefined if that is not settled yet. */
export async function nodesForVolumes(
  volumes: readonly Json[],
  nodes: NodeIndex,
  attributes: Attributes,
): Promise<NodeSet | undefined> {
  if (volumes.length > MAX_CLAIMS) return undefined;
  const sets = await Promise.all(volumes.map((volume) => nodesOfPodVolume(volume, nodes, attributes)));
  return sets.reduce((all, set) => (all === undefined || set === undefined ? undefined : all & set), nodes.all);
}
