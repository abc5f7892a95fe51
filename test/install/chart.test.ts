import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { CONFIGURATION_KINDS } from '../../src/controller/installation.ts';
import { BUILTIN_RULES } from '../../src/policy/builtin/index.ts';
import { compile } from '../../src/policy/compile.ts';
import { parseSettings } from '../../src/policy/parse-settings.ts';
import { PHASES } from '../../src/policy/rule.ts';
import { webhookManifests } from '../../src/policy/webhook-entries.ts';
import { scratch } from '../harness/paths.ts';
import { run } from '../harness/processes.ts';
import { helmProgram, NEW, VERSIONS } from '../harness/programs.ts';
import { CHART, succeeds, valuesFile } from './support/installation.ts';

function template(values: object, { namespace = 'policy', chart = CHART, version = NEW } = {}) {
  const args = ['--namespace', namespace, '--kube-version', version, '--values', valuesFile(values)];
  return run(helmProgram() ?? '', ['template', 'any', chart, ...args]);
}

async function render(values: object, options?: Parameters<typeof template>[1]) {
  const documents = parseAllDocuments(await succeeds(template(values, options)));
  const objects = documents.map((each) => each.toJS()).filter(Boolean);
  const find = (kind: string, name = 'kube-usher') =>
    objects.find((each) => each.kind === kind && each.metadata.name === name);
  return Object.assign(find, { objects });
}

function parentChart() {
  const dir = scratch();
  const dependencies = [{ name: 'kube-usher', version: '*', condition: 'kube-usher.enabled' }];
  writeFileSync(
    join(dir, 'Chart.yaml'),
    JSON.stringify({ apiVersion: 'v2', name: 'platform', version: '9.0.0', dependencies }),
  );
  cpSync(CHART, join(dir, 'charts/kube-usher'), { recursive: true });
  return dir;
}

const AUDIT = 'kube-usher-audit';

const CHILDREN = [
  { apiVersion: 'v1', kind: 'ConfigMap', resource: 'configmaps' },
  { apiVersion: 'apps/v1', kind: 'Deployment', resource: 'deployments' },
];
const NO_JOB_RULES = { 'job-os-label': 'off', 'job-selector-labels': 'off', 'owner-reference': 'off' };
const NO_RULES = Object.fromEntries(BUILTIN_RULES.map(({ id }) => [id, 'off']));
const REGISTRATIONS = [
  { settings: {} },
  { namespace: '123', failClosed: true, settings: { rules: { 'job-status': 'warn', 'operation-spec': false } } },
  { namespace: 'no', settings: { rules: { 'nodegroup-status': 'off', 'job-os-label': 'off' } } },
  { settings: { rules: NO_JOB_RULES } },
  { failClosed: true, settings: { rules: { 'pod-os-label': 'enforce', 'daemonset-os-label': 'enforce' } } },
  { settings: { overrides: [{ rules: ['job-status'], namespaces: ['ml-*'], mode: 'warn' }] } },
  { settings: { rules: NO_JOB_RULES, overrides: [{ users: ['jane'], mode: 'audit' }] } },
  { failClosed: true, settings: { owners: { children: CHILDREN } } },
];

describe.skipIf(!helmProgram())('the chart', () => {
  const cases = VERSIONS.flatMap((version) => REGISTRATIONS.map((each) => ({ version, ...each })));
  test.each(cases)('registers what the server would, for %j', async ({ version, namespace = 'policy', ...given }) => {
    const values = { failClosed: false, ...given };
    const find = await render(values, { namespace, version });
    const settings = parseSettings(find('ConfigMap').data['settings.yaml'], 'the ConfigMap');
    expect(compile(settings).hash).toBe(compile(parseSettings(JSON.stringify(values.settings), 'the values')).hash);
    const clientConfig = { service: { name: 'kube-usher', namespace, port: 10250 } };
    for (const phase of PHASES) {
      const wanted = webhookManifests(
        compile(settings, { failClosed: values.failClosed }).webhooks,
        phase,
        namespace,
        version === NEW,
      );
      expect(find(CONFIGURATION_KINDS[phase]).webhooks).toEqual(wanted.map((entry) => ({ ...entry, clientConfig })));
    }
    expect(find('Deployment').metadata.namespace).toBe(namespace);
    expect(find('Deployment').spec.template.spec.containers[0].args.includes('--fail-closed')).toBe(values.failClosed);
  });

  test('grants get on the allowed kinds of owner, and no others', async () => {
    const owners = async (kinds: string[]) => {
      // Rules that are on read some kinds too.
      const settings = { owners: { kinds }, rules: NO_RULES };
      const find = await render({ settings, ownerResources: { 'Chassis.a.io': 'chassis' } });
      const rules: { verbs: string[]; resources: string[]; apiGroups: string[] }[] = find('ClusterRole').rules;
      return rules.filter(({ verbs }) => verbs.join() === 'get').map((rule) => `${rule.resources}.${rule.apiGroups}`);
    };
    expect(await owners([])).toEqual([]);
    expect(await owners(['ConfigMap', 'Policy.a.io', 'Gateway.a.io', 'Class.a.io', 'Chassis.a.io'])).toEqual([
      'configmaps.',
      'policies.a.io',
      'gateways.a.io',
      'classes.a.io',
      'chassis.a.io',
    ]);
  });

  test('leaves the certificates and caBundle to cert-manager when asked', async () => {
    const find = await render({ tls: { source: 'cert-manager' } });
    const { spec } = find('Certificate', 'kube-usher-serving');
    expect(spec.dnsNames).toEqual(['kube-usher.policy.svc']);
    expect(find('Issuer', spec.issuerRef.name).spec.ca.secretName).toBe(
      find('Certificate', 'kube-usher-ca').spec.secretName,
    );
    expect(find('Deployment').spec.template.spec.volumes.at(-1).secret.secretName).toBe(spec.secretName);
    expect(find('MutatingWebhookConfiguration').metadata.annotations).toEqual({
      'cert-manager.io/inject-ca-from': 'policy/kube-usher-serving',
    });
    expect([find('Secret', 'kube-usher-tls'), find('Role').rules[0].resourceNames]).toEqual([
      undefined,
      ['kube-usher-token', 'kube-usher-signing-key', 'kube-usher-keyring'],
    ]);
  });

  test('renders the monitoring objects, for both Services', async () => {
    const on = { enabled: true, labels: { release: 'prometheus' } };
    const find = await render({ serviceMonitor: on, alerts: on, dashboard: on });
    const { selector, endpoints } = find('ServiceMonitor').spec;
    const [{ key, values }] = selector.matchExpressions;
    for (const { metadata, spec } of [find('Service'), find('Service', AUDIT)]) {
      expect(values).toContain(metadata.labels[key]);
      expect(spec.ports.map(({ name }) => name)).toContain(endpoints[0].port);
    }
    expect(find('PrometheusRule').metadata.labels.release).toBe('prometheus');
    expect(JSON.stringify(find('PrometheusRule').spec)).toContain('{{ $labels.name }}');
    expect(parse(find('ConfigMap', 'kube-usher-dashboard').data['kube-usher.json']).uid).toBe('kube-usher');
  });

  test('as a subchart, it renders the same objects, takes global values, and can be switched off', async () => {
    const [parent, global] = [parentChart(), { team: 'platform' }];
    const inParent = (values: object) => render({ global, 'kube-usher': values }, { chart: parent });
    expect((await inParent({ enabled: true, replicas: 3 })).objects).toEqual((await render({ replicas: 3 })).objects);
    expect((await inParent({ enabled: false })).objects).toEqual([]);
  });

  test('adds extra env, volumes and containers to the pod that they are given for', async () => {
    const extras = (name: string) => ({
      extraEnv: [{ name, value: '1' }],
      extraVolumes: [{ name, emptyDir: {} }],
      extraVolumeMounts: [{ name, mountPath: '/extra' }],
      extraContainers: [{ name, image: 'sidecar' }],
    });
    const find = await render({ ...extras('one'), auditStore: extras('two') });
    const workloads = { one: find('Deployment'), two: find('StatefulSet', AUDIT) };
    for (const [name, { spec }] of Object.entries(workloads)) {
      const { containers, volumes } = spec.template.spec;
      const lists = [containers[0].env, volumes, containers[0].volumeMounts, containers];
      const added = lists.map((list) => list.filter((each) => each.name in workloads));
      expect(added).toEqual(Object.values(extras(name)));
    }
  });

  test("gives the database's URL and CA to the audit pod alone, and then needs no claim", async () => {
    const find = await render({ auditStore: { secretName: 'db', caSecretName: 'db-ca', retention: '90d' } });
    const { containers, volumes } = find('StatefulSet', AUDIT).spec.template.spec;
    expect(containers[0].env).toEqual([
      { name: 'USHER_AUDIT_STORE', valueFrom: { secretKeyRef: { name: 'db', key: 'url' } } },
      { name: 'PGSSLROOTCERT', value: `${containers[0].volumeMounts[0].mountPath}/ca.crt` },
    ]);
    expect(volumes[0].secret).toEqual({ secretName: 'db-ca', items: [{ key: 'ca.crt', path: 'ca.crt' }] });
    const [webhook] = find('Deployment').spec.template.spec.containers;
    expect([webhook.env, find('PersistentVolumeClaim', AUDIT)]).toEqual([undefined, undefined]);
    for (const { args } of [webhook, containers[0]]) expect(args).toContain('--audit-retention=90d');
  });

  test('with auditStore.enabled=false, leaves out every part of the audit service', async () => {
    const networkPolicy = { enabled: true, apiServer: [{ ipBlock: { cidr: '10.0.0.0/28' } }] };
    const find = await render({ auditStore: { enabled: false }, networkPolicy });
    expect(find.objects.filter(({ metadata }) => metadata.name.includes('audit'))).toEqual([]);
    expect(find('Deployment').spec.template.spec.containers[0].args.join()).not.toContain('--audit');
  });

  test('lets only the webhook and the API server reach the audit port, which no webhook selector covers', async () => {
    const apiServer = [{ ipBlock: { cidr: '10.0.0.0/28' } }];
    const podLabels = { 'app.kubernetes.io/name': 'kube-usher' };
    const find = await render({ networkPolicy: { enabled: true, apiServer }, podLabels });
    const { metadata, spec } = find('StatefulSet', AUDIT).spec.template;
    const { podSelector, ingress } = find('NetworkPolicy', AUDIT).spec;
    const webhookSelector = find('Deployment').spec.selector;
    expect(metadata.labels).toMatchObject(podSelector.matchLabels);
    expect(ingress[0]).toEqual({
      ports: [{ port: spec.containers[0].ports[0].containerPort }],
      from: [{ podSelector: webhookSelector }, ...apiServer],
    });
    // A Deployment's selector cannot change after 0.1.0.
    expect(webhookSelector).toEqual({ matchLabels: podLabels });
    expect(metadata.labels).not.toMatchObject(podLabels);
  });

  const pem = '-----BEGIN CERTIFICATE-----';
  test.each([
    [{ failclosed: true }, 'failclosed'],
    [{ settings: { rules: { 'job-os-lable': 'warn' } } }, 'job-os-lable'],
    [{ settings: { owners: { kinds: ['Secret'] } } }, 'a Secret cannot be an owner'],
    [{ settings: { owners: { kinds: ['SECRET'] } } }, 'a Secret cannot be an owner'],
    [{ settings: { owners: { kinds: ['Foo'] } }, ownerResources: { Foo: 'secrets' } }, 'a Secret cannot be an owner'],
    [
      { settings: { owners: { children: [{ ...CHILDREN[0], resource: 'secrets' }] } } },
      'a Secret cannot name an owner',
    ],
    [{ hostNetwork: true }, 'the kubelet has port 10250'],
    [{ networkPolicy: { enabled: true } }, 'networkPolicy.apiServer must list'],
    [{ hostNetwork: true, port: 9443, healthPort: 9444 }, 'cannot be neighbours'],
    [{ enabled: false }, 'condition: kube-usher.enabled'],
    [{ auditStore: { secretName: 'db', sqlite: { enabled: true } } }, 'choose one of'],
    [{ auditStore: { caSecretName: 'db-ca' } }, 'needs auditStore.secretName'],
    [{ auditStore: { secretName: 'db', retention: '6m' } }, 'retention'],
    [{ tls: { secretName: 'mine' } }, 'tls.source=secret and tls.secretName go together'],
    [{ tls: { source: 'secret', secretName: 'mine' } }, 'tls.caBundle'],
    [{ tls: { source: 'secret', secretName: 'kube-usher-tls', caBundle: pem } }, 'give yours another name'],
    [{ clientCa: `${pem}\nPRIVATE KEY` }, 'must not hold a private key'],
  ])('refuses %j', async (values, message) => {
    expect(await template(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  });

  test('refuses a namespace whose Jobs it would then miss', async () => {
    expect((await template({}, { namespace: 'kube-system' })).stderr).toContain('--namespace kube-usher');
  });
});
