import { describe, expect, test } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
import { CONFIGURATION_KINDS } from '../../src/controller/installation.ts';
import { compile } from '../../src/policy/compile.ts';
import { parseSettings } from '../../src/policy/parse-settings.ts';
import { PHASES } from '../../src/policy/rule.ts';
import { webhookManifests } from '../../src/policy/webhook-entries.ts';
import { run } from '../harness/processes.ts';
import { helmProgram } from '../harness/programs.ts';
import { CHART, succeeds, valuesFile } from './support/installation.ts';

function template(values: object, namespace = 'policy') {
  return run(helmProgram() ?? '', ['template', 'any', CHART, '--namespace', namespace, '--values', valuesFile(values)]);
}

async function render(values: object, namespace?: string) {
  const objects = parseAllDocuments(await succeeds(template(values, namespace))).map((each) => each.toJS());
  return (kind: string, name = 'kube-usher') =>
    objects.find((each) => each?.kind === kind && each.metadata.name === name);
}

describe.skipIf(!helmProgram())('the chart', () => {
  test.each([
    { namespace: 'policy', failClosed: false, settings: {} },
    { namespace: '123', failClosed: true, settings: { rules: { 'job-status': 'warn', 'operation-spec': false } } },
    { namespace: 'no', failClosed: false, settings: { rules: { 'nodegroup-status': 'off', 'job-os-label': 'off' } } },
  ])('registers what the server would, for %j', async ({ namespace, ...values }) => {
    const find = await render(values, namespace);
    const settings = parseSettings(find('ConfigMap').data['settings.yaml'], 'the ConfigMap');
    expect(compile(settings).hash).toBe(compile(parseSettings(JSON.stringify(values.settings), 'the values')).hash);
    const clientConfig = { service: { name: 'kube-usher', namespace, port: 10250 } };
    for (const phase of PHASES) {
      const wanted = webhookManifests(
        compile(settings, { failClosed: values.failClosed }).webhooks,
        phase,
        namespace,
        true,
      );
      expect(find(CONFIGURATION_KINDS[phase]).webhooks).toEqual(wanted.map((entry) => ({ ...entry, clientConfig })));
    }
    expect(find('Deployment').metadata.namespace).toBe(namespace);
    expect(find('Deployment').spec.template.spec.containers[0].args.includes('--fail-closed')).toBe(values.failClosed);
  });

  test('grants get on the allowed kinds of owner, and no others', async () => {
    const owners = async (kinds: string[]) => {
      const find = await render({ settings: { owners: { kinds } }, ownerResources: { 'Chassis.a.io': 'chassis' } });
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
    expect(find('Deployment').spec.template.spec.volumes[1].secret.secretName).toBe(spec.secretName);
    expect(find('MutatingWebhookConfiguration').metadata.annotations).toEqual({
      'cert-manager.io/inject-ca-from': 'policy/kube-usher-serving',
    });
    expect([find('Secret', 'kube-usher-tls'), find('Role').rules[0].resourceNames]).toEqual([
      undefined,
      ['kube-usher-token', 'kube-usher-signing-key', 'kube-usher-keyring'],
    ]);
  });

  test('renders the monitoring objects, and takes a database URL only from a Secret', async () => {
    const on = { enabled: true, labels: { release: 'prometheus' } };
    const find = await render({ serviceMonitor: on, alerts: on, dashboard: on, auditStore: { secretName: 'db' } });
    expect(find('Service').metadata.labels).toMatchObject(find('ServiceMonitor').spec.selector.matchLabels);
    expect(find('PrometheusRule').metadata.labels.release).toBe('prometheus');
    expect(JSON.stringify(find('PrometheusRule').spec)).toContain('{{ $labels.name }}');
    expect(parse(find('ConfigMap', 'kube-usher-dashboard').data['kube-usher.json']).uid).toBe('kube-usher');
    expect(find('Deployment').spec.template.spec.containers[0].env).toEqual([
      { name: 'USHER_AUDIT_STORE', valueFrom: { secretKeyRef: { name: 'db', key: 'url' } } },
    ]);
  });

  const pem = '-----BEGIN CERTIFICATE-----';
  test.each([
    [{ failclosed: true }, 'failclosed'],
    [{ settings: { rules: { 'job-os-lable': 'warn' } } }, 'job-os-lable'],
    [{ settings: { owners: { kinds: ['Secret'] } } }, 'a Secret cannot be an owner'],
    [{ hostNetwork: true }, 'the kubelet has port 10250'],
    [{ networkPolicy: { enabled: true } }, 'networkPolicy.apiServer must list'],
    [{ auditStore: { sqlite: { enabled: true } } }, 'needs replicas=1'],
    [{ auditStore: { retention: '90d' } }, 'needs a store'],
    [{ auditStore: { secretName: 'db', retention: '6m' } }, 'retention'],
    [{ tls: { secretName: 'mine' } }, 'tls.source=secret and tls.secretName go together'],
    [{ tls: { source: 'secret', secretName: 'mine' } }, 'tls.caBundle'],
    [{ tls: { source: 'secret', secretName: 'kube-usher-tls', caBundle: pem } }, 'give yours another name'],
    [{ clientCa: `${pem}\nPRIVATE KEY` }, 'must not hold a private key'],
  ])('refuses %j', async (values, message) => {
    expect(await template(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
  });

  test('refuses a namespace whose Jobs it would then miss', async () => {
    expect((await template({}, 'kube-system')).stderr).toContain('--namespace kube-usher');
  });
});
