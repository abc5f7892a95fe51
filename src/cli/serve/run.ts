import { createServer } from 'node:http';
import { createEngine } from '../../admission/engine.ts';
import type { EventRecord } from '../../audit/record.ts';
import { podNamespace } from '../../cluster/pod.ts';
import { createAdmissionApp } from '../../server/admission-app.ts';
import { createHealthApp } from '../../server/health-app.ts';
import { createTlsServer, formatAddress, listen } from '../../server/listener.ts';
import { createMetrics } from '../../server/metrics.ts';
import { createLog } from '../log.ts';
import { VERSION } from '../version.ts';
import { openTrail } from './audit-trail.ts';
import type { ServeFlags } from './flags.ts';
import { liveSettings } from './live-settings.ts';
import type { Parts, Surroundings } from './surroundings.ts';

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
  let ready = false;
  const health = await listen(
    createServer(createHealthApp(metrics.registry, () => ready)),
    flags.healthListen,
    '--health-listen',
  );
  const { facts, pair, acceptsToken, announce } = await surroundingsOf({ flags, settings, metrics, log });

  const trail = await openTrail(flags, metrics, log);
  const recordEvent = (event: EventRecord['event']): Promise<void> => {
    const { hash, values } = settings.current();
    return trail.write({ ...trail.stamp(hash), event, version: VERSION, failClosed, config: values });
  };
  const engine = createEngine({ failClosed });
  const app = createAdmissionApp({ engine, facts, settings: settings.current, acceptsToken, trail, metrics, log });
  const server = createTlsServer(app, pair);
  const address = await listen(server, flags.listen, '--listen');
  await recordEvent('start');
  settings.onChange(() => recordEvent('settings'));

  async function stop(): Promise<void> {
    ready = false;
    await new Promise((resolve) => server.close(resolve));
    await recordEvent('stop');
    await trail.close();
    process.exit();
  }
  process.once('SIGTERM', stop).once('SIGINT', stop);

  await announce(address);
  ready = true;
  log.info(
    { listen: formatAddress(address), health: formatAddress(health), clusterVersion: facts.version().text },
    'ready',
  );
}
