// Whether the webhook's records are kept. Only a record that is read back from the audit service proves it.

import { randomBytes } from 'node:crypto';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ServiceStatus } from '../audit/service/app.ts';
import { AUDIT_SERVICE, STATUS_PATH } from '../audit/service/names.ts';
import { findService, ServiceError } from '../audit/service/proxy.ts';
import { remoteSource, type ServiceGet } from '../audit/service/remote-source.ts';
import { hasStatus, resourcePath } from '../cluster/api.ts';
import { at, type JsonObject, listAt } from '../kube/json.ts';
import { kindOf } from '../kube/kinds.ts';
import { type Diagnosis, fail, ok, REAPPLY, readTheLog, warn } from './diagnosis.ts';
import { flagOf, type Installed } from './installed.ts';

/** A replica sends four times a second, and tries again every second. */
const ARRIVAL_MS = 10_000;
const POLL_MS = 250;
const LOW_VOLUME = 0.15;
const ENABLE = 'set auditStore.enabled to true, or ship the logs';
const ELSEWHERE = 'choose another namespace with --probe-namespace';

function withoutService({ container }: Installed): Diagnosis {
  const hasVariable = listAt(container, ['env']).some((each) => at(each, ['name']) === 'USHER_AUDIT_STORE');
  return hasVariable || flagOf(container, '--audit-store')
    ? warn(
        'not proven, since the pods write to a store themselves',
        'watch usher_audit_store_up, or use the audit service',
      )
    : warn('kept only in pod logs, for as long as the cluster keeps those', ENABLE);
}

/** Sends a dry run with a name of its own. Returns that name, or undefined if no rule would see it. */
async function sendProbe({ api, policies, namespace: own }: Installed, namespace: string): Promise<string | undefined> {
  const rules = policies.rules.filter((rule) => rule.phase === 'mutate');
  const probe = rules.findLast((rule) => rule.probe && policies.modeOf(rule) !== 'off')?.probe as
    | JsonObject
    | undefined;
  const target = probe && policies.targetOf({ kind: kindOf(probe) });
  if (!target || namespace === own || policies.exemption(namespace, undefined)) return undefined;
  const name = `usher-doctor-${randomBytes(6).toString('hex')}`;
  const body = { ...probe, metadata: { ...(probe.metadata as JsonObject), generateName: undefined, name } };
  await api.call('POST', resourcePath(target, { namespace }), { query: { dryRun: 'All' }, body }).catch((error) => {
    // The call is recorded even if the object is then found invalid.
    if (!hasStatus(error, 422)) throw error;
  });
  return name;
}

async function arrives(get: ServiceGet, name: string): Promise<boolean> {
  const source = remoteSource(get, () => undefined);
  for (const deadline = Date.now() + ARRIVAL_MS; Date.now() < deadline; await sleep(POLL_MS)) {
    if ((await source.page({ name: [name], dryRuns: true }, { order: 'desc', limit: 1 })).length) return true;
  }
  return false;
}

function judgeStore({ store, volume, retentionTrouble }: ServiceStatus): Diagnosis {
  const arrived = `a dry run's record arrived in ${store}`;
  if (retentionTrouble) {
    return warn(
      `${arrived}, but retention fails: ${retentionTrouble}`,
      'see "Rights" in docs/audit-store.md, or enlarge the volume',
    );
  }
  if (!volume || volume.availableBytes >= volume.sizeBytes * LOW_VOLUME) return ok(arrived);
  const left = `${Math.floor(volume.availableBytes / 1024 / 1024)} MiB`;
  return warn(`${arrived}, but its volume has only ${left} left`, 'enlarge the claim, or shorten auditStore.retention');
}

async function checkService(installed: Installed, probeNamespace: string): Promise<Diagnosis> {
  const { api, namespace } = installed;
  const get = await findService(api, namespace);
  if (!get) return fail('the webhook sends its records to an audit service that is not installed', REAPPLY);
  const readStatus = async (): Promise<ServiceStatus> => (await json(await get(STATUS_PATH))) as ServiceStatus;

  let status = await readStatus();
  if (!status.trouble) {
    const name = await sendProbe(installed, probeNamespace).catch((error) => {
      if (!hasStatus(error, 400, 403, 404, 500)) throw error;
    });
    if (!name) return warn(`not proven, since no dry run in the namespace ${probeNamespace} gets a record`, ELSEWHERE);
    if (await arrives(get, name)) return judgeStore(status);
    status = await readStatus();
  }
  if (status.trouble) {
    const remedy = `mend the store, then restart the pod ${AUDIT_SERVICE}-0 if its Secret changed; the webhook holds records meanwhile`;
    return fail(`the audit service cannot write to ${status.trouble}`, remedy);
  }
  const remedy = `mend "path" if that fails too; else check that the webhook can reach ${AUDIT_SERVICE}, and ${readTheLog(namespace)}`;
  return fail(`a dry run's record did not reach the audit service in ${ARRIVAL_MS / 1000} s`, remedy);
}

export async function checkAuditTrail(installed: Installed, probeNamespace: string): Promise<Diagnosis> {
  if (!flagOf(installed.container, '--audit-service')) return withoutService(installed);
  try {
    return await checkService(installed, probeNamespace);
  } catch (error) {
    if (!(error instanceof ServiceError)) throw error;
    return error.fault === 'forbidden'
      ? warn(`not checked: ${error.summary}`, error.remedy)
      : fail(error.summary, error.remedy);
  }
}
