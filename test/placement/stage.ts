// A control plane with the scheduler and the workload controllers, and a webhook that tests start with any settings.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { create, describeCluster } from '../harness/cluster-suite.ts';
import type { ControlPlane } from '../harness/control-plane.ts';
import { collectionPath, type node } from '../harness/objects.ts';
import { scratch } from '../harness/paths.ts';
import { until } from '../harness/processes.ts';
import { type Serving, startWebhook } from '../harness/usher.ts';
import { type Outcome, outcomesOf, podsOf } from './outcomes.ts';
import { type Parts, WAYS, type Way, workload } from './workloads.ts';

const CONTROLLERS =
  'garbagecollector,job,cronjob,deployment,replicaset,statefulset,daemonset,persistentvolume-binder,ephemeral-volume';

/** A namespace in which the API server refuses a Pod with any `nodeSelector` but `pool: general`. */
export const ALLOW_LISTED = 'allow-listed';

export const EVERY_KIND = { rules: { 'pod-os-label': 'enforce', 'daemonset-os-label': 'enforce' } };
/** The settings for clusters in which a label in a Job's template cannot be right. */
export const PODS_ONLY = { rules: { ...EVERY_KIND.rules, 'job-os-label': 'off' } };

function apiServerFlags() {
  const file = join(scratch(), 'admission.json');
  const configuration = { podNodeSelectorPluginConfig: { [ALLOW_LISTED]: 'pool=general' } };
  const plugins = [{ name: 'PodNodeSelector', configuration }];
  writeFileSync(
    file,
    JSON.stringify({ apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AdmissionConfiguration', plugins }),
  );
  return [
    '--allow-privileged',
    '--enable-admission-plugins=PodNodeSelector',
    `--admission-control-config-file=${file}`,
    // Each would wait for a controller that has no part in scheduling.
    '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection',
  ];
}

async function deleteAll(cluster: ControlPlane, kinds: string[]) {
  for (const kind of kinds) {
    const apiVersion = kind === 'PersistentVolumeClaim' ? 'v1' : workload(kind, 'any').apiVersion;
    const path = collectionPath({ apiVersion, kind, metadata: {} });
    const { items } = (await cluster.call('GET', path.replace('/namespaces/default', ''))).body;
    for (const name of new Set(items.map(({ metadata }) => metadata.namespace))) {
      await cluster.call(
        'DELETE',
        `${path.replace('default', `${name}`)}?gracePeriodSeconds=0&propagationPolicy=Background`,
      );
    }
  }
}

function stageOn(cluster: ControlPlane) {
  let running: { settings: string; webhook: Serving } | undefined;
  let count = 0;

  const stage = {
    cluster,
    /** A name that is no prefix of another. */
    uniqueName: (prefix = 'w') => `${prefix}${++count}x`,

    async stopWebhook() {
      await running?.webhook.stop('SIGKILL');
      running = undefined;
    },

    /** Starts the webhook, unless it already runs with these settings. */
    async webhook(settings: object = {}) {
      if (running?.settings !== JSON.stringify(settings)) {
        await stage.stopWebhook();
        running = { settings: JSON.stringify(settings), webhook: await startWebhook(cluster, { settings }) };
      }
      return running.webhook;
    },

    /** Replaces all nodes and removes all workloads. It stops the webhook, so that the next one starts from these nodes. */
    async reset(nodes: ReturnType<typeof node>[]) {
      await stage.stopWebhook();
      await deleteAll(cluster, ['CronJob', 'Job', 'DaemonSet', 'StatefulSet', 'Deployment', 'ReplicaSet', 'Pod']);
      await deleteAll(cluster, ['PersistentVolumeClaim']);
      for (const path of ['nodes', 'persistentvolumes']) await cluster.call('DELETE', `/api/v1/${path}`);
      const generation = stage.uniqueName();
      for (const each of nodes) {
        const labels = { ...each.metadata.labels, ...(each === nodes.at(-1) && { generation }) };
        await create(cluster, { ...each, metadata: { ...each.metadata, labels } });
      }
      const pod = { nodeSelector: { generation }, tolerations: [{ operator: 'Exists' }] };
      await create(cluster, workload('Pod', generation, { pod }));
      await until('the scheduler to see the nodes', async () => (await podsOf(cluster, generation))[0].spec.nodeName);
    },

    async send(way: Way, parts: Parts = {}, name = stage.uniqueName()) {
      const manifest = workload(WAYS[way].kind, name, parts);
      return { manifest, answer: await WAYS[way].send(cluster, manifest) };
    },

    /** Waits for the outcome of each workload that `send` returned. */
    async outcomes(sent): Promise<Outcome[]> {
      const admitted = sent.filter(({ answer }) => answer.status === 201);
      const outcomes = await outcomesOf(
        cluster,
        admitted.map(({ manifest }) => manifest),
      );
      return sent.map(
        (each) => outcomes[admitted.indexOf(each)] ?? { nodes: [], refused: true, why: each.answer.text },
      );
    },

    /** Creates a workload, and returns its outcome, the stored object and the warnings. */
    async place(way: Way, parts?: Parts, name?: string) {
      const sent = await stage.send(way, parts, name);
      const [outcome] = await stage.outcomes([sent]);
      return { ...outcome, manifest: sent.manifest, stored: sent.answer.body, warning: sent.answer.headers.warning };
    },
  };
  return stage;
}

export type Stage = ReturnType<typeof stageOn>;

export function describeStage(title: string, version: string, body: (stage: Stage) => void) {
  describeCluster(
    title,
    version,
    (cluster) => {
      const stage = stageOn(cluster);
      beforeAll(() => {
        // A binding that meets a conflict waits for the next sync.
        cluster.startControllers(CONTROLLERS, ['--pvclaimbinder-sync-period=1s']);
        cluster.startScheduler();
      });
      afterAll(() => stage.stopWebhook());
      body(stage);
    },
    { flags: apiServerFlags() },
  );
}
