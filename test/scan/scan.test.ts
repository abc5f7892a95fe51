import { readFileSync } from 'node:fs';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { check, jsonStream, objectsOf, saved } from '../check/support.ts';
import { create, createNodes, describeCluster } from '../harness/cluster-suite.ts';
import { job, node, nodeGroup, OPERATOR, OS, objectPath, operation, taskGroup } from '../harness/objects.ts';
import { NEW } from '../harness/programs.ts';
import { installCrds, removeWebhook, startWebhook, usher } from '../harness/usher.ts';

/** More than two pages, and more than a report has room for. */
const CROWD = 620;
const RBAC = 'rbac.authorization.k8s.io';

const auditLog = saved('', 'audit.log');
const auditPolicy = saved({
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  rules: [{ level: 'Metadata', verbs: ['get', 'list', 'watch', 'create', 'update', 'patch', 'delete'] }],
});

describeCluster(
  'usher scan',
  NEW,
  (cluster) => {
    const scan = (args: string[] = [], kubeconfig = cluster.kubeconfig) =>
      usher(['scan', '--kubeconfig', kubeconfig, ...args]);

    async function findings(args: string[] = [], kubeconfig?: string) {
      const { code, stdout, stderr } = await scan([...args, '-o', 'json'], kubeconfig);
      const report = JSON.parse(stdout);
      const rows = report.findings
        .filter(({ namespace }: { namespace?: string }) => namespace !== 'crowd')
        .map(({ result, name, rule, problem }: Record<string, string>) => `${result} ${name} ${rule}: ${problem}`);
      return { code, stderr, report, rows };
    }

    /** A kubeconfig for a new service account with these rights across the cluster. */
    async function account(name: string, rules: object[]) {
      const metadata = { name };
      await create(cluster, { apiVersion: 'v1', kind: 'ServiceAccount', metadata });
      await create(cluster, { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata, rules } as never);
      const binding = {
        roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
        subjects: [{ kind: 'ServiceAccount', name, namespace: 'default' }],
      };
      await create(cluster, { apiVersion: `${RBAC}/v1`, kind: 'ClusterRoleBinding', metadata, ...binding });
      const { body } = await cluster.call('POST', `/api/v1/namespaces/default/serviceaccounts/${name}/token`, {
        body: { spec: {} },
      });
      const as = `system:serviceaccount:default:${name}`;
      await expect
        .poll(async () => (await cluster.call('GET', '/apis/batch/v1/jobs?limit=1', { as })).status)
        .toBe(200);
      return cluster.kubeconfigFor(body.status.token);
    }

    beforeAll(async () => {
      for (const name of ['shop', 'clean', 'crowd', 'ci-1'])
        await create(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
      await createNodes(cluster, [node('l', 'linux'), node('w', 'windows')]);
    });

    test('absent CRDs are no failure and no news, even to a user with no right to them', async () => {
      expect(await scan()).toEqual({
        code: 0,
        stdout: 'Scanned 0 Jobs, 0 Pods: 0 failures, 0 warnings.\n',
        stderr: '',
      });
      const rules = [{ apiGroups: ['', 'batch', 'node.k8s.io'], resources: ['*'], verbs: ['get', 'list'] }];
      const { code, stderr, report } = await findings([], await account('built-ins', rules));
      expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
      expect(report.unread).toContainEqual(
        expect.objectContaining({ resource: 'nodegroups.deckhouse.io', cause: 'absent' }),
      );
    });

    test('finds nothing in what the webhook has admitted', async () => {
      await installCrds(cluster);
      const webhook = await startWebhook(cluster);
      const owner = await create(cluster, operation('upgrade'));
      await create(cluster, job('seated', { metadata: { namespace: 'clean' } }));
      await create(
        cluster,
        taskGroup('upgrade-01-upgrade-cp-1', {
          owner: owner.metadata.name,
          metadata: { annotations: { 'kube-usher.io/nodes': 'workers' } },
        }),
      );
      await removeWebhook(cluster, webhook);
      expect(await findings()).toMatchObject({
        code: 0,
        rows: [],
        stderr: '',
        report: { scanned: { Job: 1, TaskGroup: 1 } },
      });
    });

    test('finds what slipped past, each with a remedy', async () => {
      const labels = { team: 'a' };
      const spec = {
        selector: { matchLabels: labels },
        nodeSelector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { commands: [{ pass: {} }] } },
      };
      const ownedBy = (name: string) => ({
        ownerReferences: [{ apiVersion: `${OPERATOR}/v1alpha1`, kind: 'Operation', name, uid: 'earlier' }],
      });
      await expect
        .poll(
          async () =>
            (await cluster.call('POST', `/apis/${OPERATOR}/v1alpha1/taskgroups`, { body: taskGroup('greedy') })).status,
        )
        .toBe(201);
      for (const object of [
        ...['shop', 'kube-usher', 'ci-1'].map((namespace) => job(`bare-${namespace}`, { metadata: { namespace } })),
        job('chosen', { pod: { nodeSelector: { [OS]: 'windows' } } }),
        job('opted-out', { metadata: { annotations: { 'kube-usher.io/os': 'none' } } }),
        taskGroup('unowned', { owner: 'upgrade', spec }),
        taskGroup('orphan', { owner: 'gone', spec, kind: 'RuntimeTaskGroup' }),
        taskGroup('stale', { metadata: ownedBy('upgrade'), spec }),
        taskGroup('bereft', { metadata: ownedBy('gone'), spec }),
        nodeGroup('workers'),
      ]) {
        await create(cluster, object);
      }
      await cluster.call('PATCH', `${objectPath(nodeGroup('workers'))}/status`, {
        body: { status: { nodes: 3, ready: 5 } },
      });

      const { code, rows, report } = await findings(['--config', saved('exempt: {namespaces: ["ci-*"]}')]);
      expect(code).toBe(1);
      expect(rows.filter((row: string) => !row.includes('taskgroup-labels'))).toEqual([
        'fail bare-shop job-os-label: not filled in: no OS chosen; 1.34.3 uses kubernetes.io/os',
        'fail bereft owner-reference: its owner, Operation "gone", no longer exists',
        expect.stringContaining('fail greedy taskgroup-spec: spec.selector is empty'),
        'fail stale owner-reference: its owner, Operation "upgrade", now has another uid',
        'fail unowned owner-reference: not filled in: it names Operation "upgrade" as its owner',
        expect.stringContaining('fail orphan owner-reference: Operation "gone" is missing'),
        expect.stringContaining('fail workers nodegroup-status: status.ready is 5'),
      ]);
      for (const { remedy } of report.findings) expect(remedy).toMatch(/^[A-Z].{20,}\.$/);
    });

    test('--namespace narrows it, and a rule on trial only warns', async () => {
      const { code, stdout } = await scan(['-n', 'shop', '--config', saved('rules: {job-os-label: audit}')]);
      expect(code).toBe(0);
      expect(stdout).toMatch(
        /^RESULT .*\nwarn +Job +shop +bare-shop +job-os-label +\[1\] .*\n\n\[1\] A Job's template.*\n\nScanned 1 Job, 0 Pods: 0 failures, 1 warning.\n$/,
      );
      expect(await scan(['-n', 'shpo'])).toMatchObject({ code: 2, stderr: 'usher: namespaces "shpo" not found\n' });
    });

    test('a Job that has ended is no finding', async () => {
      await create(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'past' } });
      const ended = await create(cluster, job('migration', { metadata: { namespace: 'past' } }));
      expect((await scan(['-n', 'past'])).code).toBe(1);
      const now = new Date().toISOString();
      const conditions = ['SuccessCriteriaMet', 'Complete'].map((type) => ({ type, status: 'True' }));
      const status = { conditions, startTime: now, completionTime: now, succeeded: 1 };
      expect((await cluster.call('PATCH', `${objectPath(ended)}/status`, { body: { status } })).status).toBe(200);
      expect(await scan(['-n', 'past'])).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('0 failures, 0 warnings'),
      });
    });

    test("scan and check use the cluster's settings and namespace, unless they are given others", async () => {
      const metadata = { name: 'kube-usher', namespace: 'ci-1' };
      const data = { 'settings.yaml': 'rules: {job-os-label: audit}' };
      const service = { ...metadata, path: '/mutate' };
      const entry = {
        name: 'none.kube-usher.io',
        clientConfig: { service },
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      };
      const kind = 'MutatingWebhookConfiguration';
      for (const object of [
        { apiVersion: 'v1', kind: 'ConfigMap', metadata, data },
        { apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name: 'kube-usher' }, webhooks: [entry] },
      ]) {
        await create(cluster, object);
        onTestFinished(async () => void (await cluster.call('DELETE', objectPath(object))));
      }
      const others = ['--config', saved('{}')];
      expect(await scan(['-n', 'shop'])).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('0 failures, 1 warning'),
        stderr: 'Using settings.yaml in the ConfigMap ci-1/kube-usher.\n',
      });
      expect((await scan(['-n', 'shop', '--fail-on-warning'])).code).toBe(1);
      expect((await scan(['-n', 'shop', ...others])).code).toBe(1);
      expect((await findings(['-n', 'ci-1'])).rows).toEqual([]);
      const live = ['--kubeconfig', cluster.kubeconfig];
      expect((await check(job('a'), live)).stdout).toContain('would-mutate');
      expect((await check(job('a'), [...live, ...others])).stdout).toContain('1 changed');
    });

    test("the cluster's policies are used, and --policies replaces those of the same name", async () => {
      const policy = (name: string, expression: string) => ({
        apiVersion: 'admissionregistration.k8s.io/v1',
        kind: 'ValidatingAdmissionPolicy',
        metadata: { name },
        spec: {
          matchConstraints: {
            resourceRules: [
              { apiGroups: ['batch'], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources: ['jobs'] },
            ],
          },
          validations: [{ expression }],
        },
      });
      const installed = [
        policy('kept', 'false'),
        policy('replaced', 'false'),
        policy('who', "request.userInfo.username == 'a'"),
      ];
      await create(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'own' } });
      for (const [name, data] of [
        ['kube-usher', { 'settings.yaml': 'rules: {kept: enforce}' }],
        ['kube-usher-policies', { 'all.yaml': jsonStream(installed) }],
      ]) {
        await create(cluster, { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: 'own' }, data });
      }
      const args = ['-n', 'clean', '--webhook-namespace', 'own'];
      const { rows, report, stderr } = await findings(args);
      expect(rows).toEqual([
        'fail seated kept: failed expression: false',
        'warn seated replaced: failed expression: false',
      ]);
      expect(report.unjudged).toEqual([{ rule: 'who', needs: ['requester'] }]);
      expect(stderr).toContain('who is not judged: it reads the requester');
      expect((await findings([...args, '--policies', saved(policy('replaced', 'true'))])).rows).toEqual([rows[0]]);
      const live = await check(job('a'), ['--kubeconfig', cluster.kubeconfig, ...args]);
      expect(live).toMatchObject({ code: 1, stderr: expect.stringContaining("without the server's defaults") });
    });

    test('a user who may not list Jobs gets an error, not a clean result', async () => {
      const { body } = await cluster.call('POST', '/api/v1/namespaces/default/serviceaccounts', {
        body: { metadata: { name: 'nobody' } },
      });
      const token = await cluster.call('POST', `${objectPath(body)}/token`, { body: { spec: {} } });
      expect(await scan(['-n', 'shop'], cluster.kubeconfigFor(token.body.status.token))).toMatchObject({
        code: 2,
        stdout: expect.stringMatching(/^Scanned nothing.\nThe scan is incomplete: you may not list jobs.batch/),
        stderr: expect.stringContaining('You may not read the settings in kube-usher, so the defaults are assumed'),
      });
    });

    test('OpenReports hold what policy reports do', async () => {
      const [older, newer] = await Promise.all(
        ['policyreport', 'openreports'].map(async (format) =>
          objectsOf((await scan(['-o', format])).stdout.replace(/seconds: \d+/g, 'seconds: 0')),
        ),
      );
      expect(new Set(newer.map(({ kind }) => kind))).toEqual(new Set(['Report', 'ClusterReport']));
      expect(newer).toEqual(
        older.map((each) => ({
          ...each,
          apiVersion: 'openreports.io/v1alpha1',
          kind: each.kind.replace('Policy', ''),
        })),
      );
    });

    test('a user who may list only some kinds hears of the rest, and of no false orphan', async () => {
      const rules = [{ apiGroups: ['batch', OPERATOR], resources: ['jobs', 'taskgroups'], verbs: ['list'] }];
      const { code, rows, report, stderr } = await findings([], await account('narrow', rules));
      expect(code).toBe(2);
      expect(rows.join('\n')).toMatch(/bare-shop[\s\S]*greedy/);
      expect(rows.join('\n')).not.toContain('owner-reference');
      const forbidden = [
        'nodes',
        'namespaces',
        'pods',
        `operations.${OPERATOR}`,
        `runtimetaskgroups.${OPERATOR}`,
        'nodegroups.deckhouse.io',
        'events',
      ];
      expect(report.unread).toMatchObject(forbidden.map((resource) => ({ resource, cause: 'forbidden' })));
      expect(stderr).toContain('You may not read nodegroups.deckhouse.io, so none were scanned.');
    });

    test('the right to list is enough for everything', async () => {
      const kubeconfig = await account('lister', [{ apiGroups: ['*'], resources: ['*'], verbs: ['list'] }]);
      expect(await findings([], kubeconfig)).toEqual(await findings());
    });

    test('a rejected login is an error, not a clean result', async () => {
      expect(await scan([], cluster.kubeconfigFor('wrong'))).toMatchObject({ code: 2, stdout: '' });
    });

    test('pages through a crowd with GETs alone, and gives each namespace one report that fits', async () => {
      for (let first = 0; first < CROWD; first += 20) {
        await Promise.all(
          Array.from({ length: 20 }, (_, n) =>
            create(cluster, job(`j-${first + n}`, { metadata: { namespace: 'crowd' } })),
          ),
        );
      }
      const logged = readFileSync(auditLog, 'utf8').length;
      const { stdout, stderr } = await scan(['-o', 'policyreport']);
      const events = readFileSync(auditLog, 'utf8')
        .slice(logged)
        .split('\n')
        .filter((line) => line.includes('"userAgent":"kube-usher"'))
        .map((line) => JSON.parse(line));
      expect(new Set(events.map(({ verb }) => verb))).toEqual(new Set(['get', 'list']));
      expect(
        events.filter(({ stage, objectRef }) => stage === 'RequestReceived' && objectRef?.resource === 'jobs'),
      ).toHaveLength(3);

      const reports = Object.fromEntries(
        objectsOf(stdout).map((report: { metadata: { namespace?: string } }) => [report.metadata.namespace, report]),
      );
      expect(reports.undefined.kind).toBe('ClusterPolicyReport');
      expect(reports.clean).toMatchObject({ summary: { pass: 1, fail: 0 }, results: [] });
      expect(reports.shop).toEqual({
        apiVersion: 'wgpolicyk8s.io/v1alpha2',
        kind: 'PolicyReport',
        metadata: { name: 'kube-usher', namespace: 'shop', labels: { 'app.kubernetes.io/managed-by': 'kube-usher' } },
        summary: { pass: 0, fail: 1, warn: 0, error: 0, skip: 0 },
        results: [
          {
            source: 'kube-usher',
            policy: 'job-os-label',
            result: 'fail',
            scored: true,
            severity: 'medium',
            message: expect.stringContaining('no OS chosen'),
            timestamp: { seconds: expect.any(Number), nanos: 0 },
            resources: [
              { apiVersion: 'batch/v1', kind: 'Job', namespace: 'shop', name: 'bare-shop', uid: expect.any(String) },
            ],
            properties: { remedy: expect.any(String) },
          },
        ],
      });
      const { summary, results, metadata } = reports.crowd;
      expect(summary.fail).toBe(CROWD);
      expect(results.length + Number(metadata.annotations['kube-usher.io/omitted-results'])).toBe(CROWD);
      expect(JSON.stringify(reports.crowd).length).toBeLessThan(256 * 1024);
      expect(stderr).toContain(`of ${CROWD} findings`);
    });
  },
  { flags: [`--audit-log-path=${auditLog}`, `--audit-policy-file=${auditPolicy}`] },
);
