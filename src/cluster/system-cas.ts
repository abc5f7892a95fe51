// The CAs to trust when a kubeconfig names none. Node's own list lacks those that a company adds to its machines.

import { readdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import tls from 'node:tls';
import type { Environment } from './proxy.ts';

/** Where Debian, Red Hat, SUSE, and Alpine or macOS keep their bundle. */
const BUNDLES = [
  '/etc/ssl/certs/ca-certificates.crt',
  '/etc/pki/tls/certs/ca-bundle.crt',
  '/etc/ssl/ca-bundle.pem',
  '/etc/ssl/cert.pem',
];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/** Like Go, passes over what is missing or unreadable. */
function orNothing(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

export function systemCas(env: Environment): string[] {
  const folders = env.SSL_CERT_DIR?.split(delimiter) ?? ['/etc/ssl/certs'];
  const files = [
    ...(env.SSL_CERT_FILE ? [env.SSL_CERT_FILE] : BUNDLES),
    ...folders.flatMap((folder) => orNothing(() => readdirSync(folder).map((name) => join(folder, name)))),
    env.NODE_EXTRA_CA_CERTS ?? '',
  ];
  const fromFiles = files.flatMap((file) => orNothing(() => readFileSync(file, 'utf8').match(CERTIFICATE) ?? []));
  // From 22.15, Node can also read the macOS keychain and the Windows store.
  const fromStore = (tls as { getCACertificates?(type: string): string[] }).getCACertificates?.('system') ?? [];
  return [...new Set([...tls.rootCertificates, ...fromFiles, ...fromStore])];
}
