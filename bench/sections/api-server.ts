// What a write through a real API server pays. Each contender takes the writes of one namespace, so that they can
// alternate. kube-usher runs as the chart has it: records are sealed, written to a pipe and sent to the audit service.

import { setTimeout as sleep } from 'node:timers/promises';
import { startService } from '../../test/audit/service.ts';
import { create, createNodes } from '../../test/harness/cluster-suite.ts';
import { type ControlPlane, startControlPlane } from '../../test/harness/control-plane.ts';
import { collectionPath, job, node, OS, operation, taskGroup } from '../../test/harness/objects.ts';
import { scratch } from '../../test/harness/paths.ts';
import { until } from '../../test/harness/processes.ts';
import { NEW } from '../../test/harness/programs.ts';
import { installCrds, validatingHookActive } from '../../test/harness/usher.ts';
import { CONTENDER_FLAGS, narrowUsher, registerFloor, registerPolicy } from '../contenders.ts';
import { atMost, type Figure, median, round } from '../measure.ts';
import { configFlag, startFloor, startUsherFor } from '../servers.ts';
import { PLACING_EVERYTHING } from '../workload-shapes.ts';

const WARM_UP = 2000;
const WRITES = 1500;
const SPARSE_WRITES = 30;
const BURST = 200;
const DRY_RUN = '?dryRun=All';

type Make = (namespace: string) => { apiVersion: string; kind: string; metadata: object };

const aJob: Make = (namespace) => job(undefined, { metadata: { namespace, generateName: 'timed-' } });
const podWith =
  (pod: object): Make =>
  (namespace) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { namespace, generateName: 'timed-' },
    spec: job('', { pod }).spec.template.spec,
  });

/** Returns undefined if the write was not placed as it should be. */
async function timeWrite(cluster: ControlPlane, body: ReturnType<Make>, query = ''): Promise<number | undefined> {
  const started = performance.now();
  const answer = await cluster.call('POST', collectionPath(body) + query, { body });
  const elapsed = performance.now() - started;
  const shouldNameOs = body.metadata.namespace !== 'nothing' || JSON.stringify(body).includes(OS);
  return answer.status === 201 && JSON.stringify(answer.body.spec).includes(OS) === shouldNameOs ? elapsed : undefined;
}

interface Series {
  make: Make;
  contenders: string[];
  writes: number;
  query?: string;
  pauseMs?: number;
}

/** The times of each contender, whose turns rotate. */
async function timeSeries(
  cluster: ControlPlane,
  { make, contenders, writes, query, pauseMs }: Series,
): Promise<number[][]> {
  const times = contenders.map((): number[] => []);
  for (let write = 0; write < writes; write++) {
    for (const offset of contenders.keys()) {
      const index = (offset + write) % contenders.length;
      if (pauseMs) await sleep(pauseMs / contenders.length);
      const elapsed = await timeWrite(cluster, make(contenders[index]), query);
      if (elapsed === undefined) throw new Error(`a wrong result from ${contenders[index]}`);
      times[index].push(elapsed);
    }
  }
  return times;
}

async function* added(title: string, cluster: ControlPlane, series: Series, goal?: number): AsyncGenerator<Figure> {
  const [nothing, ...others] = (await timeSeries(cluster, series)).map(median);
  const by = Object.fromEntries(others.map((each, index) => [series.contenders[index + 1], each - nothing]));
  yield { what: `${title}: no admission, median`, measured: `${round(nothing)} ms` };
  for (const [name, ms] of Object.entries(by)) yield { what: `  added by ${name}`, measured: `${round(ms)} ms` };
  if (goal) yield atMost('  usher against the floor', by.usher / by.floor, goal, 'times');
}

async function burstSeconds(cluster: ControlPlane): Promise<number> {
  await create(cluster, operation('up'));
  const started = performance.now();
  const groups = await Promise.all(
    Array.from({ length: BURST }, (_, index) => create(cluster, taskGroup(`burst-${index}`, { owner: 'up' }))),
  );
  if (!groups.every(({ metadata }) => metadata.ownerReferences)) throw new Error('a group has no owner');
  return (performance.now() - started) / 1000;
}

export async function* figures(): AsyncGenerator<Figure> {
  const cluster = await startControlPlane(NEW, { flags: CONTENDER_FLAGS });
  const servers: { stop(): Promise<unknown> }[] = [];
  const three = ['nothing', 'floor', 'usher'];
  try {
    await installCrds(cluster);
    await createNodes(cluster, [node('linux', 'linux'), node('windows', 'windows')]);
    for (const name of [...three, 'policy']) {
      await create(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
      await create(cluster, {
        apiVersion: 'v1',
        kind: 'ServiceAccount',
        metadata: { name: 'default', namespace: name },
      });
    }
    // The API server's own first writes are slow too, and must not count against the first contender.
    await timeSeries(cluster, { make: aJob, contenders: ['nothing'], writes: 200 });

    const [floor, service] = [await startFloor(), await startService(`${scratch()}/audit.db`)];
    const flags = [...configFlag(PLACING_EVERYTHING), ...service.webhookArgs];
    servers.push(floor, await startUsherFor(cluster, flags), service);
    await registerFloor(cluster, floor);
    await registerPolicy(cluster);
    await narrowUsher(cluster);
    await until('the policy', () => timeWrite(cluster, aJob('policy'), DRY_RUN));
    await sleep(1000);

    const first = await timeSeries(cluster, { make: aJob, contenders: three, writes: 10, pauseMs: 100 });
    for (const [index, name] of three.entries()) {
      yield {
        what: `The first ten Job creates after a start, ${name}`,
        measured: `${first[index].map((ms) => ms.toFixed(1)).join(' ')} ms`,
      };
    }
    yield* added('Job creates a second apart', cluster, {
      make: aJob,
      contenders: three,
      writes: SPARSE_WRITES,
      pauseMs: 1000,
    });

    for (const [title, make, contenders] of [
      ['A Job create', aJob, [...three, 'policy']],
      ['A Pod create', podWith({}), three],
    ]) {
      await timeSeries(cluster, { make, contenders, writes: WARM_UP, query: DRY_RUN });
      yield* added(title, cluster, { make, contenders, writes: WRITES }, 1.25);
    }
    const chosen = podWith({ nodeSelector: { [OS]: 'linux' } });
    yield* added('A Pod that has chosen, which matchConditions keep from us', cluster, {
      make: chosen,
      contenders: ['nothing', 'usher'],
      writes: WRITES,
    });

    await validatingHookActive(cluster);
    yield atMost(`A burst of ${BURST} TaskGroups, on cold connections`, await burstSeconds(cluster), 3, 's for all');
  } finally {
    for (const each of [...servers, cluster]) await each.stop();
  }
}
