// With the real garbage collector, and the admission plugin that OpenShift turns on.

import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { create, describeCluster, get } from '../harness/cluster-suite.ts';
import { kubectlCreate } from '../harness/kubectl.ts';
import { collectionPath, job, OPERATOR, objectPath, operation, taskGroup } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { NEW, VERSIONS } from '../harness/programs.ts';
import { installCrds, type Serving, startWebhook } from '../harness/usher.ts';

const RBAC = 'rbac.authorization.k8s.io';
const writes = [
  {
    apiGroups: [OPERATOR, 'batch', ''],
    resources: ['taskgroups', 'jobs', 'runtimetasks', 'configmaps'],
    verbs: ['create', 'get', 'update'],
  },
];
const reads = { apiGroups: [OPERATOR], resources: ['operations'], verbs: ['get'] };
const ROLES = {
  blind: writes,
  reader: [...writes, reads],
  finalizer: [...writes, reads, { apiGroups: [OPERATOR], resources: ['operations/finalizers'], verbs: ['update'] }],
};
const CHILDREN = [
  { apiVersion: 'v1', kind: 'ConfigMap', resource: 'configmaps' },
  { apiVersion: `${OPERATOR}/v1alpha1`, kind: 'RuntimeTask', resource: 'runtimetasks' },
];
const asking = (owner: string) => ({ metadata: { annotations: { 'kube-usher.io/owner': owner } } });

for (const version of VERSIONS) {
  describeCluster(
    'owners',
    version,
    (cluster) => {
      let webhook: Serving;
      const collected = (object) =>
        until(`${object.metadata.name} to be collected`, async () => !(await get(cluster, object)));

      beforeAll(async () => {
        await installCrds(cluster);
        cluster.startControllers('garbagecollector');
        for (const [name, rules] of Object.entries(ROLES)) {
          await create(cluster, { apiVersion: `${RBAC}/v1`, kind: 'ClusterRole', metadata: { name }, rules });
          const binding = {
            roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
            subjects: [{ kind: 'User', name }],
          };
          await create(cluster, {
            apiVersion: `${RBAC}/v1`,
            kind: 'ClusterRoleBinding',
            metadata: { name },
            ...binding,
          });
        }
        webhook = await startWebhook(cluster, {
          settings: { owners: { kinds: [`Operation.${OPERATOR}`, 'CronJob.batch', 'ConfigMap'], children: CHILDREN } },
        });
        // The plugin maps an owner's kind by discovery, which it refreshes only now and then.
        await create(cluster, operation('shared', undefined, { confidential: 'launch-day' }));
        await until('the plugin to know the kind', () =>
          create(cluster, taskGroup('first', { owner: 'shared' }), 'finalizer'),
        );
      });
      afterAll(() => webhook?.stop());

      test('deleting an Operation collects its groups and its Job', async () => {
        await create(cluster, operation('gone'));
        const children = [
          taskGroup('a', { owner: 'gone' }),
          taskGroup('b', { owner: 'gone', kind: 'RuntimeTaskGroup' }),
          job('c', asking('Operation/gone')),
        ];
        for (const child of children) expect((await create(cluster, child)).metadata.ownerReferences).toHaveLength(1);
        expect((await cluster.kubectl(['delete', 'operation', 'gone', '--cascade=foreground'])).code).toBe(0);
        for (const child of children) await collected(child);
      });

      test('an owner that was recreated just before its child never gets the child collected', async () => {
        const children = [];
        for (let round = 0; round < 50; round++) {
          const owner = await create(cluster, operation(`again-${round}`));
          // A look-up of the first owner is under way, or just done, when the second replaces it.
          const early = cluster.call('POST', `${collectionPath(taskGroup('a'))}?dryRun=All`, {
            body: taskGroup('early', { owner: owner.metadata.name }),
          });
          await cluster.call('DELETE', objectPath(owner));
          const { metadata } = await create(cluster, operation(owner.metadata.name));
          const child = await create(cluster, taskGroup(`child-${round}`, { owner: metadata.name }));
          expect(child.metadata.ownerReferences[0].uid).toBe(metadata.uid);
          children.push(child);
          await early;
        }
        // Once the collector has taken a later child with a stale uid, it has seen all of these.
        const ownerReferences = [{ ...children[0].metadata.ownerReferences[0], uid: 'stale' }];
        await collected(await create(cluster, taskGroup('canary', { metadata: { ownerReferences } })));
        for (const child of children) expect(await get(cluster, child)).toBeDefined();
      });

      test('replace keeps the owner, even for a user who may not change owners, and orphaning sticks', async () => {
        await create(cluster, operation('parent'));
        const manifest = taskGroup('orphan', { owner: 'parent' });
        const { ownerReferences } = (await create(cluster, manifest)).metadata;
        const replace = async () => {
          expect(await cluster.kubectl(['replace', '-f', '-', '--as=reader'], manifest)).toMatchObject({
            code: 0,
            stderr: '',
          });
          return (await get(cluster, manifest)).metadata.ownerReferences;
        };
        expect(await replace()).toEqual(ownerReferences);
        expect((await cluster.kubectl(['delete', 'operation', 'parent', '--cascade=orphan'])).code).toBe(0);
        expect((await get(cluster, manifest)).metadata.ownerReferences).toBeUndefined();
        await create(cluster, operation('parent'));
        expect(await replace()).toBeUndefined();
      });

      test.each([
        ['reader', undefined],
        ['finalizer', true],
      ])('for a %s, blockOwnerDeletion is %s', async (user, blocks) => {
        const [reference] = (await create(cluster, taskGroup(`by-${user}`, { owner: 'shared' }), user)).metadata
          .ownerReferences;
        expect([reference.controller, reference.blockOwnerDeletion]).toEqual([true, blocks]);
      });

      test('a user who may not get the owner sees just what a missing one shows', async () => {
        const ownerReferences = [
          { apiVersion: `${OPERATOR}/v1alpha1`, kind: 'Operation', name: 'hidden', uid: 'guess' },
        ];
        const attempts = [
          [taskGroup('hidden-01-upgrade-cp-1', { owner: 'hidden' }), ''],
          [taskGroup('hidden-01-upgrade-cp-1', { owner: 'hidden' }), '?dryRun=All'],
          [taskGroup('hidden-01-upgrade-cp-1', { metadata: { ownerReferences } }), '?dryRun=All'],
          [job('spy', asking('Operation/hidden')), '?dryRun=All'],
        ];
        const observe = async () => {
          const seen = [];
          for (const [body, query] of attempts) {
            const { status, headers, text } = await cluster.call('POST', collectionPath(body) + query, {
              body,
              as: 'blind',
            });
            seen.push([status, headers.warning, text.replace(/[0-9a-f-]{36}|\d{4}-[\d:T-]+Z/g, '')]);
          }
          return seen;
        };
        const whileMissing = await observe();
        await create(cluster, operation('hidden', undefined, { confidential: 'launch-day' }));
        expect(await observe()).toEqual(whileMissing);
        expect(whileMissing.map(([status]) => status)).toEqual([403, 201, 201, 201]);
      });

      test('an owner of any allowed kind is found, in the same namespace only', async () => {
        const owners = [
          { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'owner' } },
          {
            apiVersion: 'batch/v1',
            kind: 'CronJob',
            metadata: { name: 'owner' },
            spec: { schedule: '@yearly', jobTemplate: { spec: job('a').spec } },
          },
        ];
        for (const owner of owners) {
          const { apiVersion, kind, metadata } = await create(cluster, owner);
          const child = job(kind.toLowerCase(), asking(`${kind}/owner`));
          expect((await create(cluster, child)).metadata.ownerReferences).toEqual([
            { apiVersion, kind, name: 'owner', uid: metadata.uid },
          ]);
          const elsewhere = await kubectlCreate(cluster, child, '--namespace=kube-public');
          expect([elsewhere.stored.metadata.ownerReferences, elsewhere.stderr]).toEqual([
            undefined,
            expect.stringContaining('is missing'),
          ]);
        }
      });

      describe.each(CHILDREN)('a $kind among owners.children', ({ apiVersion, kind, resource }) => {
        const child = (name: string, owner: string) => ({
          apiVersion,
          kind,
          metadata: { name, ...asking(owner).metadata },
        });
        const parent = (name: string) => operation(`${resource}-${name}`);
        const childOf = (name: string) => child(name, `Operation/${resource}-${name}`);

        test('is collected with its owner', async () => {
          const { metadata } = await create(cluster, parent('gone'));
          expect((await create(cluster, childOf('gone'), 'reader')).metadata.ownerReferences).toEqual([
            { apiVersion: `${OPERATOR}/v1alpha1`, kind: 'Operation', name: metadata.name, uid: metadata.uid },
          ]);
          await cluster.call('DELETE', objectPath(parent('gone')));
          await collected(childOf('gone'));
        });

        test('keeps its owner through a replace and an apply, and stays an orphan', async () => {
          await create(cluster, parent('kept'));
          const { ownerReferences } = (await create(cluster, childOf('kept'))).metadata;
          const after = async (...verb: string[]) => {
            expect((await cluster.kubectl([...verb, '-f', '-'], childOf('kept'))).code).toBe(0);
            return (await get(cluster, childOf('kept'))).metadata.ownerReferences;
          };
          expect([await after('replace'), await after('apply', '--server-side')]).toEqual([
            ownerReferences,
            ownerReferences,
          ]);
          await cluster.kubectl(['delete', 'operation', parent('kept').metadata.name, '--cascade=orphan']);
          expect(await after('replace')).toBeUndefined();
        });

        test('as an export, gets the uid of its re-created owner', async () => {
          await create(cluster, parent('again'));
          const { name, annotations, ownerReferences } = (await create(cluster, childOf('again'))).metadata;
          await cluster.call('DELETE', objectPath(parent('again')));
          await collected(childOf('again'));
          const { uid } = (await create(cluster, parent('again'))).metadata;
          const { metadata } = await create(cluster, {
            apiVersion,
            kind,
            metadata: { name, annotations, ownerReferences },
          });
          expect(metadata.ownerReferences).toMatchObject([{ uid }]);
        });

        test('gets a warning and no owner that is missing, hidden from the writer, being deleted or out of reach', async () => {
          await create(cluster, {
            ...parent('ending'),
            metadata: { ...parent('ending').metadata, finalizers: ['example.com/hold'] },
          });
          await cluster.call('DELETE', objectPath(parent('ending')));
          const attempts = [
            [childOf('absent'), undefined, 'is missing'],
            [child('spy', 'Operation/shared'), 'blind', 'is missing'],
            [childOf('ending'), undefined, 'is being deleted'],
            [child('far', 'CronJob/absent'), undefined, kind === 'ConfigMap' ? 'is missing' : 'is namespaced'],
            [child('other', 'Secret/any'), undefined, 'is not among the allowed'],
          ];
          for (const [body, as, warning] of attempts) {
            const { status, body: stored, headers } = await cluster.call('POST', collectionPath(body), { body, as });
            expect([status, stored.metadata.ownerReferences, headers.warning]).toEqual([
              201,
              undefined,
              expect.stringContaining(warning),
            ]);
          }
        });

        test('that names no owner leaves no record and, with matchConditions, causes no call', async () => {
          const calls = async () =>
            [
              ...(await webhook.metrics()).matchAll(
                new RegExp(`^usher_requests_total{phase="mutate",kind="${kind}".* (\\d+)$`, 'gm'),
              ),
            ].reduce((sum, [, count]) => sum + Number(count), 0);
          const before = await calls();
          const plain = { apiVersion, kind, metadata: { name: 'plain' } };
          await create(cluster, plain);
          await cluster.call('PATCH', objectPath(plain), { body: { metadata: { labels: { a: 'b' } } } });
          expect([(await calls()) - before, webhook.records().filter(({ name }) => name === 'plain')]).toEqual([
            version === NEW ? 0 : 2,
            [],
          ]);
        });
      });

      test.each(['..', '.', '%2e%2e', 'shared?x=1'])('the name %s finds no owner', async (name) => {
        const { stderr } = await kubectlCreate(cluster, job('odd', asking(`Operation/${name}`)), '--dry-run=server');
        expect(stderr).toContain('is missing');
      });
    },
    { flags: ['--enable-admission-plugins=OwnerReferencesPermissionEnforcement'] },
  );
}
