// Certificate rotation. Its stage is derived from the certificates alone, so any replica can take the next step.

import { certificatesIn, distrust, expiryOf, hostsOf, isIssuedBy, isPair, isValidAt, servesHost } from './inspect.ts';
import { CA_LIFETIME_MS, issueCa, issueLeaf, LEAF_LIFETIME_MS, type ServingPair } from './issue.ts';

const LEAF_RENEWAL_MS = LEAF_LIFETIME_MS / 3;

/** `ca` holds every CA that is trusted, newest first; `caKey` is the key of the newest. */
export interface Certificates extends ServingPair {
  caKey: string;
}

export interface RotationOptions {
  now: Date;
  host: string;
  /** True once these certificates have been published long enough for every replica and API server to have them. */
  settled: boolean;
  /** What an administrator asked to have replaced. */
  asked?: string;
}

export function certificatesToData({ ca, caKey, cert, key }: Certificates): Record<string, string> {
  return { 'ca.crt': ca, 'ca.key': caKey, 'tls.crt': cert, 'tls.key': key };
}

/** Returns undefined if the Secret is empty or damaged. */
export function certificatesFromData(data: Record<string, string>): Certificates | undefined {
  const { 'ca.crt': ca = '', 'ca.key': caKey = '', 'tls.crt': cert = '', 'tls.key': key = '' } = data;
  if (!isPair({ cert, key }) || !isPair({ cert: ca, key: caKey })) return undefined;
  const [signer] = certificatesIn(ca);
  return signer.ca && signer.publicKey.asymmetricKeyType === 'rsa' ? { ca, caKey, cert, key } : undefined;
}

async function withNewLeaf(
  { ca, caKey }: Pick<Certificates, 'ca' | 'caKey'>,
  hosts: readonly string[],
  now: Date,
): Promise<Certificates> {
  const signer = { cert: certificatesIn(ca)[0].toString(), key: caKey };
  return { ca, caKey, ...(await issueLeaf(signer, hosts, { now, lifetimeMs: LEAF_LIFETIME_MS })) };
}

async function nextLeaf(current: Certificates, { now, host, settled, asked }: RotationOptions): Promise<Certificates> {
  const [signer, ...older] = certificatesIn(current.ca);
  const [leaf] = certificatesIn(current.cert);
  const isDue = asked === 'leaf' || expiryOf(leaf).getTime() - now.getTime() < LEAF_RENEWAL_MS;
  const isSwitched = isIssuedBy(leaf, signer);
  if (distrust(current.cert, current.ca, host, now) || (isSwitched ? isDue : settled)) {
    // Names are only ever added, or two servers with different ones would reissue for ever.
    return withNewLeaf(current, [...hostsOf(leaf), ...(servesHost(leaf, host) ? [] : [host])], now);
  }
  return isSwitched && settled && older.length ? { ...current, ca: signer.toString() } : current;
}

/** One step: publish a new CA beside the old, switch the leaf, or drop the old CA. Returns `current` if none is due. */
export async function nextCertificates(
  current: Certificates | undefined,
  options: RotationOptions,
): Promise<Certificates> {
  const { now, host, asked } = options;
  if (current && asked !== 'ca') {
    const [signer] = certificatesIn(current.ca);
    const outlivesLeaf = expiryOf(signer).getTime() - now.getTime() > LEAF_LIFETIME_MS;
    if (isValidAt(signer, now) && outlivesLeaf) return nextLeaf(current, options);
  }
  const { cert, key: caKey } = await issueCa({ now, lifetimeMs: CA_LIFETIME_MS });
  if (!current) return withNewLeaf({ ca: cert, caKey }, [host], now);
  return nextLeaf({ ...current, ca: cert + current.ca, caKey }, { now, host, settled: false });
}
