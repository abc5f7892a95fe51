import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { issueServingPair } from '../../src/pki/issue.ts';
import { createNodes, describeCluster } from '../harness/cluster-suite.ts';
import { request } from '../harness/http.ts';
import { job, node, review } from '../harness/objects.ts';
import { scratch } from '../harness/paths.ts';
import { until } from '../harness/processes.ts';
import { helmProgram, NEW } from '../harness/programs.ts';
import { usher } from '../harness/usher.ts';
import {
  DEPLOYMENT,
  encoded,
  HOST,
  helmInstall,
  NS,
  runDeployment,
  secret,
  secretPath,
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

      test('the replicas are bound to different Linux nodes', async () => {
        await helmInstall(cluster, { tls: { source: 'builtin' } });
        await createNodes(cluster, [node('a', 'linux'), node('b', 'linux'), node('c', 'windows')]);
        cluster.startControllers('deployment,replicaset');
        cluster.startScheduler();
        const bound = await until('both pods to be bound', async () => {
          const pods: { spec: { nodeName?: string } }[] = (await cluster.call('GET', '/api/v1/pods')).body.items;
          const names = pods.map(({ spec }) => spec.nodeName).filter(Boolean);
          return names.length === 2 ? names : undefined;
        });
        expect(bound.sort()).toEqual(['a', 'b']);
      });

      test('the host network and an SQLite volume are accepted, and roll with no extra pod', async () => {
        await helmInstall(cluster, {
          hostNetwork: true,
          port: 9443,
          replicas: 1,
          auditStore: { sqlite: { enabled: true }, retention: '90d' },
        });
        const { strategy, template } = (await cluster.call('GET', DEPLOYMENT)).body.spec;
        expect([strategy.rollingUpdate.maxSurge, template.spec.hostNetwork]).toEqual([0, true]);
        expect(template.spec.containers[0].args).toContain('--audit-retention=90d');
        expect((await webhooks(cluster))[0].clientConfig.service.port).toBe(9443);
        const claim = await cluster.call('GET', `/api/v1/namespaces/${NS}/persistentvolumeclaims/kube-usher-audit`);
        expect(claim.status).toBe(200);
        const { stdout } = await usher(['doctor', '--kubeconfig', cluster.kubeconfig]);
        expect(stdout).toContain('kept in SQLite, at /var/lib/usher/audit.db');
      });
    });
  },
  { flags },
);
