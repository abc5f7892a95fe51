// The trail, held against what a real API server stored and logged.

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import jsonPatch from 'fast-json-patch';
import { afterAll, beforeAll, expect, test } from 'vitest';
import schema from '../../schemas/audit-record.schema.json';
import { create, describeCluster } from '../harness/cluster-suite.ts';
import { request } from '../harness/http.ts';
import { collectionPath, job, nodeGroup, objectPath, operation, review, taskGroup } from '../harness/objects.ts';
import { scratch } from '../harness/paths.ts';
import { until } from '../harness/processes.ts';
import { NEW } from '../harness/programs.ts';
import { installCrds, type Serving, startWebhook, usher } from '../harness/usher.ts';
import { explainTests, STORY_RULE } from './explain-cases.ts';
import { podLogTests } from './pod-log-cases.ts';
import { call, jsonLines } from './sample-trail.ts';
import { logFile, parseLines } from './trail-files.ts';

const SECRET = 'planted-s3cr3t';
const dir = scratch();
const [apiLog, policy, trail, store] = ['api.log', 'policy.json', 'audit.log', 'audit.db'].map((name) =>
  join(dir, name),
) as string[];
const rules = [STORY_RULE, { level: 'RequestResponse', resources: [{ group: 'batch' }] }, { level: 'Metadata' }];
writeFileSync(policy, JSON.stringify({ apiVersion: 'audit.k8s.io/v1', kind: 'Policy', rules }));

/** Each value that is not a map, by its pointer. */
function leaves(value: unknown, path = ''): [string, unknown][] {
  if (typeof value !== 'object' || !value) return [[path, value]];
  return Object.entries(value).flatMap(([key, inner]) =>
    leaves(inner, `${path}/${jsonPatch.escapePathComponent(key)}`),
  );
}

/** Without the two markers, and what the API server makes anew for each write. */
function essence(object: { metadata: { uid: string } }) {
  const varying =
    /^\/metadata\/(managedFields|resourceVersion|creationTimestamp|annotations\/kube-usher.io~1(added|mutated-by))/;
  const steady = JSON.parse(JSON.stringify(object).replaceAll(object.metadata.uid, 'uid'));
  return Object.fromEntries(leaves(steady).filter(([path]) => !varying.test(path)));
}

describeCluster(
  'the audit trail',
  NEW,
  (cluster) => {
    let webhook: Serving;
    const recordOf = (name: string) =>
      until(`the record of ${name}`, () =>
        webhook.records().findLast((record) => record.name === name && record.phase === 'mutate'),
      );
    const apiEvent = (text: string) =>
      until('the audit event', () =>
        readFileSync(apiLog, 'utf8')
          .split('\n')
          .slice(0, -1)
          .findLast((line) => line.includes(text) && line.includes('"ResponseComplete"')),
      );
    const manual = { manualSelector: true, selector: { matchLabels: { app: 'a', tier: 'b' } } };
    const submitted = [
      job('plain'),
      job('selecting', { spec: manual, pod: { nodeSelector: { disk: 'ssd' } } }),
      job('owned', { metadata: { annotations: { 'kube-usher.io/owner': 'NodeGroup/workers' } } }),
      taskGroup('upgrade-01-upgrade-apply', { owner: 'upgrade' }),
    ];
    const unaided = new Map<unknown, object>();

    beforeAll(async () => {
      await installCrds(cluster);
      for (const owner of [operation('upgrade'), nodeGroup('workers')]) await create(cluster, owner);
      // What the API server alone makes of each object, with its defaults. It would refuse the Job that lacks labels.
      for (const object of submitted) {
        const labelled =
          object === submitted[1]
            ? job('selecting', {
                spec: manual,
                pod: { nodeSelector: { disk: 'ssd' } },
                template: { metadata: { labels: manual.selector.matchLabels } },
              })
            : object;
        const { body } = await cluster.call('POST', `${collectionPath(object)}?dryRun=All`, { body: labelled });
        if (labelled !== object) delete body.spec.template.metadata.labels;
        unaided.set(object, essence(body));
      }
      webhook = await startWebhook(cluster, { args: ['--audit-file', trail] });
    });
    afterAll(() => webhook?.stop('SIGKILL'));

    test.each(submitted.map((object) => [object.metadata.name as string, object] as const))(
      "the changes to %s are the difference from what was submitted, and the API server's log has the id",
      async (name, object) => {
        const stored = essence(await create(cluster, object));
        const { id, changes } = await recordOf(name);
        const recorded = changes.flatMap(({ path, after }: { path: string; after: unknown }) => leaves(after, path));
        expect(recorded).not.toEqual([]);
        expect(stored).toEqual({ ...unaided.get(object), ...Object.fromEntries(recorded) });
        expect(Object.keys(stored).length).toBe(Object.keys(unaided.get(object) ?? {}).length + recorded.length);

        const hook = `${object.kind.toLowerCase()}s.mutate.kube-usher.io`;
        expect(JSON.parse(await apiEvent(id)).annotations).toMatchObject({
          [`${hook}/id`]: id,
          [`${hook}/outcome`]: 'mutated',
          [`${hook}/paths`]: changes.map(({ path }: { path: string }) => path).join(),
        });
      },
    );

    test('a planted secret reaches no record, log or metric', async () => {
      const containers = [{ name: 'main', image: 'busybox', args: [SECRET], env: [{ name: 'KEY', value: SECRET }] }];
      const secretive = job('secretive', { pod: { containers }, metadata: { annotations: { note: SECRET } } });
      await create(cluster, secretive);
      await cluster.call('PATCH', objectPath(secretive), { body: { metadata: { annotations: null } } });
      const configuration = await cluster.call(
        'GET',
        '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/kube-usher',
      );
      const { url, caBundle } = configuration.body.webhooks[0].clientConfig;
      for (const body of [`{"request": ${SECRET}`, JSON.stringify(review(secretive, { operation: SECRET }))]) {
        expect((await request(url, { body, ca: Buffer.from(caBundle, 'base64') })).status).toBe(400);
      }
      await until('the update', async () => (await recordOf('secretive')).operation === 'UPDATE');
      const everything =
        webhook.output.stdout + webhook.output.stderr + readFileSync(trail, 'utf8') + (await webhook.metrics());
      expect(everything).not.toContain(SECRET);
    });

    explainTests(cluster, { apiLog, trail });

    test("importing the API server's log tells final names, failed writes, bypasses and strangers", async () => {
      const generated = (await create(cluster, job(undefined, { metadata: { generateName: 'nightly-' } }))).metadata
        .name;
      expect((await cluster.call('POST', collectionPath(job('plain')), { body: job('plain') })).status).toBe(409);
      await create(cluster, job('unrecorded'));
      const [lost, again] = [await recordOf('unrecorded'), await recordOf('plain')];
      await webhook.stop();
      await create(cluster, job('bypassing'));
      await apiEvent('"name":"bypassing"');

      const stranger = call(1, { time: lost.time, name: 'forged' });
      const reinvoked = { ...again, id: 'reinvoked', instance: stranger.instance, seq: 2 };
      const ours = parseLines(readFileSync(trail, 'utf8'));
      const files = [
        logFile(readFileSync(apiLog)),
        logFile(jsonLines([...ours.filter(({ id }) => id !== lost.id), stranger, reinvoked])),
      ];
      const importing = ['audit', 'import', '--store', store, ...files.flatMap((file) => ['--file', file])];
      expect((await usher(importing)).stdout).toMatch(/^Added [1-9]\d* API server requests; 0 already/m);
      expect((await usher(importing)).stdout).toMatch(/^Added 0 records.*\nAdded 0 API server requests/);

      const audit = async (...args: string[]) => (await usher(['audit', ...args, '--store', store])).stdout;
      expect(await audit('list', '--name', generated)).toMatch(
        new RegExp(`mutated +Job +default +${generated} +admin`),
      );
      expect(await audit('list', '--name', 'plain')).toMatch(/mutated +Job.*\n.*mutated \(not stored\)/);
      expect(await audit('show', again.id)).toContain('not stored (HTTP 409)');
      expect(JSON.parse(await audit('stats', '-o', 'json')).apiServer).toMatchObject({
        bypassed: { total: 1, latest: [{ name: 'bypassing', failedOpen: ['jobs.mutate.kube-usher.io'] }] },
        unrecorded: { total: 1, latest: [{ name: 'unrecorded' }] },
        unaccounted: { total: 1, latest: [{ name: 'forged' }] },
      });
      expect(await audit('stats')).toMatch(
        /Writes that bypassed the webhook:\n.* create jobs default\/bypassing by admin/,
      );
      expect(readFileSync(apiLog, 'utf8')).toContain(SECRET);
      expect(readFileSync(store, 'latin1')).not.toContain(SECRET);
    });

    test('every record fits the published schema, which describes all of its fields', () => {
      const closed = JSON.parse(
        JSON.stringify(schema).replaceAll('"additionalProperties":{}', '"additionalProperties":false'),
      );
      const fits = new Ajv({ validateFormats: false }).compile(closed);
      const records = parseLines(readFileSync(trail, 'utf8'));
      expect(records.length).toBeGreaterThan(5);
      expect(records.filter((record) => !fits(record))).toEqual([]);
    });

    podLogTests(cluster);
  },
  { flags: [`--audit-policy-file=${policy}`, `--audit-log-path=${apiLog}`] },
);
