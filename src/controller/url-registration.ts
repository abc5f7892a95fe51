// For a webhook that runs outside the cluster. Inside one, the chart owns the configurations.

import { type Api, hasStatus } from '../cluster/api.ts';
import { serverVersion } from '../cluster/discovery.ts';
import { at, listAt } from '../kube/json.ts';
import { hasRelease } from '../kube/version.ts';
import { PHASES } from '../policy/rule.ts';
import { MATCH_CONDITIONS_SINCE, type WebhookEntry, webhookManifests } from '../policy/webhook-entries.ts';
import { type ClientAccess, clientConfigFor, readConfigurations } from './configurations.ts';
import { CONFIGURATION_KINDS, configurationsPath, NAME } from './installation.ts';

/** Makes sure that no installation inside the cluster would be disturbed, and that the namespace exists. */
export async function prepareForUrl(api: Api, namespace: string): Promise<void> {
  const webhooks = (await readConfigurations(api)).flatMap(({ object }) => listAt(object, ['webhooks']));
  if (webhooks.some((webhook) => at(webhook, ['clientConfig', 'service']))) {
    throw new Error(`${NAME} is installed in this cluster; uninstall it before you register another with --url`);
  }
  if (await api.find(`/api/v1/namespaces/${namespace}`)) return;
  await api.call('POST', '/api/v1/namespaces', { body: { metadata: { name: namespace } } }).catch((error) => {
    if (!hasStatus(error, 409)) throw error;
  });
}

export async function registerUrl(
  api: Api,
  address: { url: string; namespace: string },
  access: ClientAccess,
  entries: readonly WebhookEntry[],
): Promise<void> {
  const withConditions = hasRelease(await serverVersion(api), MATCH_CONDITIONS_SINCE);
  for (const phase of PHASES) {
    const clientConfig = clientConfigFor(phase, address, access);
    const webhooks = webhookManifests(entries, phase, address.namespace, withConditions).map((entry) => ({
      ...entry,
      clientConfig,
    }));
    const kind = CONFIGURATION_KINDS[phase];
    await api.call('PATCH', `${configurationsPath(phase)}/${NAME}`, {
      query: { fieldManager: NAME, force: 'true' },
      contentType: 'application/apply-patch+yaml',
      body: { apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name: NAME }, webhooks },
    });
  }
}
