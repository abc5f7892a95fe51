// Installs and removes CRDs, but only ever changes one that is still exactly as we left it.

import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { at, isObject, type Json, type JsonObject, listAt, textAt } from '../kube/json.ts';
import { annotationOf, isBeingDeleted, nameOf, uidOf } from '../kube/metadata.ts';
import { type Api, hasStatus, resourcePath } from './api.ts';

const SPEC_HASH = 'kube-usher.io/spec-hash';
const WAIT_SECONDS = 30;
const MAX_CONFLICTS = 5;

export interface CrdState {
  name: string;
  state: 'established' | 'not established' | 'being deleted' | 'absent';
  ours: boolean;
}

export type InstallResult = 'created' | 'replaced' | 'unchanged' | 'left alone';

function crdPath(name = '', apiVersion = 'apiextensions.k8s.io/v1'): string {
  return `/apis/${apiVersion}/customresourcedefinitions${name && `/${encodeURIComponent(name)}`}`;
}

function specHash(crd: JsonObject): string {
  const sorted = (_key: string, value: Json): Json =>
    isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return createHash('sha256').update(JSON.stringify(crd.spec, sorted)).digest('hex');
}

function isOurs(crd: JsonObject | undefined): crd is JsonObject {
  return crd !== undefined && annotationOf(crd, SPEC_HASH) === specHash(crd);
}

function stateOf(crd: JsonObject | undefined): CrdState['state'] {
  if (!crd) return 'absent';
  if (isBeingDeleted(crd)) return 'being deleted';
  const established = listAt(crd, ['status', 'conditions']).find((each) => at(each, ['type']) === 'Established');
  return at(established, ['status']) === 'True' ? 'established' : 'not established';
}

export async function crdState(api: Api, name: string): Promise<CrdState> {
  const crd = await api.find(crdPath(name));
  return { name, state: stateOf(crd), ours: isOurs(crd) };
}

export async function waitForCrds(api: Api, names: readonly string[], wanted: CrdState['state']): Promise<void> {
  const deadline = Date.now() + WAIT_SECONDS * 1000;
  for (const name of names) {
    for (let { state } = await crdState(api, name); state !== wanted; { state } = await crdState(api, name)) {
      if (Date.now() > deadline)
        throw new Error(`${name} is still ${state} after ${WAIT_SECONDS} s; see kubectl describe crd ${name}`);
      await sleep(100);
    }
  }
}

/** The hash is of the spec as stored, since the API server fills in defaults. Returns true if the spec is new. */
async function stamp(api: Api, name: string): Promise<boolean> {
  const stored = await api.call('GET', crdPath(name));
  if (annotationOf(stored, SPEC_HASH) === specHash(stored)) return false;
  const body = { metadata: { annotations: { [SPEC_HASH]: specHash(stored) } } };
  await api.call('PATCH', crdPath(name), { body, contentType: 'application/merge-patch+json' });
  return true;
}

async function write(api: Api, crd: JsonObject): Promise<InstallResult> {
  const name = nameOf(crd) ?? '';
  const apiVersion = textAt(crd, ['apiVersion']);
  const existing = await api.find(crdPath(name));
  if (!existing) {
    await api.call('POST', crdPath('', apiVersion), { body: crd });
    await stamp(api, name);
    return 'created';
  }
  // Replacing Deckhouse's own CRD would cut out the conversion webhook that it patches in.
  if (!isOurs(existing)) return 'left alone';
  const annotations = { ...(at(crd, ['metadata', 'annotations']) as JsonObject), [SPEC_HASH]: specHash(existing) };
  const resourceVersion = at(existing, ['metadata', 'resourceVersion']);
  const body = { ...crd, metadata: { ...(crd.metadata as JsonObject), annotations, resourceVersion } };
  await api.call('PUT', crdPath(name, apiVersion), { body });
  return (await stamp(api, name)) ? 'replaced' : 'unchanged';
}

export async function installCrd(api: Api, crd: JsonObject): Promise<InstallResult> {
  for (let conflicts = 0; ; conflicts++) {
    try {
      return await write(api, crd);
    } catch (error) {
      if (hasStatus(error, 404)) throw new Error(`${nameOf(crd)}: this cluster does not serve ${crd.apiVersion}`);
      if (!hasStatus(error, 409) || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}

async function hasObjects(api: Api, crd: JsonObject): Promise<boolean> {
  const served = listAt(crd, ['spec', 'versions']).find((version) => at(version, ['served']) === true);
  const path = resourcePath({
    group: textAt(crd, ['spec', 'group']) ?? '',
    version: textAt(served, ['name']) ?? '',
    plural: textAt(crd, ['spec', 'names', 'plural']) ?? '',
  });
  return listAt(await api.call('GET', path, { query: { limit: '1' } }), ['items']).length > 0;
}

/** Deleting a CRD deletes its objects, so without `force` nothing is removed while any of ours has one. */
export async function removeCrds(api: Api, names: readonly string[], force: boolean): Promise<string[]> {
  const ours = (await Promise.all(names.map((name) => api.find(crdPath(name))))).filter(isOurs);
  const inUse = await Promise.all(ours.map((crd) => !force && hasObjects(api, crd)));
  const blockers = ours.filter((_, index) => inUse[index]).map(nameOf);
  if (blockers.length) {
    throw new Error(
      `nothing was removed: ${blockers.join(', ')} still hold objects; delete them, or pass --force to lose them`,
    );
  }
  for (const crd of ours)
    await api.call('DELETE', crdPath(nameOf(crd)), { body: { preconditions: { uid: uidOf(crd) } } });
  const removed = ours.map((crd) => nameOf(crd) ?? '');
  await waitForCrds(api, removed, 'absent');
  return removed;
}
