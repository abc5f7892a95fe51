import { type Api, connect, hasStatus } from '../../cluster/api.ts';
import { NAME } from '../../cluster/installation.ts';
import { credentialsFromFiles, podCredentials } from '../../cluster/kubeconfig.ts';
import { liveFacts } from '../../cluster/live-facts.ts';
import { missingPermissions, type Needs } from '../../cluster/permissions.ts';
import { podNamespace } from '../../cluster/pod.ts';
import { upkeep } from '../../cluster/upkeep.ts';
import { prepareForUrl, registerUrl } from '../../cluster/url-registration.ts';
import { redactTokens } from '../../pki/tokens.ts';
import { reportCluster } from '../../server/state-metrics.ts';
import { liveTlsDir } from './live-tls.ts';
import type { Parts, Surroundings } from './surroundings.ts';

async function checkPermissions(api: Api, needs: Needs): Promise<void> {
  const missing = await missingPermissions(api, needs).catch((error) => {
    throw hasStatus(error, 401) ? new Error(`the API server at ${api.server} does not accept our credentials`) : error;
  });
  if (!missing.length) return;
  throw new Error(
    `this account may not ${missing.join(', ')}; bind it to the ClusterRole ${NAME} and to the Role ${NAME} in ${needs.namespace}, as the chart does`,
  );
}

function rethrowRedacted({ message }: Error): never {
  throw new Error(redactTokens(message));
}

export async function withCluster({ flags, settings, metrics, log }: Parts): Promise<Surroundings> {
  const { kubeconfig, context, url, tlsDir, failClosed = false } = flags;
  const files = tlsDir === undefined ? undefined : liveTlsDir(tlsDir, log);
  const api = connect(kubeconfig ? credentialsFromFiles([kubeconfig], context) : podCredentials());
  const namespace = flags.namespace ?? podNamespace() ?? NAME;
  await checkPermissions(api, { namespace, issuesCertificates: !files });
  if (url) await prepareForUrl(api, namespace);

  const listeners: (() => void)[] = [];
  const [facts, keeper] = await Promise.all([
    liveFacts(api, { log, version: flags.clusterVersion }),
    upkeep(api, {
      location: { namespace, url },
      overlapMs: flags.rotationOverlap * 1000,
      // Behind the Service, whoever issues the certificates also writes the bundle.
      foreignCa: files && (() => (url && files.current().ca) || undefined),
      onCertificates() {
        for (const listener of listeners) listener();
      },
      log,
    }),
  ]);
  files?.onChange(keeper.wake);
  reportCluster(metrics.registry, {
    ages: () => ({ ...facts.ages(), registration: keeper.ageSeconds() }),
    isRegistered: keeper.isRegistered,
  });

  async function register(): Promise<void> {
    if (!url) return;
    const installation = { namespace, failClosed, settings: settings.current() };
    await registerUrl(api, url, keeper.access(), installation).catch(rethrowRedacted);
  }

  return {
    facts,
    pair: files ?? { current: keeper.certificates, onChange: (listener) => listeners.push(listener) },
    acceptsToken: keeper.acceptsToken,
    async announce() {
      await keeper.start().catch(rethrowRedacted);
      await register();
      settings.onChange(() => register().catch(({ message }) => log.error({ cause: message }, 'cannot register')));
    },
    retire: keeper.stop,
  };
}
