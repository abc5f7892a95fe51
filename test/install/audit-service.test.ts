// The chart's default installation keeps its audit trail, and an auditor reads it through the real service proxy.

import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { AUDIT_SERVICE, KEY_HEADER, PROXY_NAME, QUERY_PATH, RECORDS_PATH } from '../../src/audit/service/names.ts';
import { startUi } from '../audit/ui-server.ts';
import { create, describeCluster } from '../harness/cluster-suite.ts';
import { request } from '../harness/http.ts';
import { until } from '../harness/processes.ts';
import { helmProgram, NEW } from '../harness/programs.ts';
import { usher } from '../harness/usher.ts';
import { type AuditPod, auditPod, publishAuditPod, removeAuditPod } from './support/audit-pod.ts';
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
} from './support/installation.ts';
import { auditPodMetricsInUse, metricsInUse } from './support/monitoring.ts';
import { inNetworkNamespace, POD_IP } from './support/network-namespace.ts';
import { OLD_RECORDS } from './support/release-0.1.0.ts';
import { expectTrail, linesWrittenBy, underSteadyWrites } from './support/steady-writes.ts';

const VALUES = { failClosed: true, shutdownDelaySeconds: 1 };
const PROXY = `/api/v1/namespaces/${NS}/services/${PROXY_NAME}/proxy`;
const account = (name: string) => `system:serviceaccount:${NS}:${name}`;

inNetworkNamespace(import.meta.filename, 'the audit service keeps every record, for auditors alone', () => {
  describeCluster('the audit service', NEW, (cluster) => {
    describe.skipIf(!helmProgram())('installed by default', () => {
      let audit: AuditPod;
      let deployment: Deployment;
      let auditor: string[];
      const jobs: string[] = [];
      const expectEveryRecord = () => expectTrail(auditor, linesWrittenBy(deployment.all));

      beforeAll(async () => {
        cluster.startControllers('statefulset,endpoint');
        await helmInstall(cluster, VALUES);
        await create(cluster, { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'jane', namespace: NS } });
        auditor = ['--kubeconfig', await accountKubeconfig(cluster, 'jane')];
        audit = await auditPod(cluster, `${POD_IP}:10250`);
        deployment = await runDeployment(cluster, audit.address);
        await Promise.all([
          deployment.startPod(),
          deployment.startPod(),
          audit.start(),
          publishAuditPod(cluster, POD_IP),
        ]);
        await untilCalled(cluster);
      });
      afterAll(() => Promise.all([deployment?.stop(), audit?.stop('SIGKILL')]));

      test('without the RoleBinding, list, stats and ui are refused with the command that makes it', async () => {
        const answers = await Promise.all(
          ['list', 'stats', 'ui'].map((command) => usher(['audit', command, ...auditor])),
        );
        for (const answer of answers) {
          expect(answer).toEqual({ code: 2, stdout: '', stderr: expect.stringContaining('--role=kube-usher-auditor') });
        }
        const remedy = /run: kubectl (.*)/.exec(answers[0].stderr)[1];
        await succeeds(cluster.kubectl(remedy.replace('NAME', 'auditors').replace('USER', account('jane')).split(' ')));
        await expectEveryRecord();
      });

      test('an upgrade that rolls every pod at once loses no write and no record', async () => {
        const written = await underSteadyWrites(cluster, async (moreWrites) => {
          await helmInstall(cluster, { ...VALUES, podAnnotations: { rolled: 'once' } });
          expect((await audit.stop()).code).toBe(0);
          await removeAuditPod(cluster);
          await moreWrites();
          const leaving = [...deployment.endpoints];
          await Promise.all(leaving.map(() => deployment.startPod()));
          await Promise.all(leaving.map(deployment.deletePod));
          // The worst order: the old replicas have stopped, holding records, before the audit pod is back.
          await until('the old replicas to stop', () =>
            leaving.every((pod) => pod.events().some(({ event }) => event === 'stop')),
          );
          await Promise.all([audit.start(), publishAuditPod(cluster, POD_IP)]);
          for (const pod of leaving) expect((await pod.exited).code).toBe(0);
        });
        jobs.push(...written);
        await expectEveryRecord();
      });

      test('nor does killing the audit pod', async () => {
        const written = await underSteadyWrites(cluster, async (moreWrites) => {
          await audit.stop('SIGKILL');
          await moreWrites();
          await audit.start();
        });
        jobs.push(...written);
        await expectEveryRecord();
      });

      test('with only that RoleBinding, stats and ui show one record for each Job', async () => {
        const [stats, ui] = await Promise.all([succeeds(usher(['audit', 'stats', ...auditor])), startUi(auditor)]);
        onTestFinished(() => ui.stop());
        expect(stats).toMatch(new RegExp(`^${jobs.length} matching records`));
        expect(stats).toMatch(/^Gaps: none/m);
        const csv = await (await (await ui.signIn())('records.csv')).text();
        expect(csv.match(/steady-\w+-\d+/g).sort()).toEqual(jobs.sort());
      });

      test('the auditor can verify the trail, and doctor proves that a record arrives', async () => {
        const verified = await usher(['audit', 'verify', ...auditor]);
        expect(verified.code, verified.stdout + verified.stderr).toBe(0);
        const { stdout } = await usher(['doctor', '--kubeconfig', cluster.kubeconfig]);
        expect(stdout).toMatch(/^ok +audit trail /m);
      });

      test('a caller with no key can neither read nor write, and each key does only its own job', async () => {
        const [writer, reader] = await Promise.all(
          ['writer', 'reader'].map((name) => secret(cluster, `${AUDIT_SERVICE}-${name}`)),
        );
        async function statuses(key?: string) {
          const options = {
            ca: writer['ca.crt'],
            servername: AUDIT_SERVICE,
            headers: key ? { [KEY_HEADER]: key } : {},
          };
          // A record that the store has already, so that a write that is let through changes nothing.
          const body = `${linesWrittenBy(deployment.all)[0]}\n`;
          const read = await request(`https://${audit.address}${QUERY_PATH}/stats`, options);
          const write = await request(`https://${audit.address}${RECORDS_PATH}`, { ...options, body });
          return { read: read.status, write: write.status };
        }
        expect(await statuses()).toEqual({ read: 401, write: 401 });
        expect(await statuses(reader.key)).toEqual({ read: 200, write: 401 });
        expect(await statuses(writer.key)).toEqual({ read: 401, write: 200 });
        expect((await cluster.call('GET', `${PROXY}${QUERY_PATH}/stats`)).status).toBe(401);
      });

      test("the auditor and the two pods' accounts can do no more than their part", async () => {
        const body = readFileSync(OLD_RECORDS, 'utf8');
        const asked = [
          ['jane', 'POST', PROXY + RECORDS_PATH, body],
          ['jane', 'GET', `/api/v1/namespaces/${NS}/services/kube-usher:health/proxy/metrics`],
          ['jane', 'GET', secretPath('kube-usher-audit-writer')],
          ['jane', 'GET', secretPath('kube-usher-signing-key')],
          ['jane', 'PATCH', secretPath('kube-usher-keyring'), {}],
          ['kube-usher', 'GET', secretPath('kube-usher-audit-reader')],
          ['kube-usher-audit', 'GET', secretPath('kube-usher-signing-key')],
          ['kube-usher-audit', 'PATCH', secretPath('kube-usher-keyring'), {}],
          ['kube-usher-audit', 'GET', secretPath('kube-usher-token')],
          ['kube-usher-audit', 'GET', '/api/v1/nodes'],
        ];
        for (const [name, method, path, body] of asked) {
          expect((await cluster.call(method, path, { as: account(name), body })).status, `${name} ${path}`).toBe(403);
        }
      });

      test('both pods have every metric that the alerts and the dashboard read', async () => {
        const ofAudit = await audit.metrics();
        const ofWebhook = (await Promise.all(deployment.endpoints.map((pod) => pod.metrics()))).join();
        expect(auditPodMetricsInUse().filter((name) => !ofAudit.includes(`\n${name}`))).toEqual([]);
        expect(metricsInUse('usher_').filter((name) => !ofWebhook.includes(name))).toEqual([]);
        // UsherDown fires when this one is absent, so it must come from the webhook alone.
        expect(ofAudit).not.toContain('usher_build_info');
      });
    });
  });
});
