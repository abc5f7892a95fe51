// Reads certificates with node:crypto, which unlike node-forge knows every kind of key.

import { createPrivateKey, X509Certificate } from 'node:crypto';
import { isIP } from 'node:net';
import type { KeyPair } from './issue.ts';

/** Every certificate in a PEM text. Throws if there is none, or if one is damaged. */
export function certificatesIn(pem: string): [X509Certificate, ...X509Certificate[]] {
  const blocks = pem.split(/(?=-----BEGIN CERTIFICATE-----)/).filter((each) => each.includes('BEGIN CERTIFICATE'));
  try {
    const [first = '', ...rest] = blocks;
    return [new X509Certificate(first), ...rest.map((each) => new X509Certificate(each))];
  } catch {
    throw new Error('expected certificates in PEM');
  }
}

export function expiryOf(certificate: X509Certificate): Date {
  return new Date(certificate.validTo);
}

export function isValidAt(certificate: X509Certificate, now: Date): boolean {
  return new Date(certificate.validFrom) <= now && now < expiryOf(certificate);
}

export function isIssuedBy(certificate: X509Certificate, issuer: X509Certificate): boolean {
  return certificate.checkIssued(issuer) && certificate.verify(issuer.publicKey);
}

export function hostsOf(certificate: X509Certificate): string[] {
  return [...(certificate.subjectAltName ?? '').matchAll(/(?:DNS|IP Address):([^,]+)/g)].map(([, host = '']) => host);
}

export function servesHost(certificate: X509Certificate, host: string): boolean {
  // Go ignores the common name.
  return Boolean(isIP(host) ? certificate.checkIP(host) : certificate.checkHost(host, { subject: 'never' }));
}

/** Whether the key belongs to the first certificate. False when either cannot be read. */
export function isPair({ cert, key }: KeyPair): boolean {
  try {
    return certificatesIn(cert)[0].checkPrivateKey(createPrivateKey(key));
  } catch {
    return false;
  }
}

/** Returns why a client that trusts `bundle` would refuse this chain from `host`, or undefined if it would accept it. */
export function distrust(chain: string, bundle: string, host: string, now: Date): string | undefined {
  const links = certificatesIn(chain);
  const [leaf] = links;
  if (!isValidAt(leaf, now)) return `the certificate is valid only from ${leaf.validFrom} to ${leaf.validTo}`;
  if (!servesHost(leaf, host)) return `the certificate is not for ${host}`;
  const roots = certificatesIn(bundle).filter((root) => isValidAt(root, now));
  for (const [index, link] of links.entries()) {
    if (roots.some((root) => root.raw.equals(link.raw) || isIssuedBy(link, root))) return undefined;
    const next = links[index + 1];
    if (!next || !isValidAt(next, now) || !isIssuedBy(link, next)) break;
  }
  return 'no valid CA in the bundle signed the certificate';
}

/** OpenSSL's trust settings for "trusted for client authentication", in DER. */
const TRUSTED_FOR_CLIENTS = Buffer.from('300c300a06082b06010505070302', 'hex');

/**
 * The certificate as one that OpenSSL trusts for clients even if it is an intermediate, as Go would. Node's servers
 * ignore `allowPartialTrustChain`.
 */
export function asClientAnchor({ raw }: X509Certificate): string {
  const body = Buffer.concat([raw, TRUSTED_FOR_CLIENTS])
    .toString('base64')
    .replace(/.{1,64}/g, '$&\n');
  return `-----BEGIN TRUSTED CERTIFICATE-----\n${body}-----END TRUSTED CERTIFICATE-----\n`;
}
