// Whether the pods run, and have what they need.

import { crdState } from '../cluster/crds.ts';
import { discover, serverVersion } from '../cluster/discovery.ts';
import { NAME } from '../controller/installation.ts';
import { missingPermissions, type PolicyRule } from '../controller/permissions.ts';
import { at, listAt, textAt } from '../kube/json.ts';
import { nameOf } from '../kube/metadata.ts';
import { hasRelease } from '../kube/version.ts';
import { OUR_CRDS } from '../policy/builtin/crds.ts';
import { type Diagnosis, fail, ok, REAPPLY, readTheLog, warn } from './diagnosis.ts';
import type { Installed } from './installed.ts';
import { mountedTlsSecret } from './trust.ts';

const OLDEST_RELEASE = 21;

export async function checkVersion({ api }: Installed): Promise<Diagnosis> {
  const version = await serverVersion(api);
  const text = `the API server is at ${version.text}`;
  return hasRelease(version, OLDEST_RELEASE) ? ok(text) : fail(text, `upgrade to 1.${OLDEST_RELEASE} or later`);
}

export async function checkEndpoints({ api, namespace, container }: Installed): Promise<Diagnosis> {
  if (!container) return fail(`there is no Deployment ${namespace}/${NAME}`, `${REAPPLY}, or pass --namespace`);
  const slices = await api.call('GET', `/apis/discovery.k8s.io/v1/namespaces/${namespace}/endpointslices`, {
    query: { labelSelector: `kubernetes.io/service-name=${NAME}` },
  });
  const ready = listAt(slices, ['items'])
    .flatMap((slice) => listAt(slice, ['endpoints']))
    .filter((endpoint) => at(endpoint, ['conditions', 'ready']) !== false)
    // A dual-stack Service lists each pod twice.
    .map((endpoint) => textAt(endpoint, ['targetRef', 'name']) ?? textAt(endpoint, ['addresses', 0]));
  const { size } = new Set(ready);
  if (!size) return fail('no pod is ready', `run kubectl -n ${namespace} describe pods, and ${readTheLog(namespace)}`);
  return size > 1 ? ok(`${size} pods are ready`) : warn('only one pod is ready', 'run two, so that one can restart');
}

export async function checkPermissions(installed: Installed): Promise<Diagnosis> {
  const { api, namespace, policies, pod } = installed;
  const owners = await Promise.all(policies.ownerKinds.map((kind) => discover(api, kind)));
  const more = [...owners, ...policies.reads].flatMap((each): PolicyRule[] =>
    each ? [{ apiGroups: [each.group], resources: [each.plural], verbs: ['get'] }] : [],
  );
  const user = `system:serviceaccount:${namespace}:${textAt(pod, ['serviceAccountName']) ?? NAME}`;
  const groups = ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${namespace}`];
  const needs = { namespace, issuesCertificates: !mountedTlsSecret(installed), more };
  const missing = await missingPermissions(api, needs, { user, groups });
  if (!missing.length) return ok('its account has all that the settings need');
  return fail(`${user} may not ${missing.join(', ')}`, `${REAPPLY}; name an irregular plural in ownerResources`);
}

export async function checkCrds({ api }: Installed): Promise<Diagnosis> {
  const states = await Promise.all(OUR_CRDS.map((crd) => crdState(api, nameOf(crd) ?? '')));
  const present = states.filter(({ state }) => state !== 'absent');
  const stuck = present.find(({ state }) => state !== 'established');
  if (stuck) return fail(`${stuck.name} is ${stuck.state}`, `see why with: kubectl describe crd ${stuck.name}`);
  if (!present.length) return ok('none is installed, so their rules are idle; usher crds install adds them');
  return ok(`established: ${present.map(({ name }) => name.split('.')[0]).join(', ')}`);
}
