import { randomBytes } from 'node:crypto';
import { connect } from '../../cluster/api.ts';
import { credentialsFromFiles, podCredentials } from '../../cluster/kubeconfig.ts';
import { liveFacts } from '../../cluster/live-facts.ts';
import { podNamespace } from '../../cluster/pod.ts';
import { ensureNamespace, NAME, registerUrl } from '../../cluster/url-registration.ts';
import { issueServingPair } from '../../pki/issue.ts';
import { readTlsDir } from '../../pki/tls-dir.ts';
import type { Parts, Surroundings } from './surroundings.ts';

export async function withCluster({ flags, settings, log }: Parts): Promise<Surroundings> {
  const { kubeconfig, context, url, tlsDir, failClosed = false } = flags;
  if (!url) throw new Error('--kubeconfig needs --url');
  const api = connect(kubeconfig ? credentialsFromFiles([kubeconfig], context) : podCredentials());
  const namespace = flags.namespace ?? podNamespace() ?? NAME;
  const facts = await liveFacts(api, { log, version: flags.clusterVersion });
  const pair = await (tlsDir ? readTlsDir(tlsDir) : issueServingPair([new URL(url).hostname.replace(/^\[|\]$/g, '')]));
  const token = randomBytes(16).toString('hex');
  const register = (): Promise<void> =>
    registerUrl(api, { url, token, caBundle: pair.ca }, { namespace, failClosed, settings: settings.current() });

  return {
    facts,
    pair,
    acceptsToken: (given) => given === token,
    async announce() {
      await ensureNamespace(api, namespace);
      await register();
      settings.onChange(() => register().catch(({ message }) => log.error({ cause: message }, 'cannot register')));
    },
  };
}
