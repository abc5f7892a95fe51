// With the real controllers and scheduler, which make the Pods and the events that scan reads.

import { afterAll, beforeAll, expect, test } from 'vitest';
import { check, recordsIn, saved, workload } from '../check/support.ts';
import { create, createNodes, describeCluster } from '../harness/cluster-suite.ts';
import { job, node, OS } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { NEW } from '../harness/programs.ts';
import { type Serving, startWebhook, usher } from '../harness/usher.ts';

const EVERY_POD = { rules: { 'pod-os-label': 'enforce' } };
/** As the webhook leaves a Job. */
const MARKERS = {
  'kube-usher.io/mutated-by': 'job-os-label',
  'kube-usher.io/added': '/spec/template/spec/nodeSelector/kubernetes.io~1os',
};

describeCluster(
  'scan and check on workloads',
  NEW,
  (cluster) => {
    let webhook: Serving;
    afterAll(() => webhook?.stop('SIGKILL'));

    async function apply(namespace: string, objects: object[]) {
      await create(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } });
      expect(await cluster.kubectl(['create', '-n', namespace, '-f', '-'], objects)).toMatchObject({ code: 0 });
    }
    const list = async (namespace: string, resource: string) =>
      (await cluster.call('GET', `/api/v1/namespaces/${namespace}/${resource}`)).body.items;
    const scheduled = (namespace: string, count: number) =>
      until('the scheduler', async () => {
        const pods = await list(namespace, 'pods');
        return pods.filter(({ status }) => status.conditions?.length).length === count && pods;
      });
    const scan = (namespace: string, ...args: string[]) =>
      usher(['scan', '--kubeconfig', cluster.kubeconfig, '-n', namespace, ...args]);
    const findings = async (namespace: string, ...args: string[]) =>
      JSON.parse((await scan(namespace, '-o', 'json', ...args)).stdout).findings;
    const labelled = (name: string, nodeSelector = {}, pod = {}) =>
      job(name, {
        metadata: { annotations: MARKERS },
        pod: { nodeSelector: { [OS]: 'linux', ...nodeSelector }, ...pod },
      });

    beforeAll(async () => {
      await createNodes(cluster, [node('l', 'linux'), node('w', 'windows', { labels: { pool: 'win' } })]);
      cluster.startControllers('job,deployment,replicaset,statefulset');
      cluster.startScheduler();
    });

    test('Pods are grouped by their workload', async () => {
      const web = workload('Deployment', 'web');
      const pod = (name: string, spec = {}) => ({
        apiVersion: 'v1',
        kind: 'Pod',
        metadata: { name },
        spec: { ...web.spec.template.spec, ...spec },
      });
      await apply('shop', [
        { ...web, spec: { ...web.spec, replicas: 3 } },
        workload('StatefulSet', 'db'),
        workload('Deployment', 'chosen', {}, { nodeSelector: { [OS]: 'windows' } }),
        pod('bare'),
        pod('pinned', { nodeName: 'w' }),
      ]);
      await scheduled('shop', 6);
      const config = ['--config', saved(EVERY_POD)];
      expect(await findings('shop')).toEqual([]);
      const found = await findings('shop', ...config);
      expect(found.map(({ kind, name, pods, rule }) => [kind, name, pods, rule])).toEqual([
        ['Pod', 'bare', undefined, 'pod-os-label'],
        ['StatefulSet', 'db', 1, 'pod-os-label'],
        ['Deployment', 'web', 3, 'pod-os-label'],
      ]);
      expect((await scan('shop', ...config)).stdout).toMatch(/^fail +Deployment +shop +web .* 3 Pods: not filled in/m);
    });

    test('a Job that our label leaves with no node fails, and one that waits for another cause does not', async () => {
      const huge = { containers: [{ name: 'main', image: 'busybox', resources: { requests: { cpu: '999' } } }] };
      await apply('stuck', [
        labelled('stranded', { pool: 'win' }),
        labelled('running'),
        labelled('no-such-pool', { pool: 'gone' }),
        labelled('too-large', {}, huge),
        job('own-choice', { pod: { nodeSelector: { [OS]: 'linux', pool: 'win' } } }),
      ]);
      await scheduled('stuck', 5);
      expect(await findings('stuck')).toMatchObject([
        ...['no-such-pool', 'stranded'].map((name) => ({
          name,
          result: 'warn',
          problem: expect.stringMatching(/^if it were created today: our choice is withdrawn/),
        })),
        {
          kind: 'Job',
          name: 'stranded',
          result: 'fail',
          rule: 'job-os-label',
          problem: 'with the kubernetes.io/os=linux that we added, no node fits; without it, one would',
        },
      ]);
    });

    test('a Job whose Pods are refused for our label is found, and one that is refused for another cause is not', async () => {
      await apply('refused', [labelled('conflict')]);
      await apply('otherwise', [labelled('no-class', {}, { priorityClassName: 'absent' })]);
      for (const namespace of ['refused', 'otherwise']) {
        await until('a refusal', async () =>
          (await list(namespace, 'events')).some(({ reason }) => reason === 'FailedCreate'),
        );
      }
      expect(await findings('otherwise')).toEqual([]);
      expect(await findings('refused')).toMatchObject([
        {
          kind: 'Job',
          name: 'conflict',
          result: 'fail',
          problem: expect.stringMatching(/its Pods are refused: pod node label/),
        },
      ]);
    });

    test('check gives each Pod the OS that the webhook does, and scan then fails none', async () => {
      webhook = await startWebhook(cluster, { settings: EVERY_POD });
      const windows = { 'kube-usher.io/os': 'windows' };
      const objects = [
        workload('Deployment', 'plain'),
        workload('Deployment', 'labelled', { labels: windows }),
        workload('Deployment', 'pool', {}, { nodeSelector: { pool: 'win' } }),
        workload('StatefulSet', 'annotated', { annotations: windows }),
        job('queued', { spec: { suspend: true } }),
      ];
      const args = ['--kubeconfig', cluster.kubeconfig, '--config', webhook.config, '-n', 'agree', '-o', 'json'];
      const { stdout } = await check(objects, args);
      await apply('agree', objects);
      await cluster.call('PATCH', '/apis/batch/v1/namespaces/agree/jobs/queued', {
        body: { spec: { suspend: false } },
      });
      await scheduled('agree', 5);

      const osByWorkload = (records) =>
        Object.fromEntries(
          records
            .filter(({ kind, namespace }) => kind === 'Pod' && namespace === 'agree')
            .map(({ owner, changes }) => [
              owner.name.split('-')[0],
              /linux|windows/.exec(JSON.stringify(changes))?.[0],
            ]),
        );
      const expected = { plain: 'linux', labelled: 'windows', annotated: 'windows', queued: 'linux' };
      expect(osByWorkload(recordsIn(stdout))).toEqual(expected);
      await expect.poll(() => osByWorkload(webhook.records())).toEqual(expected);
      expect(await findings('agree', '--config', webhook.config)).toMatchObject([{ name: 'pool', result: 'warn' }]);
    });
  },
  {
    flags: [
      '--enable-admission-plugins=PodNodeSelector',
      '--disable-admission-plugins=ServiceAccount',
      `--admission-control-config-file=${saved({
        apiVersion: 'apiserver.config.k8s.io/v1',
        kind: 'AdmissionConfiguration',
        plugins: [{ name: 'PodNodeSelector', path: saved({ podNodeSelectorPluginConfig: { refused: 'pool=win' } }) }],
      })}`,
    ],
  },
);
