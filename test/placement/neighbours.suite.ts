// A second webhook changes the pod before or after ours. The pod must land where it would without us.

import { beforeAll, describe, expect, test } from 'vitest';
import { create } from '../harness/cluster-suite.ts';
import { BETA_OS, OS, requiredAffinity } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { NEW } from '../harness/programs.ts';
import { usher } from '../harness/usher.ts';
import { LINUX, MIXED, WINDOWS } from './mixed-cluster.ts';
import { type Change, calling, startNeighbour, type Turn } from './neighbour.ts';
import { EVERY_KIND, PODS_ONLY, type Stage } from './stage.ts';
import { merged, oneOf, type Parts, requiredOs, requiredTerms, runtimeClass, type Way } from './workloads.ts';

const IN_POOL = oneOf('pool', 'win');
const adding = (fields: object) => (pod) => Object.assign(pod, merged(pod, fields));
const sidecar = (image: string) => adding({ containers: [{ name: 'sidecar', image }] });

const TO_WINDOWS: Record<string, Change> = {
  pool: adding({ nodeSelector: { pool: 'win' } }),
  'os-label': adding({ nodeSelector: { [OS]: 'windows' } }),
  'whole-selector': (pod) => Object.assign(pod, { nodeSelector: { pool: 'win' } }),
  'whole-affinity': (pod) => Object.assign(pod, { affinity: requiredAffinity([IN_POOL]) }),
  'one-more-term': adding({ affinity: requiredAffinity([IN_POOL]) }),
  'in-every-term'(pod) {
    for (const term of requiredTerms(pod) ?? []) term.matchExpressions.unshift(IN_POOL);
    pod.affinity ??= requiredAffinity([IN_POOL]);
  },
  'runtime-class': adding({ runtimeClassName: 'windows-class' }),
  'pool-runtime-class': adding({ runtimeClassName: 'pool-class' }),
  'windows-sidecar': sidecar('mcr.microsoft.com/windows/nanoserver:ltsc2022'),
  'spec-os': adding({ os: { name: 'windows' } }),
};

const TO_LINUX: Record<string, Change> = {
  'linux-pool': adding({ nodeSelector: { pool: 'general' } }),
  sidecar: sidecar('shop/proxy'),
  'other-affinity': adding({ affinity: requiredAffinity([{ key: 'pool', operator: 'Exists' }]) }),
};

const OTHERS: Record<string, Change> = {
  'os-if-absent': (pod) => Object.assign(pod, { nodeSelector: { [OS]: 'windows', ...pod.nodeSelector } }),
};

export function neighboursSuite(stage: Stage) {
  const { cluster } = stage;
  const toWindows = Object.keys(TO_WINDOWS).filter((name) => name !== 'spec-os' || cluster.version === NEW);
  const onJob = (turn: Turn) => (change: string) => ({ metadata: calling(turn, 'Job', change) });
  const onPod = (turn: Turn) => (change: string) => ({ template: calling(turn, 'Pod', change) });

  async function expectPlaced(way: Way, partsFor: (change: string) => Parts, more: string[] = []) {
    const changes = [...toWindows, ...more, ...Object.keys(TO_LINUX)];
    const outcomes = await stage.outcomes(await Promise.all(changes.map((each) => stage.send(way, partsFor(each)))));
    // A pod on Windows must hold no trace of Linux, not even in a term that it did not use.
    const found = outcomes.map(({ nodes, why, pod }) =>
      nodes[0] === WINDOWS && requiredOs(pod).includes('linux') ? pod.affinity : (nodes[0] ?? why),
    );
    expect(Object.fromEntries(changes.map((change, index) => [change, found[index]]))).toEqual(
      Object.fromEntries(changes.map((change) => [change, change in TO_LINUX ? LINUX : WINDOWS])),
    );
  }

  describe('beside another webhook', () => {
    beforeAll(async () => {
      await stage.reset(MIXED);
      await create(cluster, runtimeClass('windows-class', { nodeSelector: { [OS]: 'windows', [BETA_OS]: 'windows' } }));
      await create(cluster, runtimeClass('pool-class', { nodeSelector: { pool: 'win' } }));
      return startNeighbour(cluster, { ...TO_WINDOWS, ...TO_LINUX, ...OTHERS });
    });

    test.each(['before', 'after'] as const)('that changes a Job %s ours', async (turn) => {
      await stage.webhook();
      await expectPlaced('Job', onJob(turn), turn === 'before' ? ['os-if-absent'] : []);
    });

    test('that changes a server-side applied Job, whose label is an affinity, after ours', async () => {
      await stage.webhook();
      const parts = (change: string) => ({ ...onJob('after')(change), pod: { nodeSelector: {} } });
      await expectPlaced('server-side applied Job', parts);
    });

    test("that changes the Pods of Terraform's Job after ours", async () => {
      await stage.webhook();
      await expectPlaced('Terraform Job', onPod('after'), ['os-if-absent']);
    });

    test.each(['before', 'after'] as const)('that changes a Pod %s ours', async (turn) => {
      await stage.webhook(EVERY_KIND);
      await expectPlaced('Pod', onPod(turn), ['os-if-absent']);
    });

    test.each([
      ['Job', onJob('after')],
      ['Pod', onPod('after')],
    ] as const)('a second call on a %s is recorded only if it changes something', async (way, partsFor) => {
      const webhook = await stage.webhook(EVERY_KIND);
      const recordsOf = ({ manifest }) => webhook.records().filter(({ name }) => name === manifest.metadata.name);
      const unchanged = await stage.send(way, partsFor('sidecar'));
      const withdrawn = await stage.send(way, partsFor('pool'));
      await until('both records of the second', () => recordsOf(withdrawn).length === 2);
      expect(recordsOf(unchanged)).toHaveLength(1);
      expect(recordsOf(withdrawn).map(({ outcome }) => outcome)).toEqual(['mutated', 'mutated']);
    });

    test("scan finds the Jobs whose Pods are refused or stranded by a template's label", async () => {
      await stage.reset(MIXED);
      await stage.webhook();
      const [refused, stranded, placed] = [
        await stage.place('Job', onPod('after')('runtime-class')),
        await stage.place('Job', onPod('after')('pool')),
        await stage.place('Job', onPod('after')('sidecar')),
      ];
      expect([refused.refused, stranded.nodes, placed.nodes]).toEqual([true, [], [LINUX]]);
      const { code, stdout } = await usher(['scan', '--kubeconfig', cluster.kubeconfig]);
      const named = [refused, stranded, placed].map(({ manifest }) => stdout.includes(manifest.metadata.name));
      expect([code, ...named], stdout).toEqual([1, true, true, false]);
    });

    test("that changes a Job's Pods, or only fills an absent OS, when Jobs are placed by their Pods", async () => {
      await stage.webhook(PODS_ONLY);
      await expectPlaced('Job', onPod('after'), ['os-if-absent']);
      expect((await stage.place('Job', onJob('after')('os-if-absent'))).nodes).toEqual([WINDOWS]);
    });
  });
}
