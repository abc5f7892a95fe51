import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { issueServingPair } from '../../src/pki/issue.ts';
import { createNodes, describeCluster } from '../harness/cluster-suite.ts';
import { request } from '../harness/http.ts';
import { job, node, review } from '../harness/objects.ts';
import { scratch } from '../harness/paths.ts';
import { helmProgram, NEW } from '../harness/programs.ts';
import { usher } from '../harness/usher.ts';
import { AUDIT_POD, CLAIM, STATEFUL_SET } from './support/audit-pod.ts';
import {
  DEPLOYMENT,
  encoded,
  HOST,
  helmInstall,
  NS,
  runDeployment,
  secret,
  secretPath,
  succeeds,
  tryJob,
  untilCalled,
  webhooks,
} from './support/installation.ts';
import { hasOpenssl, opensslPair } from './support/tls.ts';

/** The file that gives the API server a client certificate for our Service. */
function admissionConfig(certFile: string, keyFile: string) {
  const dir = scratch();
  const [file, kubeConfigFile] = [join(dir, 'admission.json'), join(dir, 'kubeconfig')];
  const user = { 'client-certificate': certFile, 'client-key': keyFile };
  writeFileSync(
    kubeConfigFile,
    JSON.stringify({ apiVersion: 'v1', kind: 'Config', users: [{ name: `${HOST}:10250`, user }] }),
  );
  const apiVersion = 'apiserver.config.k8s.io/v1';
  const configuration = { apiVersion, kind: 'WebhookAdmissionConfiguration', kubeConfigFile };
  const plugins = ['Mutating', 'Validating'].map((kind) => ({ name: `${kind}AdmissionWebhook`, configuration }));
  writeFileSync(file, JSON.stringify({ apiVersion, kind: 'AdmissionConfiguration', plugins }));
  return file;
}

const client = hasOpenssl() ? opensslPair('kube-apiserver') : undefined;
const flags = client ? [`--admission-control-config-file=${admissionConfig(client.certFile, client.keyFile)}`] : [];

describeCluster(
  "the chart's options",
  NEW,
  (cluster) => {
    describe.skipIf(!helmProgram() || !client)('with Helm', () => {
      test('your own pair, a client CA and a namespace selector work together', async () => {
        const { cert, key, ca } = await issueServingPair([HOST]);
        await helmInstall(cluster, {
          tls: { source: 'secret', secretName: 'mine', caBundle: ca },
          clientCa: client?.cert,
          auditStore: { enabled: false },
          namespaceSelector: { matchExpressions: [{ key: 'usher', operator: 'NotIn', values: ['skip'] }] },
          networkPolicy: { enabled: true, apiServer: [{ ipBlock: { cidr: '127.0.0.0/8' } }] },
        });
        const body = { metadata: { name: 'mine' }, data: encoded({ 'tls.crt': cert, 'tls.key': key }) };
        await cluster.call('POST', secretPath(''), { body });
        const deployment = await runDeployment(cluster);
        onTestFinished(() => deployment.stop());
        const pod = await deployment.startPod();
        await untilCalled(cluster);
        expect(new Set((await webhooks(cluster)).map((each) => atob(each.clientConfig.caBundle)))).toEqual(
          new Set([ca]),
        );
        const { stdout } = await usher(['doctor', '--kubeconfig', cluster.kubeconfig]);
        expect(stdout.match(/^fail +\w+/gm)).toEqual(['fail  endpoints']);

        // Even the token is not enough without the certificate.
        const url = `${pod.url}/mutate/${(await secret(cluster, 'kube-usher-token')).token}`;
        const call = { ca, servername: HOST, agent: false };
        await expect(request(url, { ...call, body: review(job('stranger')) })).rejects.toThrow();
        await request(url, { ...call, ...client, body: review(job('friend')) });
        const names = () => pod.records().map(({ name }) => name);
        await expect.poll(names).toContain('friend');
        expect(names()).not.toContain('stranger');

        await cluster.call('PATCH', '/api/v1/namespaces/default', {
          body: { metadata: { labels: { usher: 'skip' } } },
        });
        await expect.poll(() => tryJob(cluster)).toBe('not changed');
      });

      const pods = async () => (await cluster.call('GET', '/api/v1/pods')).body.items;
      const auditPod = async () => (await cluster.call('GET', AUDIT_POD)).body;
      const unscheduled = async () => (await auditPod()).status?.conditions?.[0].message;

      test('with no storage class the replicas are bound to different Linux nodes, and only the audit pod waits', async () => {
        await helmInstall(cluster, { tls: { source: 'builtin' } });
        await createNodes(cluster, [node('a', 'linux'), node('b', 'linux'), node('c', 'windows')]);
        cluster.startControllers('deployment,replicaset,statefulset');
        cluster.startScheduler();
        const bound = async () => (await pods()).flatMap(({ spec }) => spec.nodeName ?? []).sort();
        await expect.poll(bound, { timeout: 60_000 }).toEqual(['a', 'b']);
        await expect.poll(unscheduled).toContain('unbound immediate PersistentVolumeClaims');
        const notes = await succeeds(cluster.helm(['get', 'notes', 'kube-usher', '-n', NS]));
        expect(notes).toContain('--set auditStore.sqlite.storageClassName=');
      });

      test('choosing PostgreSQL then replaces the waiting pod, and leaves the claim', async () => {
        await helmInstall(cluster, { tls: { source: 'builtin' }, auditStore: { secretName: 'database' } });
        await expect.poll(async () => (await auditPod()).spec?.nodeName).toMatch(/^[ab]$/);
        expect((await cluster.call('GET', CLAIM)).status).toBe(200);
      });

      test('the audit pod starts only once its predecessor, and any pod of 0.1.0 with the claim, has ended', async () => {
        const remove = (path: string, seconds: number) =>
          cluster.call('DELETE', `${path}?gracePeriodSeconds=${seconds}`);
        const volume = { capacity: { storage: '5Gi' }, accessModes: ['ReadWriteOnce'], hostPath: { path: '/audit' } };
        await cluster.call('POST', '/api/v1/persistentvolumes', { body: { metadata: { name: 'disk' }, spec: volume } });
        const annotations = { 'pv.kubernetes.io/bind-completed': 'yes' };
        await cluster.call('PATCH', CLAIM, { body: { metadata: { annotations }, spec: { volumeName: 'disk' } } });
        const metadata = { name: 'old', labels: { 'app.kubernetes.io/name': 'kube-usher' } };
        const spec = { nodeName: 'a', serviceAccountName: 'kube-usher', containers: [{ name: 'usher', image: 'old' }] };
        const old = `/api/v1/namespaces/${NS}/pods/old`;
        await cluster.call('POST', `/api/v1/namespaces/${NS}/pods`, { body: { metadata, spec } });
        await remove(old, 600);

        await helmInstall(cluster, { tls: { source: 'builtin' }, auditStore: { sqlite: { enabled: true } } });
        // With no kubelet, a bound pod is Terminating until the test ends it.
        await expect.poll(async () => (await auditPod()).metadata.deletionTimestamp).toBeDefined();
        const auditPods = (await pods()).filter((pod) => pod.metadata.name.includes('audit'));
        expect(auditPods).toHaveLength(1);
        await remove(AUDIT_POD, 0);
        await expect.poll(unscheduled).toContain("2 node(s) didn't match pod anti-affinity rules");
        await remove(old, 0);
        await expect.poll(async () => (await auditPod()).spec.nodeName).toMatch(/^[ab]$/);
      });

      test('on the host network the two pods take different ports, and replicas roll with no extra pod', async () => {
        await helmInstall(cluster, { hostNetwork: true, port: 9443, healthPort: 9080 });
        const workloads = await Promise.all([DEPLOYMENT, STATEFUL_SET].map((path) => cluster.call('GET', path)));
        const specs = workloads.map(({ body }) => body.spec.template.spec);
        expect(specs.map(({ hostNetwork }) => hostNetwork)).toEqual([true, true]);
        const ports = specs.flatMap(({ containers }) => containers[0].ports.map(({ containerPort }) => containerPort));
        expect(ports).toEqual([9443, 9080, 9444, 9081]);
        expect(workloads[0].body.spec.strategy.rollingUpdate.maxSurge).toBe(0);
        expect((await webhooks(cluster))[0].clientConfig.service.port).toBe(9443);
      });
    });
  },
  { flags },
);
