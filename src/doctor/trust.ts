// Whether the API server would accept our certificate, and we its token.

import { entriesOf, type RegisteredEntry } from '../controller/configurations.ts';
import { hostOf, TLS_SECRET, TOKEN_SECRET } from '../controller/installation.ts';
import { at, listAt, textAt } from '../kube/json.ts';
import { secretData, secretsPath } from '../kube/secret.ts';
import { certificatesIn, distrust, expiryOf } from '../pki/inspect.ts';
import { DAY_MS } from '../pki/issue.ts';
import { tokenMatcher, tokensFromData } from '../pki/tokens.ts';
import { type Diagnosis, fail, ok, readTheLog, warn } from './diagnosis.ts';
import type { Installed } from './installed.ts';

const WARNING_DAYS = 14;

function entries(installed: Installed): RegisteredEntry[] {
  return installed.configurations.flatMap((each) => entriesOf(each, installed));
}

async function readSecret({ api, namespace }: Installed, name: string): Promise<Record<string, string>> {
  return secretData(await api.find(`${secretsPath(namespace)}/${name}`));
}

function podsRepairIt({ namespace, url }: Installed): string {
  return url ? 'start usher serve, which repairs this' : `a running pod repairs this; ${readTheLog(namespace)}`;
}

/** The Secret of a certificate that is not of our own issuing. */
export function mountedTlsSecret({ pod }: Installed): string | undefined {
  const volume = listAt(pod, ['volumes']).find((each) => at(each, ['name']) === 'tls');
  return textAt(volume, ['secret', 'secretName']);
}

async function withCertificate(
  installed: Installed,
  judge: (chain: string, remedy: string) => Diagnosis,
): Promise<Diagnosis> {
  const mounted = mountedTlsSecret(installed);
  const name = mounted ?? TLS_SECRET;
  const remedy = mounted
    ? `renew the Secret ${name}, and check tls.caBundle or cert-manager's CA injector`
    : podsRepairIt(installed);
  const chain = (await readSecret(installed, name))['tls.crt'];
  if (chain) return judge(chain, remedy);
  if (installed.url) return warn('the certificate is not kept in the cluster', "check the server's --tls-dir");
  return fail(`the Secret ${name} holds no certificate`, remedy);
}

export function checkTrust(installed: Installed): Promise<Diagnosis> {
  return withCertificate(installed, (chain, remedy) => {
    const host = hostOf(installed);
    const all = entries(installed);
    if (!all.length) return warn('no entry calls the webhook', 'mend the registration first');
    for (const { name, caBundle } of all) {
      const problem = caBundle ? distrust(chain, caBundle, host, new Date()) : 'it has no caBundle';
      if (problem) return fail(`${name}: ${problem}`, remedy);
    }
    return ok(`every caBundle vouches for ${host}`);
  });
}

export function checkExpiry(installed: Installed): Promise<Diagnosis> {
  return withCertificate(installed, (chain, remedy) => {
    const expiry = expiryOf(certificatesIn(chain)[0]);
    const days = Math.floor((expiry.getTime() - Date.now()) / DAY_MS);
    if (days < 0) return fail(`the certificate expired on ${expiry.toISOString()}`, remedy);
    const text = `the certificate is good for ${days} more days`;
    return days < WARNING_DAYS ? warn(text, remedy) : ok(text);
  });
}

export async function checkToken(installed: Installed): Promise<Diagnosis> {
  const tokens = tokensFromData(await readSecret(installed, TOKEN_SECRET));
  if (!tokens) return fail(`the Secret ${TOKEN_SECRET} holds no token`, podsRepairIt(installed));
  const matches = tokenMatcher(tokens);
  const stale = entries(installed).find(({ token }) => !matches(token));
  if (stale) return fail(`the path of ${stale.name} lacks the token`, podsRepairIt(installed));
  return ok(`issued on ${tokens.issued.toISOString()}`);
}
