// `usher scan` of a real API server in which every Job is a finding, which is the most that it has to keep.

import { create, createNodes } from '../../test/harness/cluster-suite.ts';
import { type ControlPlane, startControlPlane } from '../../test/harness/control-plane.ts';
import { job, node } from '../../test/harness/objects.ts';
import { NEW } from '../../test/harness/programs.ts';
import { atMost, type Figure, round, timeUsher } from '../measure.ts';

const JOBS = 10_000;
const NAMESPACES = 50;
const ENV = Array.from({ length: 20 }, (_, index) => ({ name: `SETTING_${index}`, value: 'x'.repeat(40) }));

/** Each is about 3 kB as the API server lists it. */
async function createJobs(cluster: ControlPlane, from: number, to: number): Promise<void> {
  const pod = { containers: [{ name: 'main', image: 'busybox', env: ENV }] };
  for (let first = from; first < to; first += NAMESPACES) {
    const jobs = Array.from({ length: NAMESPACES }, (_, n) =>
      job(`job-${first}`, { pod, metadata: { namespace: `team-${n}` } }),
    );
    await Promise.all(jobs.map((each) => create(cluster, each)));
  }
}

async function timeScan(cluster: ControlPlane, format: string, jobs: number): ReturnType<typeof timeUsher> {
  const run = await timeUsher(['scan', '--kubeconfig', cluster.kubeconfig, '-o', format]);
  if (run.code !== 1 || run.lines < jobs) throw new Error(`scan -o ${format} missed Jobs: ${run.stderr}`);
  return run;
}

export async function* figures(): AsyncGenerator<Figure> {
  const cluster = await startControlPlane(NEW);
  try {
    await createNodes(cluster, [node('linux-1', 'linux'), node('windows-1', 'windows')]);
    for (let n = 0; n < NAMESPACES; n++)
      await create(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: `team-${n}` } });
    await createJobs(cluster, 0, JOBS / 10);
    const tenth = await timeScan(cluster, 'table', JOBS / 10);
    await createJobs(cluster, JOBS / 10, JOBS);
    for (const format of ['table', 'json', 'policyreport']) {
      const { peakMiB, seconds } = await timeScan(cluster, format, JOBS);
      yield atMost(`${round(JOBS)} Jobs, --output ${format}`, peakMiB, 200, `MiB, ${round(seconds)} s`);
      if (format === 'table') yield atMost('  against a tenth of them', seconds / tenth.seconds, 10, 'times the time');
    }
  } finally {
    await cluster.stop();
  }
}
