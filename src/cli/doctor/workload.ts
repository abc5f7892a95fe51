// Whether the pods run, have what they need, and keep their records.

import { OUR_CRDS } from '../../cluster/crd-definitions.ts';
import { crdState } from '../../cluster/crds.ts';
import { discover, serverVersion } from '../../cluster/discovery.ts';
import { NAME } from '../../cluster/installation.ts';
import { missingPermissions, type PolicyRule } from '../../cluster/permissions.ts';
import { at, listAt, textAt } from '../../kube/json.ts';
import { nameOf } from '../../kube/metadata.ts';
import { hasRelease } from '../../kube/version.ts';
import { type Finding, fail, ok, REAPPLY, readTheLog, warn } from './finding.ts';
import { flagOf, type Installed } from './installed.ts';
import { mountedTlsSecret } from './trust.ts';

const OLDEST_RELEASE = 21;

export async function checkVersion({ api }: Installed): Promise<Finding> {
  const version = await serverVersion(api);
  const text = `the API server is at ${version.text}`;
  return hasRelease(version, OLDEST_RELEASE) ? ok(text) : fail(text, `upgrade to 1.${OLDEST_RELEASE} or later`);
}

export async function checkEndpoints({ api, namespace, container }: Installed): Promise<Finding> {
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

export async function checkPermissions(installed: Installed): Promise<Finding> {
  const { api, namespace, settings, pod } = installed;
  const owners = await Promise.all(settings.ownerKinds.map((kind) => discover(api, kind)));
  const more = owners.flatMap((each): PolicyRule[] =>
    each ? [{ apiGroups: [each.group], resources: [each.plural], verbs: ['get'] }] : [],
  );
  const user = `system:serviceaccount:${namespace}:${textAt(pod, ['serviceAccountName']) ?? NAME}`;
  const groups = ['system:authenticated', 'system:serviceaccounts', `system:serviceaccounts:${namespace}`];
  const needs = { namespace, issuesCertificates: !mountedTlsSecret(installed), more };
  const missing = await missingPermissions(api, needs, { user, groups });
  if (!missing.length) return ok('its account has all that the settings need');
  return fail(`${user} may not ${missing.join(', ')}`, `${REAPPLY}; name an irregular plural in ownerResources`);
}

export async function checkCrds({ api }: Installed): Promise<Finding> {
  const states = await Promise.all(OUR_CRDS.map((crd) => crdState(api, nameOf(crd) ?? '')));
  const present = states.filter(({ state }) => state !== 'absent');
  const stuck = present.find(({ state }) => state !== 'established');
  if (stuck) return fail(`${stuck.name} is ${stuck.state}`, `see why with: kubectl describe crd ${stuck.name}`);
  if (!present.length) return ok('none is installed, so only Jobs are sent; usher crds install adds them');
  return ok(`established: ${present.map(({ name }) => name.split('.')[0]).join(', ')}`);
}

export async function checkAuditTrail({ api, namespace, container }: Installed): Promise<Finding> {
  const variable = listAt(container, ['env']).find((each) => at(each, ['name']) === 'USHER_AUDIT_STORE');
  const store = flagOf(container, '--audit-store') ?? textAt(variable, ['value']);
  // A URL may hold a password.
  if (store) return ok(store.includes('://') ? 'kept in PostgreSQL' : `kept in SQLite, at ${store}`);
  if (!variable) {
    const remedy = 'set auditStore.secretName or auditStore.sqlite.enabled, or ship the logs';
    return warn('kept only in pod logs, for as long as the cluster keeps those', remedy);
  }
  const [name, key = ''] = ['name', 'key'].map((field) => textAt(variable, ['valueFrom', 'secretKeyRef', field]));
  if (!name) return ok('kept in the store that USHER_AUDIT_STORE names');
  const secret = await api.find(`/api/v1/namespaces/${namespace}/secrets/${name}`);
  if (textAt(secret, ['data', key])) return ok(`kept in the database that the Secret ${name} names`);
  return fail(`the Secret ${name} has no key ${key}`, 'create it, with the postgres:// URL as its value');
}
