// The API server is the oracle: the same policies run inside it, then through the webhook, on the same writes.

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { policyRules } from '../../src/policy/vap/rules.ts';
import { describeCluster } from '../harness/cluster-suite.ts';
import type { ControlPlane } from '../harness/control-plane.ts';
import { scratch } from '../harness/paths.ts';
import { until } from '../harness/processes.ts';
import { NEW, OLD } from '../harness/programs.ts';
import { startWebhook } from '../harness/usher.ts';
import { compareExpressions } from './expression-oracle.ts';
import { EDGE_CASES, SAMPLE } from './expressions.ts';
import { generated } from './generated.ts';
import { ADMISSION, fileOf, installKinds, pathOf, policy, post } from './manifests.ts';
import { REFUSED_BY_BOTH } from './refusals.ts';
import { NAMESPACES, PARAMS, POLICIES, STEPS, STORED, type Step } from './scenarios.ts';

const NATIVE_PREFIX = /^.*?ValidatingAdmissionPolicy '([^']+)' with binding '[^']+'(?: denied request)?: /s;
const WEBHOOK_PREFIX = /^admission webhook "[^"]+" denied the request: /;

/** The answer to a dry run, as `policy: message`. The server names only the first failure, and the webhook all. */
async function answerTo(cluster: ControlPlane, { object, patch, subresource, as }: Step) {
  const path = patch ? [pathOf(object), object.metadata.name, subresource].filter(Boolean).join('/') : pathOf(object);
  const { status, body, headers } = await cluster.call(patch ? 'PATCH' : 'POST', `${path}?dryRun=All`, {
    body: patch ?? object,
    as,
  });
  const plain = (text: string) =>
    text
      .replace(WEBHOOK_PREFIX, '')
      .replace(NATIVE_PREFIX, '$1: ')
      .split(/\n(?=[-a-z]+: )/)[0];
  const warning = headers.warning && plain(JSON.parse(String(headers.warning).replace('299 - ', '')));
  return status < 300 ? { admitted: true, warning } : { status, reason: body.reason, message: plain(body.message) };
}

async function answers(cluster: ControlPlane, steps = STEPS) {
  await until('the policies', async () => !(await answerTo(cluster, STEPS.at(-2))).admitted);
  const all = {};
  for (const step of steps) all[step.title] = await answerTo(cluster, step);
  return all;
}

async function setScene(cluster: ControlPlane) {
  await installKinds(cluster);
  await cluster.kubectl(['create', 'clusterrolebinding', 'alice', '--clusterrole=cluster-admin', '--user=alice']);
  for (const object of [...NAMESPACES, ...STORED]) {
    await post(cluster, object);
    if (object.status)
      await cluster.call('PATCH', `${pathOf(object)}/${object.metadata.name}/status`, {
        body: { status: object.status },
      });
  }
}

async function answersOfWebhook(cluster: ControlPlane, steps = STEPS) {
  const dir = join(scratch(), 'policies');
  mkdirSync(dir);
  writeFileSync(join(dir, 'policies.yaml'), fileOf(...POLICIES, ...PARAMS).text);
  const webhook = await startWebhook(cluster, { args: ['--policies', dir] });
  return answers(cluster, steps).finally(() => webhook.stop());
}

function loads(object: object) {
  try {
    return policyRules([fileOf(object)]).length > 0;
  } catch {
    return false;
  }
}

let native: Record<string, { admitted?: boolean }>;

describeCluster('policies', NEW, (cluster) => {
  beforeAll(() => setScene(cluster));

  test('edge cases load and evaluate as in the API server', async () => {
    const { differences, counts } = await compareExpressions(cluster, EDGE_CASES, [SAMPLE]);
    expect(differences).toEqual([]);
    expect(Math.min(counts.refused, counts.value, counts.error)).toBeGreaterThan(50);
  });

  test('so do generated expressions, on generated objects', async () => {
    const { expressions, specs } = generated(1, 100, 2);
    const { differences, counts } = await compareExpressions(cluster, expressions, specs);
    expect(differences).toEqual([]);
    expect(Math.min(...Object.values(counts))).toBeGreaterThan(5);
  });

  test('a variable has the type that the API server gives it', async () => {
    const variables = [
      '1',
      "['a']",
      '[]',
      "{'a': [1]}",
      'null',
      'object.?a',
      "quantity('1')",
      'request.userInfo',
      "duration('1s')",
      'object.a.map(x, x.?b)',
      'type(1)',
    ];
    for (const expression of variables) {
      const uses = [
        '$',
        '$ == 1',
        "$ == 'a'",
        '$ == null',
        '$[0] == 1',
        "$.a == ''",
        '$.hasValue()',
        "$.all(x, x == 'a')",
      ];
      const withUses = (all: string[]) =>
        policy(
          'p',
          all.map((use) => use.replace('$', 'variables.v')),
          { variables: [{ name: 'v', expression }] },
        );
      const { body } = await cluster.call('POST', `${ADMISSION}/validatingadmissionpolicies?dryRun=All`, {
        body: withUses(uses),
      });
      const refused = uses.filter((_, index) =>
        body.details.causes.some(({ field }) => field.includes(`validations[${index}]`)),
      );
      expect
        .soft(
          uses.filter((use) => !loads(withUses([use]))),
          expression,
        )
        .toEqual(refused);
    }
  });

  test.each(REFUSED_BY_BOTH)('the API server also refuses %s', async (_cause, object) => {
    const { status } = await cluster.call('POST', `${pathOf(object)}?dryRun=All&fieldValidation=Strict`, {
      body: object,
    });
    expect([400, 422]).toContain(status);
  });

  test('the webhook gives the verdicts, messages and warnings of the API server', async () => {
    for (const object of [...PARAMS, ...POLICIES]) await post(cluster, object);
    native = await answers(cluster);
    for (const plural of ['validatingadmissionpolicybindings', 'validatingadmissionpolicies'])
      await cluster.call('DELETE', `${ADMISSION}/${plural}`);
    await until('the policies to be gone', async () => (await answerTo(cluster, STEPS.at(-2))).admitted);
    const admitted = Object.values(native).filter((answer) => answer.admitted).length;
    expect(Math.min(admitted, STEPS.length - admitted)).toBeGreaterThan(30);
    expect(await answersOfWebhook(cluster)).toEqual(native);
  });
});

describeCluster('policies', OLD, (cluster) => {
  test('the webhook gives the answers that a new API server gives by itself', async () => {
    await setScene(cluster);
    expect(await answersOfWebhook(cluster)).toEqual(native);
  });
});
