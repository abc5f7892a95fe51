// The API server's own audit log counts the requests that the webhook makes while 1,000 Pods are created.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { create, createNodes, describeCluster, get } from '../harness/cluster-suite.ts';
import { objectPath } from '../harness/objects.ts';
import { scratch } from '../harness/paths.ts';
import { VERSIONS } from '../harness/programs.ts';
import { type Serving, startWebhook } from '../harness/usher.ts';
import { MIXED } from '../placement/mixed-cluster.ts';
import { podsOf } from '../placement/outcomes.ts';
import { EVERY_KIND } from '../placement/stage.ts';
import { boundVolume, mounting } from '../placement/volumes.ts';
import { requiredOs, workload } from '../placement/workloads.ts';

const PODS = 1000;
const ACCOUNT = { kind: 'ServiceAccount', name: 'counted', namespace: 'default' };

for (const version of VERSIONS) {
  const dir = scratch();
  const users = [`system:serviceaccount:default:${ACCOUNT.name}`];
  const rules = [{ level: 'Metadata', users, omitStages: ['RequestReceived'] }];
  writeFileSync(join(dir, 'policy.json'), JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }));
  const flags = [
    `--audit-policy-file=${join(dir, 'policy.json')}`,
    `--audit-log-path=${join(dir, 'audit.log')}`,
    '--disable-admission-plugins=ServiceAccount',
  ];
  /** Leaves out the watches and the upkeep of the webhook's own objects, which go on with or without Pods. */
  const requests = () =>
    readFileSync(join(dir, 'audit.log'), 'utf8')
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line))
      .filter(({ verb, objectRef }) => verb !== 'watch' && objectRef && !objectRef.name?.startsWith('kube-usher'))
      .map(({ verb, objectRef }) => `${verb} ${objectRef.resource}`);

  describeCluster(
    'API requests',
    version,
    (cluster) => {
      let webhook: Serving;

      beforeAll(async () => {
        const { kind, ...metadata } = ACCOUNT;
        const account = await create(cluster, { apiVersion: 'v1', kind, metadata });
        await cluster.kubectl([
          'create',
          'clusterrolebinding',
          'counted',
          '--clusterrole=cluster-admin',
          '--serviceaccount=default:counted',
        ]);
        const { token } = (await cluster.call('POST', `${objectPath(account)}/token`, { body: {} })).body.status;
        await createNodes(cluster, MIXED);
        // A few times the default rate. At the harness's, 500 TLS handshakes at once can outlast a call's timeout.
        cluster.startControllers('job,deployment,replicaset', ['--kube-api-qps=100', '--kube-api-burst=50']);
        for (const object of boundVolume('shared', 'default')) await create(cluster, object);
        webhook = await startWebhook(cluster, {
          settings: EVERY_KIND,
          args: ['--kubeconfig', cluster.kubeconfigFor(token)],
        });
        expect(requests()).toContain('list nodes');
      });
      afterAll(() => webhook?.stop());

      async function requestsFor(manifest, query = '') {
        const before = requests().length;
        const { name } = manifest.metadata;
        const created = await cluster.call('POST', objectPath(manifest).replace(`/${name}`, query), { body: manifest });
        expect(created.status, created.text).toBe(201);
        const count = async () => {
          const { status } = await get(cluster, manifest);
          return status.replicas ?? status.active ?? 0;
        };
        await expect.poll(count, { timeout: 400_000, interval: 1000 }).toBe(PODS);
        const pods = await podsOf(cluster, name);
        const unplaced = pods.filter(({ spec }) => requiredOs(spec).join() !== 'linux');
        const causes = webhook.records().filter(({ outcome }) => outcome !== 'mutated');
        const failedCalls = (await cluster.call('GET', '/metrics')).text.match(/^\w+_fail_open_count.*/gm);
        expect([pods.length, unplaced.length], JSON.stringify({ causes, failedCalls })).toEqual([PODS, 0]);
        const made = requests().slice(before);
        console.log(`${version}, ${name}: ${made.length} requests (${[...new Set(made)].join(', ')})`);
        return made;
      }

      test("a Job's 1,000 Pods cost no request", async () => {
        expect(await requestsFor(workload('Job', 'labelled', { spec: { parallelism: PODS } }))).toEqual([]);
      });

      test("the 1,000 Pods of Terraform's Job cost a handful", async () => {
        const manifest = workload('Job', 'by-pods', { spec: { parallelism: PODS } });
        expect((await requestsFor(manifest, '?fieldManager=HashiCorp')).length).toBeLessThanOrEqual(10);
      });

      test("a Deployment's 1,000 Pods, each with a claim, cost a handful for each object read", async () => {
        const made = await requestsFor(
          workload('Deployment', 'rollout', { ...mounting('shared'), spec: { replicas: PODS } }),
        );
        for (const request of new Set(made))
          expect(made.filter((each) => each === request).length, request).toBeLessThanOrEqual(10);
      });
    },
    { flags },
  );
}
