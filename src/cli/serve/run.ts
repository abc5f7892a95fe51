import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { createEngine } from '../../admission/engine.ts';
import type { EventRecord } from '../../audit/record.ts';
import { podNamespace } from '../../cluster/pod.ts';
import { createAdmissionApp } from '../../server/admission-app.ts';
import { createHealthApp } from '../../server/health-app.ts';
import { createTlsServer, formatAddress, listen } from '../../server/listener.ts';
import { createMetrics } from '../../server/metrics.ts';
import { reportServer } from '../../server/state-metrics.ts';
import { createLog } from '../log.ts';
import { VERSION } from '../version.ts';
import { openTrail } from './audit-trail.ts';
import type { ServeFlags } from './flags.ts';
import { liveSettings } from './live-settings.ts';
import { liveClientCa } from './live-tls.ts';
import type { Parts, Surroundings } from './surroundings.ts';

const MAX_FLUSH_MS = 10_000;

/** KUBECONFIG is never read: starting a webhook must not change whichever cluster the shell points at. */
async function surroundingsOf(parts: Parts): Promise<Surroundings> {
  const { kubeconfig, context, url, objects } = parts.flags;
  if (context && !kubeconfig) throw new Error('--context needs --kubeconfig');
  if (kubeconfig || (process.env.KUBERNETES_SERVICE_HOST && podNamespace() && !objects)) {
    if (objects) throw new Error('--objects is for running standalone; with a cluster, the facts come from it');
    return (await import('./with-cluster.ts')).withCluster(parts);
  }
  if (url) throw new Error('--url needs --kubeconfig, to say which cluster should call it');
  return (await import('./standalone.ts')).standalone(parts);
}

export async function serve(flags: ServeFlags): Promise<void> {
  const { failClosed = false } = flags;
  const log = createLog();
  const metrics = createMetrics();
  const settings = liveSettings(flags.config, metrics.registry, log);
  const clientCa = flags.clientCa === undefined ? undefined : liveClientCa(flags.clientCa, log);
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
  const { facts, pair, acceptsToken, announce, retire } = await surroundingsOf({ flags, settings, metrics, log });
  reportServer(metrics.registry, { version: VERSION, clusterVersion: () => facts.version().text, pair: pair.current });

  const trail = await openTrail(flags, metrics, log);
  const recordEvent = (event: EventRecord['event']): Promise<void> => {
    const { hash, values } = settings.current();
    return trail.write({ ...trail.stamp(hash), event, version: VERSION, failClosed, config: values });
  };
  const engine = createEngine({ failClosed });
  const app = createAdmissionApp({ engine, facts, settings: settings.current, acceptsToken, trail, metrics, log });
  const { server, drain } = createTlsServer(app, { pair, clientCa, maxConnectionAgeMs: flags.maxConnectionAge * 1000 });
  const address = await listen(server, flags.listen, '--listen');
  await recordEvent('start');
  settings.onChange(() => recordEvent('settings'));

  finish = async () => {
    log.info('stopping');
    retire?.();
    await drain(flags.shutdownDelay * 1000);
    await recordEvent('stop');
    // A sink whose reader has stalled would never close.
    await Promise.race([trail.close(), sleep(MAX_FLUSH_MS)]);
  };

  await announce(address);
  ready = true;
  log.info(
    { listen: formatAddress(address), health: formatAddress(health), clusterVersion: facts.version().text },
    'ready',
  );
}
