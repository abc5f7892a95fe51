import { describe, expect, test } from 'vitest';
import { check as checkManifests } from '../../src/check/check.ts';
import { locatedFindings, titleOf } from '../../src/check/locate.ts';
import { compile } from '../../src/policy/compile.ts';
import { job, node, OS } from '../harness/objects.ts';
import { check, cronJob, documentsOf, jsonStream, saved, workload } from './support.ts';

const EVERY_POD = { rules: { 'pod-os-label': 'enforce', 'daemonset-os-label': 'enforce' } };
const WINDOWS = { annotations: { 'kube-usher.io/os': 'windows' } };
const objects = [node('l', 'linux'), node('w', 'windows')];

function jobSet(templates: object[], spec = {}) {
  const replicatedJobs = templates.map((template, index) => ({ name: `r${index}`, template }));
  return {
    apiVersion: 'jobset.x-k8s.io/v1alpha2',
    kind: 'JobSet',
    metadata: { name: 'a' },
    spec: { replicatedJobs, ...spec },
  };
}

async function resultsOf(input: object | string, settings = {}) {
  const manifests = documentsOf(typeof input === 'string' ? input : jsonStream(input)).flatMap(
    (each) => each.manifests,
  );
  const options = { policies: compile(settings), namespace: 'default', webhookNamespace: 'own', objects };
  return (await checkManifests(manifests, options)).results;
}

/** Each write, with the OS that it is given. */
async function placed(input: object, settings = {}) {
  return (await resultsOf(input, settings)).map((result) => {
    const added = JSON.stringify(result.calls.flatMap(({ decision }) => decision.changes));
    return `${titleOf(result)}: ${/linux|windows/.exec(added) ?? 'none'}`;
  });
}

describe('a workload is judged by what it would create', () => {
  const suspended = job('a', { spec: { suspend: true } });

  test.each([
    ['a Job', job('a'), ['Job default/a: linux']],
    ['a suspended Job', suspended, ['Job default/a: none', 'the Pod of Job default/a: linux']],
    [
      'a CronJob that states its OS',
      { ...cronJob('a', job('').spec), metadata: { name: 'a', ...WINDOWS } },
      ['the Job of CronJob default/a: windows'],
    ],
    [
      'a JobSet',
      jobSet([job(''), job('', { metadata: WINDOWS })]),
      ['the Job of JobSet default/a: linux', 'the Job of JobSet default/a: windows'],
    ],
    [
      'a suspended JobSet',
      jobSet([job('')], { suspend: true }),
      ['the Job of JobSet default/a: none', 'the Pod of JobSet default/a: linux'],
    ],
    ['a Deployment', workload('Deployment', 'a'), []],
    ['a DaemonSet', workload('DaemonSet', 'a'), []],
    ['a bare Pod', { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'a' }, spec: job('').spec.template.spec }, []],
  ])('by default, %s', async (_name, object, expected) => {
    expect(await placed(object)).toEqual(expected);
  });

  test.each([
    ['a Deployment', workload('Deployment', 'a'), 'the Pod of Deployment default/a: linux'],
    [
      'a labelled one',
      workload('Deployment', 'a', { labels: WINDOWS.annotations }),
      'the Pod of Deployment default/a: windows',
    ],
    [
      'one that has chosen',
      workload('Deployment', 'a', {}, { nodeSelector: { [OS]: 'linux' } }),
      'the Pod of Deployment default/a: none',
    ],
    ['a StatefulSet', workload('StatefulSet', 'a', WINDOWS), 'the Pod of StatefulSet default/a: windows'],
    ['a DaemonSet', workload('DaemonSet', 'a'), 'DaemonSet default/a: linux'],
  ])('with the rules for Pods on, %s', async (_name, object, expected) => {
    expect(await placed(object, EVERY_POD)).toEqual([expected]);
  });

  test('with only Pods placed, a Job is judged by its Pod', async () => {
    const settings = { rules: { 'job-os-label': 'off', 'pod-os-label': 'enforce' } };
    expect(await placed(job('a'), settings)).toEqual(['Job default/a: none', 'the Pod of Job default/a: linux']);
  });

  test('a finding points into the template', async () => {
    const text = `apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: a}\nspec:\n  template:\n    spec:\n      containers: []\n`;
    expect((await resultsOf(text, EVERY_POD)).flatMap(locatedFindings)).toMatchObject([{ line: 6 }]);
  });

  test.each([
    null,
    7,
    { template: 7 },
    { template: { metadata: 7, spec: [] }, replicatedJobs: [7], volumeClaimTemplates: [7] },
  ])('a spec of %j changes nothing', async (spec) => {
    const all = [workload('Deployment', 'a'), workload('StatefulSet', 'a'), jobSet([]), cronJob('a', {})];
    const results = await placed(
      all.map((each) => ({ ...each, spec })),
      EVERY_POD,
    );
    expect(results.filter((each) => !each.endsWith('none'))).toEqual([]);
  });

  test('it fails --fail-on-change, and is printed as it was written', async () => {
    const text = `---\n${JSON.stringify(workload('Deployment', 'a'))} # as is\n---\napiVersion: v1\nkind: Secret\n`;
    const config = ['--config', saved(EVERY_POD)];
    const [diff, yaml] = await Promise.all([
      check(text, [...config, '--fail-on-change']),
      check(text, [...config, '-o', 'yaml']),
    ]);
    expect([diff.code, diff.stdout.split('\n').at(-2)]).toEqual([
      1,
      '1 changed, 0 denied, 0 unchanged, 1 of other kinds',
    ]);
    expect(yaml.stdout).toBe(text);
  });
});
