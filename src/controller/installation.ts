// The names and API paths of an installation's objects.

import type { Phase } from '../policy/rule.ts';

/** The default namespace, and the name of every object but the Secrets. */
export const NAME = 'kube-usher';
export const TLS_SECRET = `${NAME}-tls`;
export const TOKEN_SECRET = `${NAME}-token`;
/** The private key that signs the audit trail. */
export const SIGNING_KEY_SECRET = `${NAME}-signing-key`;
/** The public keys, which auditors may read. */
export const KEYRING_SECRET = `${NAME}-keyring`;

export const CONFIGURATION_KINDS: Record<Phase, string> = {
  mutate: 'MutatingWebhookConfiguration',
  validate: 'ValidatingWebhookConfiguration',
};

export function configurationResource(phase: Phase): string {
  return `${CONFIGURATION_KINDS[phase].toLowerCase()}s`;
}

export function configurationsPath(phase: Phase): string {
  return `/apis/admissionregistration.k8s.io/v1/${configurationResource(phase)}`;
}

/** Where the API server finds us: at a base URL, else behind the Service in the namespace. */
export interface WebhookLocation {
  namespace: string;
  url?: string;
}

/** The name that the API server expects in our certificate. */
export function hostOf({ namespace, url }: WebhookLocation): string {
  return url ? new URL(url).hostname.replace(/^\[|\]$/g, '') : `${NAME}.${namespace}.svc`;
}
