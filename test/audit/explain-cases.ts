// `usher audit explain`, against a real API server that calls two other webhooks around ours.

import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { beforeAll, describe, expect, test } from 'vitest';
import { create } from '../harness/cluster-suite.ts';
import type { ControlPlane } from '../harness/control-plane.ts';
import { collectionPath, job, objectPath } from '../harness/objects.ts';
import { scratch } from '../harness/paths.ts';
import { until } from '../harness/processes.ts';
import { loopbackPair } from '../harness/serving-pair.ts';
import { usher } from '../harness/usher.ts';
import { logFile, parseLines } from './trail-files.ts';

/** The audit policy must log the namespace `story` at the level RequestResponse, and others at Metadata. */
export const STORY_RULE = { level: 'RequestResponse', namespaces: ['story'] };

const base64 = (text: string) => Buffer.from(text).toString('base64');
const VALUES = ['user-env-value', 'webhook-env-value', base64('user-secret-value'), base64('webhook-secret-value')];
const containers = [{ name: 'main', image: 'busybox', env: [{ name: 'PASSWORD', value: VALUES[0] }] }];
const podOf = (metadata: object) => ({ apiVersion: 'v1', kind: 'Pod', metadata, spec: { containers } });

function podSpecOf(object) {
  return object.kind === 'Job' ? ['/spec/template/spec', object.spec.template.spec] : ['/spec', object.spec];
}

/** Each gives its patch for a new object. The second replaces a whole list or map, with the user's values in it. */
const MUTATORS = {
  inject(object) {
    if (object.kind === 'Secret') return [{ op: 'add', path: '/data/token', value: VALUES[3] }];
    const [path, spec] = podSpecOf(object);
    const added = { op: 'add', path: `${path}/containers/0/env/-`, value: { name: 'TOKEN', value: VALUES[1] } };
    return spec.containers[0].env.length > 1 ? [] : [added];
  },
  rewrite(object) {
    if (object.kind === 'Secret') return [{ op: 'replace', path: '/data', value: object.data }];
    const [path, spec] = podSpecOf(object);
    return [{ op: 'replace', path: `${path}/containers`, value: [{ ...spec.containers[0], image: 'mirror/busybox' }] }];
  },
};

async function startOtherWebhooks(cluster: ControlPlane) {
  const pair = await loopbackPair();
  const server = createServer(pair, async (incoming, outgoing) => {
    const { request, ...review } = await json(incoming);
    const mutate = MUTATORS[incoming.url.slice(1).split('?')[0]];
    if (!mutate) return outgoing.writeHead(500).end();
    const allowed = !(request.name === 'unwanted' && mutate === MUTATORS.rewrite);
    const patch = { patchType: 'JSONPatch', patch: base64(JSON.stringify(mutate(request.object))) };
    const response = { uid: request.uid, allowed, ...(allowed ? patch : { status: { message: VALUES[0] } }) };
    outgoing.setHeader('content-type', 'application/json').end(JSON.stringify({ ...review, response }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const webhook = (name: string, resources: string[], more = {}) => ({
    name: `${name}.example.com`,
    clientConfig: {
      url: `https://127.0.0.1:${(server.address() as AddressInfo).port}/${name}`,
      caBundle: base64(pair.ca),
    },
    rules: [{ apiGroups: ['', 'batch'], apiVersions: ['v1'], operations: ['CREATE'], resources }],
    namespaceSelector: { matchLabels: { story: 'yes' } },
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    ...more,
  });
  const all = ['jobs', 'pods', 'secrets'];
  // The API server calls configurations in the order of their names, so ours comes between these.
  const configurations = {
    'a-first': [
      webhook('inject', all, { reinvocationPolicy: 'IfNeeded' }),
      webhook('broken', ['pods'], { failurePolicy: 'Ignore' }),
    ],
    'z-last': [webhook('rewrite', all)],
  };
  for (const [name, webhooks] of Object.entries(configurations)) {
    await create(cluster, {
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'MutatingWebhookConfiguration',
      metadata: { name },
      webhooks,
    });
  }
  return () => server.close().closeAllConnections();
}

export function explainTests(cluster: ControlPlane, { apiLog, trail }: { apiLog: string; trail: string }) {
  describe("every webhook's changes", () => {
    const store = join(scratch(), 'audit.db');
    let files: string[];
    const audit = (...args: string[]) => usher(['audit', ...args, '--store', store]);
    const timeless = (text: string) => text.replace(/^\S+Z /gm, '');
    const told = async (...args: string[]) => timeless((await audit('explain', ...args)).stdout);

    beforeAll(async () => {
      const stop = await startOtherWebhooks(cluster);
      for (const name of ['story', 'brief']) {
        await create(cluster, { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels: { story: 'yes' } } });
        await create(cluster, {
          apiVersion: 'v1',
          kind: 'ServiceAccount',
          metadata: { name: 'default', namespace: name },
        });
      }
      const pod = podOf({ name: 'web', namespace: 'story' });
      const post = (object, query = '') => cluster.call('POST', collectionPath(object) + query, { body: object });
      await until('both webhooks', async () => {
        const { body } = await post(podOf({ name: 'probe', namespace: 'brief' }), '?dryRun=All');
        return body.spec?.containers[0].image === 'mirror/busybox';
      });

      const migrate = job('migrate', { metadata: { namespace: 'story' }, pod: { containers } });
      await post(migrate, '?dryRun=All');
      await create(cluster, migrate);
      await cluster.call('DELETE', `${objectPath(migrate)}?propagationPolicy=Background`);
      for (const each of [pod, podOf({ name: 'web', namespace: 'brief' })]) await create(cluster, each);
      await post(podOf({ name: 'unwanted', namespace: 'story' }));
      await cluster.call('PATCH', objectPath(pod), { body: { metadata: { labels: { tier: 'front' } } } });
      const secret = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'db' }, data: { password: VALUES[2] } };
      await cluster.call('POST', '/api/v1/namespaces/story/secrets', { body: secret });
      await until('the last audit event', () =>
        /"ResponseComplete".*"name":"db".*\n/.test(readFileSync(apiLog, 'utf8')),
      );

      files = [apiLog, trail].flatMap((file) => ['--file', logFile(readFileSync(file, 'utf8').replace(/[^\n]*$/, ''))]);
      expect(await audit('import', ...files)).toMatchObject({ code: 0, stderr: '' });
      return stop;
    });

    test('a Job: who changed what, in order, and why we did', async () => {
      const { stdout, stderr } = await audit('explain', 'job/migrate', '--namespace', 'story');
      expect(stdout).toMatch(/record \w{8}:\n +mutated job-os-label: .*\n +\+ \S+kubernetes.io~1os: "linux"/);
      expect(timeless(stdout).replace(/ {2}kube-usher's record .*\n( {4}.*\n)*/g, '')).toMatchInlineSnapshot(`
        "create jobs story/migrate by admin: stored
          1. inject.example.com changed it
               add /spec/template/spec/containers/0/env/-
          2. jobs.mutate.kube-usher.io changed it
               add /spec/template/spec/nodeSelector
               add /metadata/annotations
          3. rewrite.example.com changed it
               replace /spec/template/spec/containers
          4. inject.example.com, called again, changed nothing
          5. jobs.mutate.kube-usher.io, called again, changed nothing

        delete jobs story/migrate by admin: stored
        "
      `);
      expect(stderr).toContain('Hid 1 dry run');
      expect(stderr).toContain('A MutatingAdmissionPolicy');
      expect((await usher(['audit', 'explain', 'Jobs/migrate', '-n', 'story', ...files])).stdout).toBe(stdout);
    });

    test('a Pod: a webhook that failed open, a later write, a refusal, and a log without paths', async () => {
      expect(await told('pod/web', '-n', 'story')).toMatchInlineSnapshot(`
        "create pods story/web by admin: stored
          1. inject.example.com changed it
               add /spec/containers/0/env/-
          2. broken.example.com failed, and was passed over
          3. rewrite.example.com changed it
               replace /spec/containers
          4. inject.example.com, called again, changed nothing

        patch pods story/web by admin: stored
        "
      `);
      expect(await told('pod/unwanted')).toMatch(
        /^create pods story\/unwanted by admin: not stored \(denied by rewrite.example.com\)\n {2}1. inject/,
      );
      const brief = await audit('explain', 'pods/w*', '-n', 'brief');
      expect(brief.stdout).toContain('1. inject.example.com changed it (paths not logged)');
      expect(brief.stderr).toContain('only at the level Request or above');
    });

    test('a Secret: a patch that changed nothing is no change', async () => {
      expect(await told('secret/db', '-n', 'story')).toMatchInlineSnapshot(`
        "create secrets story/db by admin: stored
          1. inject.example.com changed it
               add /data/token
          2. rewrite.example.com changed nothing
        "
      `);
    });

    test('list --webhook finds the records of the writes that it changed, and points to the rest', async () => {
      const { stdout, stderr } = await audit('list', '--webhook', 'rewrite.example.com', '-o', 'json');
      expect(parseLines(stdout)).toMatchObject([{ name: 'migrate', namespace: 'story' }]);
      expect(stderr).toContain('that kube-usher did not record, to pods;');
      const unknown = await audit('list', '--webhook', 'broken.example.com');
      expect([unknown.stdout, unknown.stderr]).toEqual([
        '',
        expect.stringContaining('no write in it was changed by broken'),
      ]);
    });

    test('no Secret or env value reaches the store', () => {
      const logged = readFileSync(apiLog, 'latin1');
      const stored = readdirSync(dirname(store))
        .map((name) => readFileSync(join(dirname(store), name), 'latin1'))
        .join();
      expect(stored).toContain('/data/token');
      expect(VALUES.filter((value) => logged.includes(value))).toEqual(VALUES);
      expect(VALUES.filter((value) => stored.includes(value))).toEqual([]);
    });
  });
}
