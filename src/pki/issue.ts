import { generateKeyPair, randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import forge from 'node-forge';

export const DAY_MS = 24 * 60 * 60 * 1000;
export const CA_LIFETIME_MS = 3650 * DAY_MS;
export const LEAF_LIFETIME_MS = 365 * DAY_MS;
/** An API server whose clock runs behind ours would refuse a certificate that starts now. */
const BACKDATE_MS = 60 * 60 * 1000;

/** A certificate and its private key, in PEM. */
export interface KeyPair {
  cert: string;
  key: string;
}

export interface Validity {
  now: Date;
  lifetimeMs: number;
}

interface Profile {
  commonName: string;
  extensions: object[];
  /** Absent for a self-signed certificate. */
  issuer?: KeyPair;
}

/** Go refuses a serial number that is negative, or that starts with a needless zero byte. */
function serialNumber(): string {
  const bytes = randomBytes(16);
  bytes[0] = ((bytes[0] ?? 0) & 0x3f) | 0x40;
  return bytes.toString('hex');
}

async function issue({ commonName, extensions, issuer }: Profile, { now, lifetimeMs }: Validity): Promise<KeyPair> {
  // node-forge would generate the key in JavaScript, and signs only with RSA.
  const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', {
    modulusLength: 2048,
    publicKeyEncoding: { type: 'spki', format: 'pem' },
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
  });
  const cert = forge.pki.createCertificate();
  cert.publicKey = forge.pki.publicKeyFromPem(publicKey);
  cert.serialNumber = serialNumber();
  cert.validity.notBefore = new Date(now.getTime() - BACKDATE_MS);
  cert.validity.notAfter = new Date(now.getTime() + lifetimeMs);
  cert.setSubject([{ name: 'commonName', value: commonName }]);
  const signer = issuer ? forge.pki.certificateFromPem(issuer.cert) : cert;
  cert.setIssuer(signer.subject.attributes);
  cert.setExtensions([
    ...extensions,
    { name: 'subjectKeyIdentifier' },
    { name: 'authorityKeyIdentifier', keyIdentifier: signer.generateSubjectKeyIdentifier().getBytes() },
  ]);
  cert.sign(forge.pki.privateKeyFromPem(issuer?.key ?? privateKey), forge.md.sha256.create());
  return { cert: forge.pki.certificateToPem(cert).replaceAll('\r\n', '\n'), key: privateKey };
}

export function issueCa(validity: Validity): Promise<KeyPair> {
  const extensions = [
    { name: 'basicConstraints', critical: true, cA: true },
    { name: 'keyUsage', critical: true, keyCertSign: true, cRLSign: true },
  ];
  // Two CAs share a bundle during a rotation, and a verifier picks among them by name.
  return issue({ commonName: `kube-usher CA ${randomBytes(4).toString('hex')}`, extensions }, validity);
}

/** A serving certificate for these DNS names and IP addresses. */
export function issueLeaf(issuer: KeyPair, hosts: readonly string[], validity: Validity): Promise<KeyPair> {
  const altNames = hosts.map((host) => (isIP(host) ? { type: 7, ip: host } : { type: 2, value: host }));
  const extensions = [
    { name: 'basicConstraints', critical: true, cA: false },
    { name: 'keyUsage', critical: true, digitalSignature: true, keyEncipherment: true },
    { name: 'extKeyUsage', serverAuth: true },
    { name: 'subjectAltName', altNames },
  ];
  return issue({ commonName: 'kube-usher', extensions, issuer }, validity);
}

/** What a TLS listener needs, and the CA by which its clients trust it. */
export interface ServingPair extends KeyPair {
  ca: string;
}

/** A new CA and a pair signed by it. The CA's key is dropped, so nothing else can ever be signed. */
export async function issueServingPair(hosts: readonly string[], lifetimeMs = LEAF_LIFETIME_MS): Promise<ServingPair> {
  const validity = { now: new Date(), lifetimeMs };
  const ca = await issueCa(validity);
  return { ...(await issueLeaf(ca, hosts, validity)), ca: ca.cert };
}
