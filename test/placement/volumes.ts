// Volumes and their claims. The objects of one volume share a name.

import { merged } from './workloads.ts';

const ACCESS = { accessModes: ['ReadWriteOnce'] };

export const mounting = (claimName: string) => ({
  pod: { volumes: [{ name: claimName, persistentVolumeClaim: { claimName } }] },
});

/** The part of a PersistentVolume that ties it to some nodes. */
export const tiedTo = (...matchExpressions: object[]) => ({
  spec: { nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions }] } } },
});

export const claimSpec = (spec: object) => ({ ...ACCESS, resources: { requests: { storage: '1Gi' } }, ...spec });

export function claim(name: string, namespace: string, spec: object) {
  return { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name, namespace }, spec: claimSpec(spec) };
}

function volume(name: string, ...more: object[]) {
  const spec = { ...ACCESS, capacity: { storage: '1Gi' }, hostPath: { path: '/data' } };
  return merged({ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name }, spec }, ...more);
}

/** A class whose claims stay unbound until the scheduler has chosen a node. */
export function waitingClass(name: string, provisioner = 'kubernetes.io/no-provisioner') {
  const volumeBindingMode = 'WaitForFirstConsumer';
  return { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', metadata: { name }, provisioner, volumeBindingMode };
}

export function boundVolume(name: string, namespace: string, more: object = {}) {
  return [volume(name, more), claim(name, namespace, { volumeName: name })];
}

/** A free local disk, in a class of its own. */
export function freeVolume(name: string, more: object) {
  return [waitingClass(name), volume(name, { spec: { storageClassName: name } }, more)];
}
