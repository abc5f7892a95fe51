// Whether the webhook's records are kept.

import { at, listAt, textAt } from '../kube/json.ts';
import { type Diagnosis, fail, ok, warn } from './diagnosis.ts';
import { flagOf, type Installed } from './installed.ts';

export async function checkAuditTrail({ api, namespace, container }: Installed): Promise<Diagnosis> {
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
