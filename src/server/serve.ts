import { createServer } from 'node:http';
import { podNamespace } from '../cluster/pod.ts';
import { createAdmissionApp } from './admission-app.ts';
import { watchClientCa } from './certwatcher.ts';
import { reportHandshakes } from './handshakes.ts';
import { createHealthApp } from './health-app.ts';
import { type Address, createTlsServer, formatAddress, listen } from './listener.ts';
import { createMetrics } from './metrics.ts';
import { openTrail } from './open-trail.ts';
import type { ServeContext, ServeOptions } from './options.ts';
import { startRun } from './run-events.ts';
import type { Runtime, RuntimeInputs } from './runtime.ts';
import { watchPolicies } from './settings-watcher.ts';
import { reportServer } from './state-metrics.ts';

/** KUBECONFIG is never read: starting a webhook must not change whichever cluster the shell points at. */
async function runtimeOf(inputs: RuntimeInputs): Promise<Runtime> {
  const { kubeconfig, context, url, objects } = inputs.flags;
  if (context && !kubeconfig) throw new Error('--context needs --kubeconfig');
  if (inputs.flags.auditKeyring && !inputs.flags.auditKey) throw new Error('--audit-keyring needs --audit-key');
  if (kubeconfig || (inputs.env.KUBERNETES_SERVICE_HOST && podNamespace() && !objects)) {
    if (objects) throw new Error('--objects is for running standalone; with a cluster, the facts come from it');
    return (await import('./with-cluster.ts')).withCluster(inputs);
  }
  if (url) throw new Error('--url needs --kubeconfig, to say which cluster should call it');
  return (await import('./standalone.ts')).standalone(inputs);
}

export async function serve(flags: ServeOptions, { version, log, env }: ServeContext): Promise<void> {
  const metrics = createMetrics();
  const policies = await watchPolicies(flags, metrics.registry, log);
  const clientCa = flags.clientCa === undefined ? undefined : watchClientCa(flags.clientCa, log);
  let stopping = false;
  let isReady = (): boolean => false;
  let finish = async (): Promise<void> => undefined;

  // The first process of a container ignores any signal that it has no handler for.
  async function stop(): Promise<void> {
    if (stopping) return;
    stopping = true;
    await finish();
    process.exit();
  }
  process.on('SIGTERM', stop).on('SIGINT', stop);

  const health = await listen(
    createServer(createHealthApp(metrics.registry, () => isReady() && !stopping)),
    flags.healthListen,
    '--health-listen',
  );
  const runtime = await runtimeOf({ flags, policies, metrics, log, env });
  const { cluster, pair, acceptsToken, signer, now, isCutOff, onDistrusted } = runtime;
  reportServer(metrics.registry, { version, clusterVersion: () => cluster.version().text, pair: pair.current });

  const clusterName = (): string | undefined => policies.current().settings.clusterName;
  const trail = await openTrail(flags, { metrics, log, secrets: runtime.secrets }, { signer, clusterName, now });
  const app = createAdmissionApp({ cluster, policies: policies.current, acceptsToken, trail, metrics, log });
  const maxConnectionAgeMs = flags.maxConnectionAge * 1000;
  const { server, drain } = createTlsServer(app, { pair, clientCa, maxConnectionAgeMs, isLeaving: isCutOff });
  reportHandshakes(server, { log, onDistrusted });

  // `start` must be the run's first record, so it comes before any call can.
  const starting = startRun({ trail, signer, policies, version, retentionMs: flags.auditRetention });
  finish = async () => {
    log.info('stopping');
    runtime.stop?.();
    await drain(flags.shutdownDelay * 1000);
    await (await starting).stop();
  };
  const run = await starting;
  let address: Address;
  try {
    address = await listen(server, flags.listen, '--listen');
    await runtime.start(address, run.registration);
  } catch (error) {
    await drain(0).then(run.stop);
    throw error;
  }
  isReady = () => !isCutOff?.();
  log.info(
    { listen: formatAddress(address), health: formatAddress(health), clusterVersion: cluster.version().text },
    'ready',
  );
}
