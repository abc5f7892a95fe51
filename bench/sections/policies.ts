// Users' policies: what they add to a request, how soon a costly one stops, and `check` against `kyverno apply`.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { request } from '../../test/harness/http.ts';
import { scratch } from '../../test/harness/paths.ts';
import { run } from '../../test/harness/processes.ts';
import { condaBin } from '../../test/harness/programs.ts';
import { COSTLY } from '../../test/policies/costly.ts';
import { binding, fileOf, policy, resourceRule, widget } from '../../test/policies/manifests.ts';
import { managed, sent } from '../as-sent.ts';
import { compare } from '../load.ts';
import { atLeast, atMost, type Figure, median, round, timeUsher } from '../measure.ts';
import { startFloor, startUsher } from '../servers.ts';
import { ALLOWED, FACTS, JOB_CREATES, varied, type Workload } from '../workloads.ts';

const KYVERNO = '1.17.1';
const STATUS_EXPRESSIONS = [
  'object.status.ready <= object.status.replicas',
  'object.status.replicas >= 0 && object.status.replicas <= object.spec.replicas + 1',
  "object.status.phase in ['Pending', 'Running', 'Done', 'Failed']",
  '!has(object.status.observedGeneration) || object.status.observedGeneration <= object.metadata.generation',
  "object.status.conditions.all(c, c.status in ['True', 'False', 'Unknown'])",
  'object.status.conditions.all(c, object.status.conditions.exists_one(d, d.type == c.type))',
  "object.status.conditions.all(c, c.reason.matches('^[A-Z][A-Za-z]*$'))",
  "object.status.?message.orValue('').size() < 256",
  "object.status.endpoint.startsWith('https://')",
  "oldObject.status.phase != 'Done' || object.status.phase == 'Done'",
];
const DEPLOYMENT_EXPRESSIONS = [
  'object.spec.replicas <= 10',
  "has(object.metadata.labels) && 'team' in object.metadata.labels",
  "object.spec.template.spec.containers.all(c, !c.image.endsWith(':latest'))",
  'object.spec.template.spec.containers.all(c, !c.?securityContext.?privileged.orValue(false))',
  "object.spec.template.spec.containers.all(c, quantity(c.resources.limits.memory).isLessThan(quantity('2Gi')))",
];

function saved(name: string, ...objects: object[]): string {
  const file = join(scratch(), name);
  writeFileSync(file, fileOf(...objects).text);
  return file;
}

function bound(name: string, expressions: string[], rule: object): object[] {
  return [policy(name, expressions, { matchConstraints: { resourceRules: [rule] } }), binding(name)];
}

function statusWrite(index: number): string {
  const conditions = ['Ready', 'Progressing', 'Degraded'].map((type) => ({
    type,
    status: 'True',
    reason: 'AsExpected',
    lastTransitionTime: '2024-05-15T15:01:15Z',
  }));
  const status = {
    phase: 'Running',
    replicas: 3,
    observedGeneration: 4,
    endpoint: 'https://widget.example',
    conditions,
  };
  const withReady = (ready: number) =>
    managed({ ...widget(`w${index}`, {}, { generation: 4 }), spec: { replicas: 3 }, status: { ...status, ready } });
  return sent(withReady(index % 4), { oldObject: withReady(0), subResource: 'status' });
}

async function* throughput(): AsyncGenerator<Figure> {
  const others = Array.from({ length: 100 }, (_, index) =>
    bound(`other-${index}`, STATUS_EXPRESSIONS, resourceRule([`kind${index}s`])),
  );
  const file = saved(
    'policies.yaml',
    ...bound('status', STATUS_EXPRESSIONS, resourceRule(['widgets/status'])),
    ...others.flat(),
  );
  const servers = [await startUsher(FACTS, [], ['--policies', file]), await startUsher(FACTS), await startFloor()];
  const [usher, plain, floor] = servers;
  const statuses: Workload = {
    name: 'status writes',
    phase: 'validate',
    reviews: varied(statusWrite),
    expected: ALLOWED,
    isRight: (_, { allowed }) => allowed,
  };
  try {
    const bad = await request(usher.url('validate'), {
      ca: usher.ca,
      body: statusWrite(1).replace('"ready":1', '"ready":9'),
    });
    if (bad.body.response.allowed) throw new Error('the policy is not in force');
    const { share, rate, baselineRate } = await compare(usher, floor, statuses);
    yield atLeast(
      'A status write, ten expressions',
      share,
      0.5,
      `of the floor (${round(rate)} of ${round(baselineRate)} a second)`,
    );
    yield atLeast(
      'A Job create, 100 policies for other kinds',
      (await compare(usher, plain, JOB_CREATES[0])).share,
      0.95,
      'of the rate with none',
    );
  } finally {
    await Promise.all(servers.map((server) => server.stop()));
  }
}

async function* budget(): AsyncGenerator<Figure> {
  const policies = COSTLY.flatMap(({ expression }, index) =>
    bound(`costly-${index}`, [expression], resourceRule(['widgets'], { resourceNames: [`w${index}`] })),
  );
  const usher = await startUsher([], [], ['--policies', saved('costly.yaml', ...policies)]);
  const timed = async (name: string, fields: object) => {
    const body = sent(widget(name, fields));
    const started = performance.now();
    const { response } = (await request(usher.url('validate'), { ca: usher.ca, body })).body;
    return { ms: performance.now() - started, message: response.status?.message };
  };
  try {
    const times: [number, string][] = [];
    for (const [index, { title, object }] of COSTLY.entries()) {
      const [unjudged, judged] = [await timed('other', object), await timed(`w${index}`, object)];
      if (!judged.message?.includes('cost')) throw new Error(`${title} was not stopped`);
      times.push([judged.ms - unjudged.ms, title]);
    }
    const [ms, title] = times.reduce((slowest, each) => (each[0] > slowest[0] ? each : slowest));
    yield atMost(`The slowest of ${COSTLY.length} costly expressions to stop`, ms, 100, `ms (${title})`);
  } finally {
    await usher.stop();
  }
}

/** One in ten has too many replicas. */
function deployment(index: number): object {
  const labels = { team: 'shop' };
  const container = { name: 'app', image: 'shop/app:1.4.2', resources: { limits: { memory: '256Mi' } } };
  const spec = {
    replicas: index % 10 ? 2 : 11,
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [container] } },
  };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: `app-${index}`, namespace: 'default', labels },
    spec,
  };
}

async function timeBoth(kyverno: string, policies: string, manifests: string, denied: number): Promise<number[]> {
  const usher = await timeUsher(['check', manifests, '--policies', policies, '-o', 'json']);
  if (usher.code !== 1 || usher.lines < denied) throw new Error(`check went wrong: ${usher.stderr}`);
  // It gets local files only, and `run` hides every kubeconfig.
  const started = performance.now();
  const { stdout, stderr } = await run(kyverno, ['apply', policies, '--resource', manifests]);
  if (!stdout.includes(`fail: ${denied},`)) throw new Error(`kyverno went wrong: ${stdout.slice(-500)}${stderr}`);
  return [usher.seconds, (performance.now() - started) / 1000];
}

async function* againstKyverno(): AsyncGenerator<Figure> {
  const bin = condaBin(`kyverno-${KYVERNO}`, [`kyverno-cli=${KYVERNO}`], true);
  if (!bin) throw new Error('the comparison needs micromamba, mamba or conda to install kyverno-cli');
  const rule = resourceRule(['deployments'], { apiGroups: ['apps'] });
  const policies = saved(
    'policies.yaml',
    ...DEPLOYMENT_EXPRESSIONS.flatMap((expression, index) => bound(`rule-${index}`, [expression], rule)),
  );
  for (const count of [1, 1000]) {
    const manifests = saved('manifests.yaml', ...Array.from({ length: count }, (_, index) => deployment(index)));
    const rounds: number[][] = [];
    while (rounds.length < (count > 1 ? 1 : 5))
      rounds.push(await timeBoth(join(bin, 'kyverno'), policies, manifests, Math.ceil(count / 10)));
    const [ours, theirs] = [0, 1].map((side) => rounds.map((seconds) => seconds[side]));
    yield atLeast(
      `check, 5 policies, ${round(count)} Deployments`,
      median(theirs) / median(ours),
      2,
      `times as fast as kyverno (${round(median(ours))} s, ${round(median(theirs))} s)`,
    );
  }
}

export async function* figures(): AsyncGenerator<Figure> {
  const parts = { throughput, budget, kyverno: againstKyverno };
  for (const [name, part] of Object.entries(parts)) if (name.includes(process.env.WORKLOAD ?? '')) yield* part();
}
