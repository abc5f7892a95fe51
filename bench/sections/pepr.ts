// Pepr as a peer, installed into a temporary folder. It needs a cluster for its store, though no request touches that.

import { create } from '../../test/harness/cluster-suite.ts';
import { startControlPlane } from '../../test/harness/control-plane.ts';
import { scratch } from '../../test/harness/paths.ts';
import { run } from '../../test/harness/processes.ts';
import { NEW } from '../../test/harness/programs.ts';
import { compare, verify } from '../load.ts';
import { type Figure, memoryOf, round } from '../measure.ts';
import { startPepr, startUsher } from '../servers.ts';
import { JOB_CREATES, kilobytesOf } from '../workloads.ts';

const PEPR = 'pepr@1.1.4';
const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
const STORE_CRD = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'peprstores.pepr.dev' },
  spec: {
    group: 'pepr.dev',
    scope: 'Namespaced',
    names: { kind: 'PeprStore', plural: 'peprstores' },
    versions: [{ name: 'v1', served: true, storage: true, schema }],
  },
};

export const optional = true;

export async function* figures(): AsyncGenerator<Figure> {
  const dir = scratch();
  const { code, stderr } = await run('npm', ['install', '--prefix', dir, '--ignore-scripts', PEPR], { cwd: dir });
  if (code) throw new Error(stderr);
  const cluster = await startControlPlane(NEW);
  const servers: { stop(): Promise<void> }[] = [];
  try {
    for (const object of [STORE_CRD, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'pepr-system' } }])
      await create(cluster, object);
    const [usher, pepr] = [await startUsher(), await startPepr(dir, cluster)];
    servers.push(usher, pepr);
    for (const workload of JOB_CREATES) {
      await verify(pepr, workload);
      const { share, rate, baselineRate } = await compare(usher, pepr, workload);
      yield {
        what: `${workload.name}, ${kilobytesOf(workload)} kB`,
        measured: `${round(share)} times ${PEPR} (${round(rate)} against ${round(baselineRate)})`,
      };
    }
    yield {
      what: 'Peak memory',
      measured: `${round(memoryOf(usher.pid, 'VmHWM'))} MiB against ${round(memoryOf(pepr.pid, 'VmHWM'))}`,
    };
  } finally {
    for (const each of [...servers, cluster]) await each.stop();
  }
}
