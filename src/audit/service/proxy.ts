// Reaches the audit service as an auditor does: with the read key, through the API server's service proxy.

import { type Api, hasStatus } from '../../cluster/api.ts';
import { listAt } from '../../kube/json.ts';
import { readSecret } from './keys.ts';
import { AUDIT_SERVICE, AUDITOR_ROLE, KEY_HEADER, PROXY_NAME, READER_SECRET } from './names.ts';
import type { ServiceGet } from './remote-source.ts';

/** The service cannot be used, and `remedy` says what to do about it. */
export class ServiceError extends Error {
  constructor(
    readonly fault: 'forbidden' | 'unavailable',
    readonly summary: string,
    readonly remedy: string,
  ) {
    super(`${summary}\nTo mend it, ${remedy}\nUntil then, --pod-logs reads what the webhook's pods still have`);
  }
}

function forbidden(namespace: string, { message }: Error): ServiceError {
  const command = `kubectl -n ${namespace} create rolebinding NAME --role=${AUDITOR_ROLE} --user=USER`;
  return new ServiceError(
    'forbidden',
    `you may not read the audit service (${message})`,
    `have an administrator run: ${command}`,
  );
}

function unavailable(namespace: string, cause: string): ServiceError {
  const remedy =
    `see why with: kubectl -n ${namespace} describe pod/${AUDIT_SERVICE}-0 pvc/${AUDIT_SERVICE}. ` +
    'If the claim is Pending, set auditStore.sqlite.storageClassName, or auditStore.secretName for PostgreSQL';
  return new ServiceError('unavailable', `the audit service is not available: ${cause}`, remedy);
}

/** Someone who may read the pods' logs but no Secret can still learn that there is no service. */
async function isKnownToBeAbsent(api: Api, namespace: string): Promise<boolean> {
  const query = { labelSelector: `app.kubernetes.io/name=${AUDIT_SERVICE}` };
  return api.call('GET', `/api/v1/namespaces/${namespace}/pods`, { query }).then(
    (pods) => listAt(pods, ['items']).length === 0,
    () => false,
  );
}

/** Returns undefined if the installation has no audit service. Rejects with a `ServiceError`, as does the result. */
export async function findService(api: Api, namespace: string): Promise<ServiceGet | undefined> {
  const readKey = async (): Promise<string> => (await readSecret(api, namespace, READER_SECRET))('key');
  let key: string;
  try {
    key = await readKey();
  } catch (error) {
    if (hasStatus(error, 404) || (hasStatus(error, 403) && (await isKnownToBeAbsent(api, namespace)))) return undefined;
    throw hasStatus(error, 403) ? forbidden(namespace, error) : error;
  }
  if (!key) throw unavailable(namespace, 'it has not started yet');

  const base = `/api/v1/namespaces/${namespace}/services/${PROXY_NAME}/proxy`;
  const get: ServiceGet = (path, query) => api.stream(base + path, query, { headers: { [KEY_HEADER]: key } });
  return (path, query) =>
    get(path, query)
      .catch(async (error) => {
        // A service that has restarted has another key.
        if (!hasStatus(error, 401)) throw error;
        key = await readKey();
        return get(path, query);
      })
      .catch((error) => {
        if (hasStatus(error, 403)) throw forbidden(namespace, error);
        throw hasStatus(error, 0, 500, 502, 503) ? unavailable(namespace, error.message) : error;
      });
}
