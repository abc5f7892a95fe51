// A rule for a kind in a new API group is handed to `compile`, and nothing else is told of it.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createTrail } from '../../src/audit/trail.ts';
import { check } from '../../src/check/check.ts';
import { locatedFindings } from '../../src/check/locate.ts';
import { connect } from '../../src/cluster/api.ts';
import { fileSource } from '../../src/cluster/file-source.ts';
import { credentialsFromFiles } from '../../src/cluster/kubeconfig.ts';
import { clusterState } from '../../src/cluster/state.ts';
import { registerUrl } from '../../src/controller/url-registration.ts';
import { resourceOf } from '../../src/kube/kinds.ts';
import { BUILTIN_RULES } from '../../src/policy/builtin/index.ts';
import { compile } from '../../src/policy/compile.ts';
import { parseSettings } from '../../src/policy/parse-settings.ts';
import { webhookManifests } from '../../src/policy/webhook-entries.ts';
import { findingsOf, scan } from '../../src/scan/scanner.ts';
import { createAdmissionApp } from '../../src/server/admission-app.ts';
import { createTlsServer, listen } from '../../src/server/listener.ts';
import { createMetrics } from '../../src/server/metrics.ts';
import { documentsOf, saved } from '../check/support.ts';
import { create, describeCluster } from '../harness/cluster-suite.ts';
import { scratch } from '../harness/paths.ts';
import { until } from '../harness/processes.ts';
import { NEW } from '../harness/programs.ts';
import { loopbackPair } from '../harness/serving-pair.ts';
import { usher } from '../harness/usher.ts';

const WIDGETS = '/apis/acme.example/v1/namespaces/default/widgets';
const widget = (name: string, size: unknown) => ({
  apiVersion: 'acme.example/v1',
  kind: 'Widget',
  metadata: { name },
  spec: { size },
});
const widgetSize = {
  id: 'widget-size',
  description: 'Refuses a large Widget',
  phase: 'validate',
  match: [{ name: 'widgets', targets: [resourceOf('acme.example/v1', 'Widget')] }],
  defaultMode: 'enforce',
  remedy: 'Shrink it.',
  validate({ spec }) {
    if (typeof spec.size !== 'number') throw new Error('a fault in the rule');
    return spec.size > 5 ? [{ field: ['spec', 'size'], severity: 'deny', message: 'too large' }] : [];
  },
};
const rules = [...BUILTIN_RULES, widgetSize];
const policiesWith = (settings: string, failClosed = false) =>
  compile(parseSettings(settings, 'settings', rules), { rules, failClosed });

test('a rule for kinds of two groups registers each in its own', () => {
  const targets = [resourceOf('batch/v1', 'Job'), resourceOf('apps/v1', 'Deployment')];
  const { webhooks } = compile({}, { rules: [{ ...widgetSize, match: [{ name: 'both', targets }] }] });
  expect(webhookManifests(webhooks, 'validate', 'own')[0].rules).toMatchObject([
    { apiGroups: ['batch'], resources: ['jobs'] },
    { apiGroups: ['apps'], resources: ['deployments'] },
  ]);
});

test('check reports it on the line of its field', async () => {
  const [{ manifests }] = documentsOf(
    'apiVersion: acme.example/v1\nkind: Widget\nmetadata: {name: a}\nspec:\n  size: 6\n',
  );
  const { results } = await check(manifests, {
    policies: policiesWith(''),
    namespace: 'default',
    webhookNamespace: 'own',
  });
  expect(locatedFindings(results[0])).toMatchObject([{ line: 5, finding: { rule: 'widget-size', outcome: 'denied' } }]);
});

const dir = scratch();
writeFileSync(
  join(dir, 'policy.json'),
  JSON.stringify({
    apiVersion: 'audit.k8s.io/v1',
    kind: 'Policy',
    omitStages: ['RequestReceived'],
    rules: [{ level: 'Metadata', resources: [{ group: 'acme.example' }] }],
  }),
);
const flags = [`--audit-policy-file=${join(dir, 'policy.json')}`, `--audit-log-path=${join(dir, 'api.log')}`];

describeCluster(
  'a new rule',
  NEW,
  (cluster) => {
    const metrics = createMetrics();
    let policies = policiesWith('');
    let trailText = '';
    let [api, state, server, register] = [];
    const send = (name: string, size: unknown, query = '') =>
      cluster.call('POST', WIDGETS + query, { body: widget(name, size) });

    beforeAll(async () => {
      const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
      await create(cluster, {
        apiVersion: 'apiextensions.k8s.io/v1',
        kind: 'CustomResourceDefinition',
        metadata: { name: 'widgets.acme.example' },
        spec: {
          group: 'acme.example',
          scope: 'Namespaced',
          names: { kind: 'Widget', plural: 'widgets' },
          versions: [{ name: 'v1', served: true, storage: true, schema }],
        },
      });
      await until('the CRD', async () => (await send('earlier', 9)).status === 201);

      const sink = {
        name: 'memory',
        blocking: true,
        close: async () => undefined,
        write: ({ text }, done) => {
          trailText += text;
          done();
        },
      };
      const trail = createTrail({ instance: 'test', sinks: [sink], onDrop: () => expect.unreachable() });
      state = await clusterState(fileSource([]));
      const app = createAdmissionApp({
        cluster: state,
        policies: () => policies,
        acceptsToken: () => true,
        trail,
        metrics,
        log: pino({ enabled: false }),
      });
      const pair = await loopbackPair();
      ({ server } = createTlsServer(app, {
        pair: { current: () => pair, onChange: () => undefined },
        maxConnectionAgeMs: 60_000,
      }));
      const { port } = await listen(server, { host: '127.0.0.1', port: 0 }, '');
      api = connect(credentialsFromFiles([cluster.kubeconfig]));
      register = () =>
        registerUrl(
          api,
          { url: `https://127.0.0.1:${port}`, namespace: 'own' },
          { token: 'token', caBundle: pair.ca },
          policies.webhooks,
        );
      await register();
      await until('the entry', async () => (await send('probe', 6, '?dryRun=All')).status === 403);
    });
    afterAll(() => {
      api?.close();
      server?.close().closeAllConnections();
    });

    test('obeys its mode, and appears in records and metrics', async () => {
      expect((await send('refused', 6)).body.message).toMatch(
        /"widgets.validate.kube-usher.io" denied the request: widget-size: too large/,
      );
      policies = policiesWith('rules: {widget-size: audit}');
      expect((await send('audited', 6)).status).toBe(201);
      expect(trailText).toMatch(
        /"kind":"Widget".*"name":"audited".*"rule":"widget-size","mode":"audit","outcome":"would-deny"/,
      );
      const text = await metrics.registry.metrics();
      expect(text).toContain(
        'usher_requests_total{phase="validate",kind="Widget",operation="CREATE",outcome="would-deny"} 1',
      );
      expect(text).toContain('usher_findings_total{rule="widget-size",mode="audit",outcome="would-deny"} 1');
    });

    test('appears in scan', async () => {
      const found = findingsOf(
        await scan({ api, cluster: state, policies: policiesWith(''), webhookNamespace: 'own' }),
      );
      expect(found).toMatchObject(
        ['audited', 'earlier'].map((name) => ({ kind: 'Widget', name, rule: 'widget-size', remedy: 'Shrink it.' })),
      );
    });

    test("is joined to the API server's log by audit import", async () => {
      await until('the event', () => readFileSync(join(dir, 'api.log'), 'utf8').includes('"name":"audited"'));
      const store = ['--store', join(dir, 'audit.db')];
      await usher(['audit', 'import', ...store, '--file', saved(trailText), '--file', join(dir, 'api.log')]);
      const { id } = JSON.parse(trailText.split('\n').find((line) => line.includes('"name":"audited"')));
      const { request } = JSON.parse((await usher(['audit', 'show', id, ...store, '-o', 'json'])).stdout);
      expect(request).toMatchObject({ resource: 'widgets', name: 'audited', stored: true });
    });

    test('obeys --fail-closed, when it crashes and when the webhook is down', async () => {
      policies = policiesWith('');
      expect((await send('crash', 'large', '?dryRun=All')).status).toBe(201);
      policies = policiesWith('', true);
      expect((await send('crash', 'large', '?dryRun=All')).status).toBe(500);
      server.close().closeAllConnections();
      expect((await send('down', 6, '?dryRun=All')).status).toBe(201);
      await register();
      await expect.poll(async () => (await send('down', 1, '?dryRun=All')).status).toBe(500);
    });
  },
  { flags },
);
