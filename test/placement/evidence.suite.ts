// Which OS each piece of evidence leads to.

import { beforeAll, describe, expect, test } from 'vitest';
import { create, get } from '../harness/cluster-suite.ts';
import { collectionPath, OS, requiredAffinity } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { LINUX, linuxNode, MIXED, WINDOWS, WINDOWS_IMAGE, WINDOWS_RESOURCE, windowsNode } from './mixed-cluster.ts';
import { podsOf } from './outcomes.ts';
import { ALLOW_LISTED, EVERY_KIND, PODS_ONLY, type Stage } from './stage.ts';
import { boundVolume, claim, mounting, tiedTo, waitingClass } from './volumes.ts';
import {
  merged,
  namespace,
  OS_ANNOTATION,
  oneOf,
  type Parts,
  requiredOs,
  saying,
  WAYS,
  type Way,
  workload,
} from './workloads.ts';

const ALL_WAYS = Object.keys(WAYS) as Way[];
const HOSTNAME = 'kubernetes.io/hostname';
const preferWindows = [{ weight: 100, preference: { matchExpressions: [oneOf(OS, 'windows')] } }];
const besideStorefront = [{ topologyKey: HOSTNAME, labelSelector: { matchLabels: { app: 'storefront' } } }];

const SIGNS_OF_WINDOWS: Record<string, Parts> = {
  'an ltsc image': { container: { image: 'registry.example.com/shop/migrate:2.0-ltsc2019' } },
  'an image that only Windows nodes hold': { container: { image: WINDOWS_IMAGE } },
  'the pod label': { template: { labels: { [OS]: 'windows' } } },
  'a preference': {
    pod: { affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: preferWindows } } },
  },
  'a toleration': { pod: { tolerations: [{ key: 'node.kubernetes.io/os', value: 'win1809', effect: 'NoSchedule' }] } },
  'a drive letter': { container: { workingDir: 'C:\\app' } },
  'a resource': { container: { resources: { limits: { [WINDOWS_RESOURCE]: '1' } } } },
  'a local volume': mounting('windows-disk'),
  'a peer pod': {
    pod: { affinity: { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: besideStorefront } } },
  },
};

export function evidenceSuite(stage: Stage) {
  const { cluster } = stage;

  /** The nodes of one workload for each way, by way. */
  async function nodesByWay(ways: Way[], parts?: Parts) {
    const outcomes = await stage.outcomes(await Promise.all(ways.map((way) => stage.send(way, parts))));
    return Object.fromEntries(outcomes.map(({ nodes, why }, index) => [ways[index], nodes.join() || why]));
  }
  const allOn = (name: string, ways: Way[]) => Object.fromEntries(ways.map((way) => [way, name]));

  describe('in a mixed cluster', () => {
    beforeAll(async () => {
      await stage.reset(MIXED);
      const storefront = { pod: { nodeName: WINDOWS }, template: { labels: { app: 'storefront' } } };
      const objects = [
        workload('Pod', 'storefront', storefront),
        ...boundVolume('windows-disk', 'default', tiedTo(oneOf(HOSTNAME, WINDOWS))),
        ...boundVolume('network-disk', 'default'),
        namespace(ALLOW_LISTED),
      ];
      for (const object of objects) await create(cluster, object);
    });

    test('without the webhook, plain workloads land on Windows', async () => {
      expect(await nodesByWay(['Job', 'Pod', 'DaemonSet'])).toEqual({
        Job: WINDOWS,
        Pod: WINDOWS,
        DaemonSet: `${LINUX},${WINDOWS}`,
      });
    });

    test('by default, every kind of Job lands on Linux, and other workloads are left alone', async () => {
      await stage.webhook();
      const jobs = ALL_WAYS.filter((way) => way.endsWith('Job'));
      expect(await nodesByWay(ALL_WAYS)).toEqual({
        ...allOn(WINDOWS, ALL_WAYS),
        ...allOn(LINUX, jobs),
        DaemonSet: `${LINUX},${WINDOWS}`,
      });
    });

    test('with every rule on, every plain workload lands on Linux', async () => {
      await stage.webhook(EVERY_KIND);
      expect(await nodesByWay(ALL_WAYS)).toEqual(allOn(LINUX, ALL_WAYS));
    });

    test.each(Object.entries(SIGNS_OF_WINDOWS))('a workload with %s still lands on Windows', async (_, parts) => {
      await stage.webhook(EVERY_KIND);
      const ways: Way[] = ['Job', 'Terraform Job', 'Pod'];
      expect(await nodesByWay(ways, parts)).toEqual(allOn(WINDOWS, ways));
    });

    test.each(['Job', 'Pod'] as const)(
      'the writer of a %s that is left in doubt gets one short warning',
      async (way) => {
        await stage.webhook(EVERY_KIND);
        const { warning, pod } = await stage.place(way, SIGNS_OF_WINDOWS['a preference']);
        expect(requiredOs(pod)).toEqual([]);
        expect(warning).toMatch(/^299 - "(?=.*kube-usher\.io\/os)(?!.*299 - ).{1,130}"$/);
        expect((await stage.place(way)).warning).toBeUndefined();
      },
    );

    test('an affinity that names Linux in only one of its terms still leads to Linux', async () => {
      await stage.webhook(EVERY_KIND);
      const affinity = requiredAffinity([oneOf(OS, 'linux')], [{ key: 'pool', operator: 'Exists' }]);
      const ways: Way[] = ['Job', 'resumed Job', 'Pod', 'DaemonSet'];
      expect(await nodesByWay(ways, { pod: { affinity } })).toEqual(allOn(LINUX, ways));
    });

    test('a claim on a network volume is no sign of Windows', async () => {
      await stage.webhook(EVERY_KIND);
      expect(await nodesByWay(['Job', 'StatefulSet'], mounting('network-disk'))).toEqual({
        Job: LINUX,
        StatefulSet: LINUX,
      });
    });

    test.each(['Job', 'StatefulSet'] as const)(
      "a %s's volume that is yet to be provisioned goes to Linux",
      async (way) => {
        await stage.webhook(EVERY_KIND);
        const name = stage.uniqueName();
        await create(cluster, waitingClass(name, 'disk.csi.example.com'));
        const pending = await create(cluster, claim(name, 'default', { storageClassName: name }));
        await stage.send(way, mounting(name));
        const selected = async () =>
          (await get(cluster, pending)).metadata.annotations['volume.kubernetes.io/selected-node'];
        expect(await until('the scheduler to choose a node', selected)).toBe(LINUX);
      },
    );

    test('the annotation counts on the workload, whichever controller makes its pods', async () => {
      await stage.webhook(EVERY_KIND);
      const sent = await Promise.all(ALL_WAYS.map((way) => stage.send(way, { metadata: saying('windows') })));
      const found = (await stage.outcomes(sent)).map(({ nodes, pod }, index) => [
        ALL_WAYS[index],
        nodes,
        requiredOs(pod),
      ]);
      expect(found).toEqual(ALL_WAYS.map((way) => [way, [WINDOWS], ['windows']]));
    });

    test('an opt-out on the workload holds for its pods', async () => {
      await stage.webhook(EVERY_KIND);
      const sent = await Promise.all(ALL_WAYS.map((way) => stage.send(way, { metadata: saying('none') })));
      const found = (await stage.outcomes(sent)).map(({ pod }, index) => [ALL_WAYS[index], requiredOs(pod)]);
      expect(found).toEqual(ALL_WAYS.map((way) => [way, []]));
    });

    test("a template's annotation outranks its controller's", async () => {
      await stage.webhook(EVERY_KIND);
      const parts = { metadata: saying('windows'), template: saying('linux') };
      expect(await nodesByWay(['CronJob', 'Deployment'], parts)).toEqual({ CronJob: LINUX, Deployment: LINUX });
    });

    test.each(['Pod', 'DaemonSet'])("Terraform's %s is left alone, with a warning", async (kind) => {
      await stage.webhook(EVERY_KIND);
      const body = workload(kind, stage.uniqueName());
      const answer = await cluster.call('POST', `${collectionPath(body)}?fieldManager=HashiCorp`, { body });
      expect(answer.text).not.toMatch(/kubernetes.io\/os|kube-usher/);
      expect(answer.headers.warning).toContain('Terraform');
    });

    test('a misspelt key gets a warning', async () => {
      await stage.webhook(EVERY_KIND);
      const { answer } = await stage.send('Job', { metadata: { annotations: { 'kube-usher.io/OS': 'windows' } } });
      expect(answer.headers.warning).toContain('kube-usher.io/OS');
    });

    test.each([
      ['an annotation', saying('windows'), ['windows']],
      ['a label', { labels: { [OS_ANNOTATION]: 'windows' } }, ['windows']],
      ['an opt-out', saying('none'), []],
    ])(
      '%s on a brand-new Namespace replaces the default, but not what a workload says',
      async (_, metadata, expected) => {
        await stage.webhook(EVERY_KIND);
        const inside = { namespace: (await create(cluster, namespace(stage.uniqueName(), metadata))).metadata.name };
        const sent = await Promise.all([
          stage.send('Job', { metadata: inside }),
          stage.send('Pod', { metadata: inside }),
          stage.send('Job', { metadata: { ...inside, ...saying('linux') } }),
        ]);
        expect((await stage.outcomes(sent)).map(({ pod }) => requiredOs(pod))).toEqual([expected, expected, ['linux']]);
      },
    );

    test("a namespace's allow-list of node selectors refuses no Pod that is placed by affinity", async () => {
      await stage.webhook(PODS_ONLY);
      const ways: Way[] = ['Job', 'CronJob', 'Pod', 'Deployment'];
      expect(await nodesByWay(ways, { metadata: { namespace: ALLOW_LISTED } })).toEqual(allOn(LINUX, ways));
    });
  });

  test('while every Linux node is cordoned, a plain Job waits for one', async () => {
    const cordoned = linuxNode(LINUX, [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }]);
    await stage.reset([merged(cordoned, { spec: { unschedulable: true } }), windowsNode()]);
    await stage.webhook();
    const { nodes, pod } = await stage.place('Job');
    expect([nodes, requiredOs(pod)]).toEqual([[], ['linux']]);
  });

  describe('with the Linux pool scaled to zero', () => {
    beforeAll(async () => {
      await stage.reset([linuxNode('system-1', [{ key: 'CriticalAddonsOnly', effect: 'NoSchedule' }]), windowsNode()]);
      await create(cluster, namespace('linux-team', saying('linux')));
      await stage.webhook();
    });

    test('a plain Job is not stranded, and its writer is warned', async () => {
      expect(await stage.place('Job')).toMatchObject({
        nodes: [WINDOWS],
        warning: expect.stringContaining(OS_ANNOTATION),
      });
    });

    test('once its Namespace says linux, a Job waits for the pool to grow', async () => {
      const { nodes, manifest } = await stage.place('Job', { metadata: { namespace: 'linux-team' } });
      expect(nodes).toEqual([]);
      await create(cluster, linuxNode());
      const bound = async () => (await podsOf(cluster, manifest.metadata.name))[0].spec.nodeName;
      expect(await until('the pod to be bound', bound)).toBe(LINUX);
    });
  });
}
