import { type Api, connect } from '../cluster/api.ts';
import { credentialsFromFiles, podCredentials } from '../cluster/kubeconfig.ts';
import { podNamespace } from '../cluster/pod.ts';
import { clusterState } from '../cluster/state.ts';
import { watchedSource } from '../cluster/watched-source.ts';
import { clusterClock } from '../controller/clock.ts';
import { NAME, SIGNING_KEY_SECRET } from '../controller/installation.ts';
import { missingPermissions, type Needs } from '../controller/permissions.ts';
import { createReconciler } from '../controller/reconciler.ts';
import { prepareForUrl, registerUrl } from '../controller/url-registration.ts';
import { redactTokens } from '../pki/tokens.ts';
import { watchTlsDir } from './certwatcher.ts';
import type { Runtime, RuntimeInputs } from './runtime.ts';
import { reportCluster } from './state-metrics.ts';

async function checkPermissions(api: Api, needs: Needs): Promise<void> {
  const missing = await missingPermissions(api, needs);
  if (!missing.length) return;
  throw new Error(
    `this account may not ${missing.join(', ')}; bind it to the ClusterRole ${NAME} and to the Role ${NAME} in ${needs.namespace}, as the chart does`,
  );
}

function rethrowRedacted({ message }: Error): never {
  throw new Error(redactTokens(message));
}

export async function withCluster({ flags, policies, metrics, log, env }: RuntimeInputs): Promise<Runtime> {
  const { kubeconfig, context, url, tlsDir } = flags;
  if (flags.auditKey)
    throw new Error(
      `--audit-key is for running standalone; with a cluster, the key is in the Secret ${SIGNING_KEY_SECRET}`,
    );
  const files = tlsDir === undefined ? undefined : watchTlsDir(tlsDir, log);
  const api = connect(kubeconfig ? credentialsFromFiles([kubeconfig], context, env) : podCredentials());
  const namespace = flags.namespace ?? podNamespace() ?? NAME;
  await checkPermissions(api, { namespace, issuesCertificates: !files });
  if (url) await prepareForUrl(api, namespace);

  const clock = clusterClock(api, log);
  const listeners: (() => void)[] = [];
  const source = await watchedSource(api, log, flags.clusterVersion);
  const [cluster, reconciler] = await Promise.all([
    clusterState(source, flags.clusterVersion),
    createReconciler(api, {
      location: { namespace, url },
      overlapMs: flags.rotationOverlap * 1000,
      // Behind the Service, whoever issues the certificates also writes the bundle.
      externalCa: files && (() => (url && files.current().ca) || undefined),
      onCertificates() {
        for (const listener of listeners) listener();
      },
      now: clock.now,
      log,
    }),
  ]);
  files?.onChange(reconciler.wake);
  reportCluster(metrics.registry, {
    ages: () => ({ ...source.ages(), registration: reconciler.ageSeconds() }),
    isRegistered: reconciler.isRegistered,
    clockSkewSeconds: clock.skewSeconds,
  });

  async function register(): Promise<void> {
    if (!url) return;
    await registerUrl(api, { url, namespace }, reconciler.access(), policies.current().webhooks).catch(rethrowRedacted);
  }

  return {
    cluster,
    secrets: { api, namespace },
    pair: files ?? { current: reconciler.certificates, onChange: (listener) => listeners.push(listener) },
    acceptsToken: reconciler.acceptsToken,
    signer: reconciler.signer,
    now: clock.now,
    isCutOff: reconciler.isCutOff,
    onDistrusted: reconciler.onDistrusted,
    async start(_address, onRegistration) {
      await reconciler.start(onRegistration, register).catch(rethrowRedacted);
      policies.onChange(() => register().catch(({ message }) => log.error({ cause: message }, 'cannot register')));
    },
    stop: reconciler.stop,
  };
}
