// One `helm upgrade` adds a policy, with the webhook entries that the source derives for it.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { loadPolicySet } from '../../src/policy/load.ts';
import { webhookManifests } from '../../src/policy/webhook-entries.ts';
import { ROOT, scratch } from '../harness/paths.ts';
import { run } from '../harness/processes.ts';
import { helmProgram } from '../harness/programs.ts';
import { binding, fileOf, policy, resourceRule } from './manifests.ts';

const on = (name: string, ...resourceRules: object[]) =>
  policy(name, ['true'], { matchConstraints: { resourceRules } });
const of = (apiGroups: string[], resources: string[], apiVersions = ['v1']) =>
  resourceRule(resources, { apiGroups, apiVersions });

function render(files: Record<string, string>, values: object = {}) {
  const dir = scratch();
  writeFileSync(join(dir, 'values'), JSON.stringify(values));
  const flags = Object.entries(files).flatMap(([name, text]) => {
    writeFileSync(join(dir, name), text);
    return ['--set-file', `policies.${name}=${join(dir, name)}`];
  });
  const chart = join(ROOT, 'manifests/chart');
  return run(helmProgram(), [
    'template',
    'kube-usher',
    chart,
    '-n',
    'usher',
    '--kube-version',
    '1.21.2',
    '-f',
    join(dir, 'values'),
    ...flags,
  ]);
}

const FILES = {
  stream: ['bolts', 'nuts'].map((name) => JSON.stringify(on(name, resourceRule([name])), null, 2)).join('\n'),
  a: fileOf(
    on('widgets', resourceRule()),
    binding('widgets'),
    on('again', resourceRule(['widgets', 'gadgets'], { apiVersions: ['*'] })),
  ).text,
  'a-b':
    `\ufeff--- # saved on Windows\n${fileOf(on('workloads', of(['', 'apps'], ['pods', 'deployments', 'deployments/scale', 'pods/ephemeralcontainers']), of(['batch'], ['jobs', 'cronjobs'], ['v1', 'v1beta1']))).text}---\n`.replaceAll(
      '\n',
      '\r\n',
    ),
  list: JSON.stringify({
    apiVersion: 'v1',
    kind: 'List',
    items: [
      on(
        'cluster',
        of([''], ['namespaces', 'nodes/status']),
        of(['coordination.k8s.io'], ['leases']),
        of(['deckhouse.io'], ['nodegroups/status']),
        of(['operator.kubeadm.x-k8s.io'], ['taskgroups'], ['v1alpha1']),
      ),
    ],
  }),
};

describe.skipIf(!helmProgram())('the chart', () => {
  test.each([
    {},
    { failClosed: true },
    { settings: { rules: { workloads: 'off', cluster: 'off', 'nodegroup-status': 'off' } } },
    {
      settings: {
        rules: { workloads: 'off', 'nodegroup-status': 'off' },
        overrides: [{ rules: ['workloads'], namespaces: ['a'], mode: 'warn' }],
      },
    },
  ])('registers what the source derives, with %j', async (values) => {
    const { stdout, stderr } = await render(FILES, values);
    expect(stderr).toBe('');
    const objects = parseAllDocuments(stdout).map((document) => document.toJS());
    const { data } = objects.find((each) => each?.metadata.name === 'kube-usher-policies');
    const { webhooks } = await loadPolicySet({
      policies: Object.keys(data)
        .sort()
        .map((name) => ({ name, text: data[name].replace('\ufeff', '') })),
      settings: { name: 'settings', text: JSON.stringify(values.settings ?? {}) },
      failClosed: values.failClosed,
    });
    const entries = objects
      .find((each) => each?.kind === 'ValidatingWebhookConfiguration')
      .webhooks.map(({ clientConfig, ...entry }) => entry);
    expect(entries).toEqual(webhookManifests(webhooks, 'validate', 'usher'));
    expect(entries.map(({ name }) => name)).toContain('status-policies.validate.kube-usher.io');
    const closed = entries.filter(({ failurePolicy }) => failurePolicy === 'Fail').flatMap(({ rules }) => rules);
    expect(closed.filter(({ apiGroups, resources }) => !apiGroups[0] && /^(pods|nodes)/.test(resources[0]))).toEqual(
      [],
    );
  });

  test.each([
    ['names Secrets', fileOf(on('p', of(['apps', ''], ['secrets']))).text],
    ['names Secrets', fileOf(on('p', of([null], ['secrets']))).text],
    ['has a wildcard', fileOf(on('p', of(['*'], ['secrets']))).text],
    ['has a wildcard', fileOf(on('p', of([''], ['*/*']))).text],
    ['an operation other than', fileOf(on('p', resourceRule(['widgets'], { operations: ['DELETE'] }))).text],
    ['holds a Secret', fileOf({ apiVersion: 'v1', kind: 'Secret' }).text],
    ['cannot be read', 'kind: [unclosed'],
    ['pass a file with --set-file', 'policy.yaml'],
  ])('refuses a file that %s', async (cause, text) => {
    const { code, stderr } = await render({ mine: text });
    expect([code, stderr]).toEqual([1, expect.stringMatching(new RegExp(`policies.mine.*${cause}`))]);
  });
});
