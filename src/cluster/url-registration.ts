// For a webhook that runs outside the cluster. Inside one, the chart owns the configurations.

import { type Installation, PHASES, webhookEntries } from '../admission/registration.ts';
import type { Phase } from '../rules/parts/rule.ts';
import { type Api, hasStatus } from './api.ts';

export const NAME = 'kube-usher';

const KINDS: Record<Phase, string> = {
  mutate: 'MutatingWebhookConfiguration',
  validate: 'ValidatingWebhookConfiguration',
};

export interface Endpoint {
  url: string;
  token: string;
  caBundle: string;
}

export function configurationPath(phase: Phase): string {
  return `/apis/admissionregistration.k8s.io/v1/${KINDS[phase].toLowerCase()}s/${NAME}`;
}

export async function ensureNamespace(api: Api, name: string): Promise<void> {
  if (await api.find(`/api/v1/namespaces/${name}`)) return;
  await api.call('POST', '/api/v1/namespaces', { body: { metadata: { name } } }).catch((error) => {
    if (!hasStatus(error, 409)) throw error;
  });
}

export async function registerUrl(
  api: Api,
  { url, token, caBundle }: Endpoint,
  installation: Installation,
): Promise<void> {
  for (const phase of PHASES) {
    const clientConfig = { url: `${url}/${phase}/${token}`, caBundle: Buffer.from(caBundle).toString('base64') };
    const webhooks = webhookEntries(phase, installation).map((entry) => ({ ...entry, clientConfig }));
    await api.call('PATCH', configurationPath(phase), {
      query: { fieldManager: NAME, force: 'true' },
      contentType: 'application/apply-patch+yaml',
      body: { apiVersion: 'admissionregistration.k8s.io/v1', kind: KINDS[phase], metadata: { name: NAME }, webhooks },
    });
  }
}
