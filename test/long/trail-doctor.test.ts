// What `doctor` and an auditor see when the audit trail is in trouble, on a real API server and its service proxy.

import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasPostgres, query, usePostgres } from '../audit/postgres.ts';
import { metricIn } from '../audit/service.ts';
import { create, describeCluster } from '../harness/cluster-suite.ts';
import { helmProgram, NEW } from '../harness/programs.ts';
import { usher } from '../harness/usher.ts';
import { type AuditPod, auditPod, publishAuditPod } from '../install/support/audit-pod.ts';
import {
  accountKubeconfig,
  type Deployment,
  helmInstall,
  NS,
  runDeployment,
  secret,
  secretPath,
  succeeds,
  untilCalled,
} from '../install/support/installation.ts';
import { inNetworkNamespace, POD_IP } from '../install/support/network-namespace.ts';

inNetworkNamespace(import.meta.filename, 'doctor names each way in which the trail is not kept', () => {
  describeCluster('an audit trail in trouble', NEW, (cluster) => {
    describe.skipIf(!helmProgram() || !hasPostgres)('on PostgreSQL', () => {
      const postgres = usePostgres();
      let [audit, deployment, url] = [] as unknown as [AuditPod, Deployment, string];
      const asAdmin = (...args: string[]) => usher([...args, '--kubeconfig', cluster.kubeconfig]);
      const diagnosis = async () => /^\w+ +audit trail .*(\n +remedy.*)?/m.exec((await asAdmin('doctor')).stdout)?.[0];

      async function restartWith(storeUrl: string) {
        await cluster.call('PATCH', secretPath('database'), { body: { stringData: { url: storeUrl } } });
        await audit.stop();
        await audit.start();
      }

      beforeAll(async () => {
        cluster.startControllers('statefulset,endpoint');
        url = await postgres.newDatabase();
        await helmInstall(cluster, { shutdownDelaySeconds: 0, auditStore: { secretName: 'database' } });
        await succeeds(cluster.kubectl(['-n', NS, 'create', 'secret', 'generic', 'database']));
        audit = await auditPod(cluster, `${POD_IP}:10250`);
        deployment = await runDeployment(cluster, audit.address);
        await deployment.startPod();
        await untilCalled(cluster);
      });
      afterAll(() => Promise.all([deployment?.stop(), audit?.stop('SIGKILL')]));

      test('a service that never started is a failure that names the storage class, and no empty trail', async () => {
        expect(await diagnosis()).toMatch(/^fail .* has not started yet\n.*storageClassName/);
        expect(await asAdmin('audit', 'list')).toMatchObject({
          code: 2,
          stderr: expect.stringContaining('--pod-logs'),
        });
      });

      test('a wrong password or a missing database is named, and the records wait', async () => {
        await Promise.all([restartWith(url.replace(postgres.password, 'planted')), publishAuditPod(cluster, POD_IP)]);
        await expect.poll(diagnosis).toMatch(/^fail .*password authentication failed/);
        expect(await asAdmin('audit', 'stats')).toMatchObject({
          code: 2,
          stderr: expect.stringContaining('password authentication'),
        });
        await restartWith(`${url}_absent`);
        await expect.poll(diagnosis).toMatch(/^fail .*database "\w+" does not exist/);
        const metrics = await deployment.endpoints[0].metrics();
        expect(metricIn(metrics, 'usher_audit_pending_records{sink="service"}')).toBeGreaterThan(1);

        await restartWith(url);
        await expect.poll(diagnosis).toMatch(/^ok .* record arrived in postgres:/);
        expect(await succeeds(asAdmin('audit', 'stats'))).toMatch(/^Gaps: none/m);
      });

      test('a store that takes no record from the webhook fails the proof', async () => {
        await query(url, "alter table usher_records add constraint refusing check (name = '') not valid");
        expect(await diagnosis()).toMatch(/^fail .* record did not reach/);
        await query(url, 'alter table usher_records drop constraint refusing');
      });

      test('a Secret that was emptied is filled again', async () => {
        const before = await secret(cluster, 'kube-usher-audit-reader');
        await cluster.call('PATCH', secretPath('kube-usher-audit-reader'), { body: { data: null } });
        await expect.poll(() => secret(cluster, 'kube-usher-audit-reader')).toEqual(before);
      });

      test("without the service, doctor warns, and someone who may read only the pods' logs is led to them", async () => {
        await helmInstall(cluster, { auditStore: { enabled: false } });
        await cluster.call('DELETE', `/api/v1/namespaces/${NS}/pods/kube-usher-audit-0?gracePeriodSeconds=0`);
        expect(await diagnosis()).toMatch(/^warn .* kept only in pod logs/);
        await create(cluster, {
          apiVersion: 'v1',
          kind: 'ServiceAccount',
          metadata: { name: 'reader', namespace: NS },
        });
        await succeeds(
          cluster.kubectl(`-n ${NS} create role logs --verb=get,list --resource=pods,pods/log`.split(' ')),
        );
        await succeeds(
          cluster.kubectl(`-n ${NS} create rolebinding logs --role=logs --serviceaccount=${NS}:reader`.split(' ')),
        );
        for (const kubeconfig of [cluster.kubeconfig, await accountKubeconfig(cluster, 'reader')]) {
          // No kubelet runs here, so looking for the webhook's pods is as far as it gets.
          expect((await usher(['audit', 'list', '--kubeconfig', kubeconfig])).stderr).toContain(
            'no pod in the namespace',
          );
        }
      });
    });
  });
});
