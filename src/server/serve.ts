import { createServer } from 'node:http';
import type { EventRecord } from '../audit/record.ts';
import { podNamespace } from '../cluster/pod.ts';
import { createAdmissionApp } from './admission-app.ts';
import { watchClientCa } from './certwatcher.ts';
import { createHealthApp } from './health-app.ts';
import { createTlsServer, formatAddress, listen } from './listener.ts';
import { createMetrics } from './metrics.ts';
import { openTrail } from './open-trail.ts';
import type { ServeContext, ServeOptions } from './options.ts';
import type { Runtime, RuntimeInputs } from './runtime.ts';
import { watchPolicies } from './settings-watcher.ts';
import { reportServer } from './state-metrics.ts';

/** KUBECONFIG is never read: starting a webhook must not change whichever cluster the shell points at. */
async function runtimeOf(inputs: RuntimeInputs): Promise<Runtime> {
  const { kubeconfig, context, url, objects } = inputs.flags;
  if (context && !kubeconfig) throw new Error('--context needs --kubeconfig');
  if (kubeconfig || (inputs.env.KUBERNETES_SERVICE_HOST && podNamespace() && !objects)) {
    if (objects) throw new Error('--objects is for running standalone; with a cluster, the facts come from it');
    return (await import('./with-cluster.ts')).withCluster(inputs);
  }
  if (url) throw new Error('--url needs --kubeconfig, to say which cluster should call it');
  return (await import('./standalone.ts')).standalone(inputs);
}

export async function serve(flags: ServeOptions, { version, log, env }: ServeContext): Promise<void> {
  const metrics = createMetrics();
  const policies = watchPolicies(flags, metrics.registry, log);
  const clientCa = flags.clientCa === undefined ? undefined : watchClientCa(flags.clientCa, log);
  let [ready, stopping] = [false, false];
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
    createServer(createHealthApp(metrics.registry, () => ready && !stopping)),
    flags.healthListen,
    '--health-listen',
  );
  const runtime = await runtimeOf({ flags, policies, metrics, log, env });
  const { cluster, pair, acceptsToken } = runtime;
  reportServer(metrics.registry, { version, clusterVersion: () => cluster.version().text, pair: pair.current });

  const trail = await openTrail(flags, { metrics, log, secrets: runtime.secrets });
  const recordEvent = (event: EventRecord['event']): Promise<void> => {
    const { hash, settings, failClosed } = policies.current();
    return trail.write({ ...trail.stamp(hash), event, version, failClosed, config: settings });
  };
  const app = createAdmissionApp({ cluster, policies: policies.current, acceptsToken, trail, metrics, log });
  const { server, drain } = createTlsServer(app, { pair, clientCa, maxConnectionAgeMs: flags.maxConnectionAge * 1000 });
  const address = await listen(server, flags.listen, '--listen');
  await recordEvent('start');
  policies.onChange(() => recordEvent('settings'));

  finish = async () => {
    log.info('stopping');
    runtime.stop?.();
    await drain(flags.shutdownDelay * 1000);
    await recordEvent('stop');
    await trail.close();
  };

  await runtime.start(address);
  ready = true;
  log.info(
    { listen: formatAddress(address), health: formatAddress(health), clusterVersion: cluster.version().text },
    'ready',
  );
}
