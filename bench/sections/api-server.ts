// What a write through a real API server pays. Each contender takes the Jobs of one namespace, so that they can alternate.

import { create, createNodes } from '../../test/harness/cluster-suite.ts';
import { type ControlPlane, startControlPlane } from '../../test/harness/control-plane.ts';
import { collectionPath, job, node, OS, operation, taskGroup } from '../../test/harness/objects.ts';
import { until } from '../../test/harness/processes.ts';
import { NEW } from '../../test/harness/programs.ts';
import { installCrds, validatingHookActive } from '../../test/harness/usher.ts';
import type { Target } from '../load.ts';
import { atMost, type Figure, median, round } from '../measure.ts';
import { startFloor, startUsherFor } from '../servers.ts';

const REGISTRATION = 'admissionregistration.k8s.io';
const FLAGS = ['--feature-gates=MutatingAdmissionPolicy=true', `--runtime-config=${REGISTRATION}/v1beta1=true`];
const CONTENDERS = ['nothing', 'floor', 'policy', 'usher'];
const WARM_UP = 3000;
const WRITES = 2000;
const BURST = 200;
const JOB_CREATES = { apiGroups: ['batch'], apiVersions: ['v1'], resources: ['jobs'], operations: ['CREATE'] };

const only = (name: string): object => ({ matchLabels: { 'kubernetes.io/metadata.name': name } });

async function register(cluster: ControlPlane, floor: Target): Promise<void> {
  const post = async (version: string, plural: string, name: string, fields: object): Promise<void> => {
    const { status, text } = await cluster.call('POST', `/apis/${REGISTRATION}/${version}/${plural}`, {
      body: { metadata: { name }, ...fields },
    });
    if (status !== 201) throw new Error(text);
  };
  const clientConfig = { url: floor.url('mutate'), caBundle: btoa(floor.ca.toString()) };
  const hook = { name: 'floor.example.com', clientConfig, rules: [JOB_CREATES], namespaceSelector: only('floor') };
  await post('v1', 'mutatingwebhookconfigurations', 'floor', {
    webhooks: [{ ...hook, sideEffects: 'None', admissionReviewVersions: ['v1'], reinvocationPolicy: 'IfNeeded' }],
  });

  const expression = `[JSONPatch{op: "add", path: "/spec/template/spec/nodeSelector", value: {"${OS}": "linux"}}]`;
  const matchConstraints = { resourceRules: [JOB_CREATES], namespaceSelector: only('policy') };
  await post('v1beta1', 'mutatingadmissionpolicies', 'os', {
    spec: {
      matchConstraints,
      reinvocationPolicy: 'Never',
      mutations: [{ patchType: 'JSONPatch', jsonPatch: { expression } }],
    },
  });
  await post('v1beta1', 'mutatingadmissionpolicybindings', 'os', { spec: { policyName: 'os' } });

  const narrow = { op: 'add', path: '/webhooks/0/namespaceSelector/matchLabels', value: only('usher').matchLabels };
  await cluster.call('PATCH', `/apis/${REGISTRATION}/v1/mutatingwebhookconfigurations/kube-usher`, {
    body: [narrow],
    contentType: 'application/json-patch+json',
  });
}

/** Gives nothing if the write was not labelled as it should be. */
async function timeWrite(cluster: ControlPlane, namespace: string, query = ''): Promise<number | undefined> {
  const body = job(undefined, { metadata: { namespace, generateName: 'timed-' } });
  const started = performance.now();
  const answer = await cluster.call('POST', collectionPath(body) + query, { body });
  const elapsed = performance.now() - started;
  return answer.status === 201 &&
    OS in (answer.body.spec.template.spec.nodeSelector ?? {}) === (namespace !== 'nothing')
    ? elapsed
    : undefined;
}

async function medians(cluster: ControlPlane): Promise<number[]> {
  const times = CONTENDERS.map((): number[] => []);
  for (let write = -WARM_UP; write < WRITES; write++) {
    for (const offset of CONTENDERS.keys()) {
      const index = (offset + write + WARM_UP) % CONTENDERS.length;
      const elapsed = await timeWrite(cluster, CONTENDERS[index], write < 0 ? '?dryRun=All' : '');
      if (elapsed === undefined) throw new Error(`a wrong result from ${CONTENDERS[index]}`);
      if (write >= 0) times[index].push(elapsed);
    }
  }
  return times.map(median);
}

async function burstSeconds(cluster: ControlPlane): Promise<number> {
  await create(cluster, operation('up'));
  const started = performance.now();
  const groups = await Promise.all(
    Array.from({ length: BURST }, (_, index) => create(cluster, taskGroup(`burst-${index}`, { owner: 'up' }))),
  );
  if (!groups.every(({ metadata }) => metadata.ownerReferences)) throw new Error('a group has no owner');
  return (performance.now() - started) / 1000;
}

export async function* figures(): AsyncGenerator<Figure> {
  const cluster = await startControlPlane(NEW, { flags: FLAGS });
  const servers: { stop(): Promise<void> }[] = [];
  try {
    await installCrds(cluster);
    await createNodes(cluster, [node('linux', 'linux'), node('windows', 'windows')]);
    for (const name of CONTENDERS) await create(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    const floor = await startFloor();
    servers.push(floor, await startUsherFor(cluster));
    await validatingHookActive(cluster);
    yield atMost(`A burst of ${BURST} TaskGroups, on cold connections`, await burstSeconds(cluster), 3, 's for all');

    await register(cluster, floor);
    for (const name of CONTENDERS) await until(name, () => timeWrite(cluster, name, '?dryRun=All'));
    const [nothing, ...others] = await medians(cluster);
    const [byFloor, byPolicy, byUsher] = others.map((each) => each - nothing);
    yield { what: 'A Job create with no admission, median', measured: `${round(nothing)} ms` };
    yield { what: '  added by MutatingAdmissionPolicy', measured: `${round(byPolicy)} ms` };
    yield { what: '  added by the floor', measured: `${round(byFloor)} ms` };
    yield atMost('  added by kube-usher', byUsher / byFloor, 1.15, `times the floor (${round(byUsher)} ms)`);
  } finally {
    for (const each of [...servers, cluster]) await each.stop();
  }
}
