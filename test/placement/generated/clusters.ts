// Generated clusters: four node pools, each with its own OS, size, taint, zone and resources.

import fc from 'fast-check';
import { BETA_OS, node, OS } from '../../harness/objects.ts';
import { merged } from '../workloads.ts';

export const POOLS = ['a', 'b', 'c', 'd'];
export const ZONE = 'topology.kubernetes.io/zone';
export const HOSTNAME = 'kubernetes.io/hostname';
export const BUILD = 'node.kubernetes.io/windows-build';
export const GPU = 'nvidia.com/gpu';
export const ADDRESS = 'vpc.amazonaws.com/PrivateIPv4Address';
/** What a node really runs. The webhook does not know this label. */
export const RUNS = 'runs';
export const CACHED_IMAGE = 'registry.example.com/shop/cached:1';

const taint = (key: string, effect: string, value?: string) => ({ key, value, effect });

const pool = (os: string) =>
  fc.record({
    os: fc.constant(os),
    size: fc.constantFrom(0, 1, 1, 1, 2, 2),
    taint: fc.oneof(
      { weight: 3, arbitrary: fc.constant(undefined) },
      {
        weight: 2,
        arbitrary: fc.constantFrom(
          taint('dedicated', 'NoSchedule', 'batch'),
          taint('dedicated', 'NoExecute', 'web'),
          taint('spot', 'PreferNoSchedule'),
          os === 'windows' ? taint('os', 'NoSchedule', 'windows') : taint('CriticalAddonsOnly', 'NoSchedule', 'true'),
        ),
      },
    ),
    zone: fc.constantFrom('north', 'north', 'south'),
    arch: fc.constantFrom('amd64', 'amd64', os === 'linux' ? 'arm64' : 'amd64'),
    rack: fc.constantFrom(undefined, '1', '2'),
    gpus: fc.constantFrom(undefined, undefined, '0', '1k', '1M'),
    disk: fc.constantFrom('100Ti', '100Pi'),
    hasImage: fc.boolean(),
    /** What is wrong with the pool's second node. The first is always well. */
    trouble: fc.constantFrom(undefined, 'unschedulable', 'not-ready', 'disk-pressure'),
    /** A virtual kubelet may set only one of the OS labels. */
    lacks: fc.constantFrom(...Array(14).fill(undefined), OS, BETA_OS),
  });

const anyPool = fc.oneof(pool('linux'), pool('windows'));

export const pools = fc
  .tuple(pool('linux'), pool('windows'), anyPool, anyPool)
  .filter((all) => all.some(({ size }) => size));

/** Windows nodes are the emptiest, so the scheduler picks one whenever it may. */
function resourcesOf({ os, gpus, disk }) {
  const own =
    os === 'windows'
      ? { cpu: '1M', memory: '1Pi', [ADDRESS]: '1k' }
      : { cpu: '64', memory: '256Gi', 'hugepages-2Mi': '1Ti' };
  return { ...own, 'ephemeral-storage': disk, [GPU]: gpus };
}

function troubled(trouble?: string) {
  const effects = trouble === 'not-ready' ? ['NoSchedule', 'NoExecute'] : ['NoSchedule'];
  const taints = effects.map((effect) => taint(`node.kubernetes.io/${trouble}`, effect));
  return trouble ? { taints, unschedulable: trouble === 'unschedulable' } : {};
}

export function nodesOf(all) {
  return all.flatMap((each, index) =>
    Array.from({ length: each.size }, (_, ordinal) => {
      const { os, zone, arch, rack, lacks } = each;
      const labels = { pool: POOLS[index], [RUNS]: os, [ZONE]: zone, 'kubernetes.io/arch': arch, rack };
      const byOs = { [BUILD]: os === 'windows' ? '10.0.20348' : undefined, ...(lacks && { [lacks]: undefined }) };
      const base = node(`${POOLS[index]}${ordinal}`, os, {
        labels: { ...labels, ...byOs },
        taints: [each.taint ?? []].flat(),
      });
      const resources = resourcesOf(each);
      const images = each.hasImage ? [{ names: [CACHED_IMAGE], sizeBytes: 1000 }] : [];
      return merged(base, {
        spec: ordinal === 1 ? troubled(each.trouble) : {},
        status: { capacity: resources, allocatable: resources, images },
      });
    }),
  );
}
