// Two webhooks with live facts: one of an empty cluster, one of a cluster with 5,000 nodes.

import { create } from '../../test/harness/cluster-suite.ts';
import { type ControlPlane, startControlPlane } from '../../test/harness/control-plane.ts';
import { node, OS, requiredAffinity } from '../../test/harness/objects.ts';
import { NEW } from '../../test/harness/programs.ts';
import { defaultedJob, managed, sent } from '../as-sent.ts';
import { compare } from '../load.ts';
import { atLeast, atMost, type Figure, memoryOf, round } from '../measure.ts';
import { startUsherFor } from '../servers.ts';
import { ALLOWED, varied, type Workload } from '../workloads.ts';

const NODES = 5000;
const AT_ONCE = 50;
const HOSTNAME = 'kubernetes.io/hostname';

/** About 9 kB, most of it the list of images, as on a real node. */
function realisticNode(index: number) {
  const labels = {
    'kubernetes.io/arch': 'amd64',
    'node.kubernetes.io/instance-type': `type-${index % 12}`,
    'topology.kubernetes.io/region': 'region-1',
    'topology.kubernetes.io/zone': `zone-${index % 3}`,
    pool: `pool-${index % 250}`,
    rack: `${index % 400}`,
    cores: `${4 << (index % 5)}`,
  };
  const taints = index % 7 ? [] : [{ key: 'team', value: `team-${index % 30}`, effect: 'NoSchedule' }];
  const base = node(`node-${index}`, index % 10 ? 'linux' : 'windows', { labels, taints, kubeletVersion: `v${NEW}` });
  const images = Array.from({ length: 50 }, (_, n) => ({
    names: [`example.com/app-${n}@sha256:${'a'.repeat(64)}`, `example.com/app-${n}:${index % 20}`],
    sizeBytes: n,
  }));
  return { ...base, status: { ...base.status, images } };
}

function workload(name: string, os: string | undefined, pods: ((index: number) => object)[]): Workload {
  const reviews = varied((index) =>
    sent(managed(defaultedJob(`job-${index}`, { pod: pods[index % pods.length](index) }))),
  );
  return {
    name,
    phase: 'mutate',
    reviews,
    expected: ALLOWED,
    isRight: ({ spec }) => spec.template.spec.nodeSelector?.[OS] === os,
  };
}

const needs = (...terms: [string, string, ...string[]][][]): object => ({
  affinity: requiredAffinity(
    ...terms.map((term) => term.map(([key, operator, ...values]) => ({ key, operator, values }))),
  ),
});
const tolerations = [{ key: 'team', operator: 'Exists' }];

const WORKLOADS = [
  workload('Jobs that match few nodes', 'linux', [
    (index) => ({ nodeSelector: { pool: `pool-${index * 10 - 250 * Math.floor(index / 25) + 1}` } }),
    (index) => ({ nodeSelector: { [HOSTNAME]: `node-${index * 100 + 3}` }, tolerations }),
    (index) =>
      needs([
        ['rack', 'In', `${index * 10 + 1}`, '9'],
        ['topology.kubernetes.io/zone', 'NotIn', 'zone-0'],
      ]),
    () => ({
      ...needs(
        [
          ['rack', 'Gt', '397'],
          ['cores', 'Gt', '8'],
        ],
        [['gpu', 'Exists']],
      ),
      tolerations,
    }),
  ]),
  workload('Jobs that match no Linux node', undefined, [
    (index) => ({ nodeSelector: { pool: `absent-${index}` } }),
    () => ({ nodeSelector: { pool: 'pool-10' } }),
    () => needs([['pool', 'DoesNotExist']], [['kubernetes.io/arch', 'NotIn', 'amd64']]),
    () =>
      needs([
        ['rack', 'Gt', '10'],
        ['cores', 'Lt', '2'],
      ]),
  ]),
];

async function addNodes(cluster: ControlPlane): Promise<void> {
  for (let first = 0; first < NODES; first += AT_ONCE) {
    await Promise.all(Array.from({ length: AT_ONCE }, (_, offset) => create(cluster, realisticNode(first + offset))));
  }
}

export async function* figures(): AsyncGenerator<Figure> {
  const clusters = await Promise.all([startControlPlane(NEW), startControlPlane(NEW)]);
  const servers: Awaited<ReturnType<typeof startUsherFor>>[] = [];
  try {
    await addNodes(clusters[0]);
    for (const cluster of clusters) servers.push(await startUsherFor(cluster));
    const [large, empty] = servers;
    yield atMost('Ready with 5,000 nodes', large.startSeconds, 5, `s (empty cluster: ${round(empty.startSeconds)})`);
    for (const each of WORKLOADS) {
      const { share, rate } = await compare(large, empty, each);
      yield atLeast(each.name, share, 0.8, `of an empty cluster (${round(rate)} a second)`);
    }
    yield atMost(
      'Peak memory',
      memoryOf(large.pid, 'VmHWM'),
      140,
      `MiB (empty cluster: ${round(memoryOf(empty.pid, 'VmHWM'))})`,
    );
  } finally {
    for (const each of [...servers, ...clusters]) await each.stop();
  }
}
