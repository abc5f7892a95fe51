import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from 'node:tls';
import { scratch } from '../../harness/paths.ts';
import { available, onPath } from '../../harness/programs.ts';

/** The certificate that a new connection to this URL is shown. */
export async function servedCertificate({ url }: { url: string }) {
  const socket = connect({ port: Number(new URL(url).port), host: '127.0.0.1', rejectUnauthorized: false });
  await once(socket, 'secureConnect');
  const certificate = socket.getPeerX509Certificate()?.toString();
  socket.destroy();
  return certificate;
}

/** A P-256 pair, good for a server at 127.0.0.1, for a client and as a CA. It is self-signed unless given an issuer. */
export function opensslPair(name: string, issuer?: { certFile: string; keyFile: string }) {
  const dir = scratch();
  const [certFile, keyFile] = [join(dir, 'tls.crt'), join(dir, 'tls.key')];
  const request = 'req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256'.split(' ');
  const names = ['-subj', `/CN=${name}`, '-addext', 'subjectAltName=IP:127.0.0.1'];
  const signer = issuer ? ['-CA', issuer.certFile, '-CAkey', issuer.keyFile] : [];
  execFileSync('openssl', [...request, ...names, ...signer, '-out', certFile, '-keyout', keyFile], { stdio: 'pipe' });
  return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
}

export const hasOpenssl = () => available(onPath('openssl'), 'openssl', 'install it');
