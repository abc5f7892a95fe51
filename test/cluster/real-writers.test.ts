// The write sequences of the kubeadm operator and of Deckhouse, over our CRDs and over theirs.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import {
  DECKHOUSE_SEQUENCES,
  NODEGROUP_STATUSES,
  OPERATOR_STATUS_PATCHES,
  operatorGroups,
} from '../fixtures/real-writes.ts';
import { create, describeCluster, get } from '../harness/cluster-suite.ts';
import type { ControlPlane } from '../harness/control-plane.ts';
import { kubectlCreate, kubectlStatus, readYaml } from '../harness/kubectl.ts';
import { nodeGroup, OPERATOR, objectPath, operation, taskGroup } from '../harness/objects.ts';
import { UPSTREAM } from '../harness/paths.ts';
import { until } from '../harness/processes.ts';
import { NEW, OLD, VERSIONS } from '../harness/programs.ts';
import { installCrds, type Serving, startWebhook, usher } from '../harness/usher.ts';

const RESTORER = 'restorer';
const BAD_NODEGROUP = {
  nodes: 1,
  ready: 7,
  standby: -4,
  kubernetesVersion: 'banana',
  conditions: [{ type: 'A', status: 'Banana' }],
};
const BAD_TASKGROUP = { phase: 'Banana', nodes: -1 };

/** Someone whom the rules exempt, to store what they would refuse. */
async function storeBadStatus(cluster: ControlPlane, object, status: object) {
  expect((await cluster.call('PATCH', `${objectPath(object)}/status`, { body: { status }, as: RESTORER })).status).toBe(
    200,
  );
}

async function replay(cluster: ControlPlane, object, patches: object[]) {
  for (const status of patches) {
    const answer = await cluster.call('PATCH', `${objectPath(object)}/status`, { body: { status } });
    expect(answer.status, answer.text).toBe(200);
  }
}

function deckhouseTests(cluster: ControlPlane) {
  test.each(Object.entries(NODEGROUP_STATUSES))(
    'every real status of a %s group is admitted',
    async (type, statuses) => {
      const group = await create(cluster, nodeGroup(type.toLowerCase(), type));
      for (const status of statuses) {
        const { code, stderr } = await kubectlStatus(cluster, group, status);
        expect(code, stderr).toBe(0);
      }
      await expect
        .poll(async () => (await kubectlStatus(cluster, group, { nodes: 3, ready: 5 })).stderr)
        .toContain('ready cannot exceed nodes');
    },
  );

  test.each(Object.entries(DECKHOUSE_SEQUENCES))(
    "no write of Deckhouse's %s is denied, also over a bad status",
    async (_, { nodeType, patches }) => {
      for (const bad of [undefined, BAD_NODEGROUP]) {
        const group = await create(cluster, nodeGroup('replayed', nodeType));
        if (bad) await storeBadStatus(cluster, group, bad);
        expect(
          (await cluster.call('PATCH', objectPath(group), { body: { metadata: { labels: { a: 'b' } } } })).status,
        ).toBe(200);
        await replay(cluster, group, patches);
        await cluster.call('DELETE', objectPath(group));
      }
    },
  );
}

function operatorTests(cluster: ControlPlane) {
  test.each([
    ['clean', undefined],
    ['bad', BAD_TASKGROUP],
  ])('no write of the operator is denied or changed, over a %s status', async (name, bad) => {
    const created = await create(cluster, operation(name));
    const labels = { [`${OPERATOR}/operation`]: name, [`${OPERATOR}/uid`]: `id-${name}` };
    // Its first group goes out before its patch of the Operation's labels does.
    for (const manifest of operatorGroups({ ...created, metadata: { ...created.metadata, labels } })) {
      const group = await create(cluster, manifest);
      expect([group.metadata.annotations, group.metadata.labels, group.spec]).toEqual([
        undefined,
        manifest.metadata.labels,
        manifest.spec,
      ]);
      expect((await cluster.call('PATCH', objectPath(created), { body: { metadata: { labels } } })).status).toBe(200);
      await replay(cluster, created, [{ phase: 'Running', groups: 3, runningGroups: 1 }]);
      if (bad) await storeBadStatus(cluster, group, bad);
      await replay(cluster, group, [{ paused: true }, ...OPERATOR_STATUS_PATCHES]);
    }
  });

  test('a group that only names its Operation is filled, and its bad status refused', async () => {
    const { metadata } = await create(cluster, operation('renew', { renewCertificates: {} }));
    const { stored } = await kubectlCreate(
      cluster,
      taskGroup('renew-01-renew-cp', { kind: 'RuntimeTaskGroup', owner: 'renew' }),
    );
    expect(stored.metadata.ownerReferences).toMatchObject([{ uid: metadata.uid, controller: true }]);
    expect([stored.spec.selector.matchLabels, stored.spec.template.metadata.labels]).toEqual([
      stored.metadata.labels,
      stored.metadata.labels,
    ]);
    expect(stored.spec.nodeSelector.matchExpressions).toHaveLength(1);
    await expect
      .poll(async () => (await kubectlStatus(cluster, stored, BAD_TASKGROUP)).stderr)
      .toContain('status.phase is "Banana"');
  });
}

/** The property paths of a schema that `ours` would prune. */
function pruned(theirs, ours, path = ''): string[] {
  if (theirs.items) return pruned(theirs.items, ours.items ?? ours, path);
  return Object.entries(theirs.properties ?? {}).flatMap(([key, schema]) => {
    if (ours.properties?.[key]) return pruned(schema, ours.properties[key], `${path}.${key}`);
    const kept =
      ours['x-kubernetes-preserve-unknown-fields'] || (!path && ['apiVersion', 'kind', 'metadata'].includes(key));
    return kept ? [] : [`${path}.${key}`];
  });
}

for (const version of VERSIONS) {
  describeCluster('real writers', version, (cluster) => {
    let webhook: Serving;
    const ourSchemas = {};
    const withCrds = (...from: string[]) => {
      beforeAll(() => installCrds(cluster, ...from));
      afterAll(() => usher(['crds', 'remove', '--force', '--kubeconfig', cluster.kubeconfig, ...from]));
    };

    beforeAll(async () => {
      await cluster.kubectl([
        'create',
        'clusterrolebinding',
        RESTORER,
        '--clusterrole=cluster-admin',
        `--user=${RESTORER}`,
      ]);
      webhook = await startWebhook(cluster, { settings: { exempt: { users: [RESTORER] } } });
    });
    afterAll(() => webhook?.stop());

    describe('over our CRDs', () => {
      withCrds();
      beforeAll(async () => {
        const { items } = (await cluster.call('GET', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions')).body;
        for (const { metadata, spec } of items) ourSchemas[metadata.name] = spec.versions[0].schema.openAPIV3Schema;
      });
      deckhouseTests(cluster);
      operatorTests(cluster);
    });

    describe.runIf(existsSync(UPSTREAM) && version === OLD)("over kubeadm's CRDs", () => {
      withCrds('--from', join(UPSTREAM, 'kubeadm-operator/crds'));
      operatorTests(cluster);

      test('its samples are admitted unchanged', async () => {
        expect((await cluster.kubectl(['create', '-f', join(UPSTREAM, 'kubeadm-operator/samples')])).code).toBe(0);
        expect(
          (await get(cluster, taskGroup('taskgroup-sample2', { kind: 'RuntimeTaskGroup' }))).metadata.annotations,
        ).toBeUndefined();
      });

      test.each(['operations', 'runtimetaskgroups', 'runtimetasks'])('our %s prune none of their fields', (plural) => {
        const [{ spec }] = readYaml(join(UPSTREAM, `kubeadm-operator/crds/${OPERATOR}_${plural}.yaml`));
        expect(pruned(spec.validation.openAPIV3Schema, ourSchemas[`${plural}.${OPERATOR}`])).toEqual([]);
      });
    });

    describe.runIf(existsSync(UPSTREAM) && version === NEW).each(['2024-12-seed-era', '2026-06'])(
      "over Deckhouse's CRD of %s",
      (era) => {
        withCrds('--from', join(UPSTREAM, 'deckhouse', era));
        deckhouseTests(cluster);

        test('a write through an alpha version is judged too', async () => {
          const alpha = { ...nodeGroup('alpha'), apiVersion: 'deckhouse.io/v1alpha2' };
          await until('the alpha version', () =>
            create(cluster, { ...alpha, spec: { ...alpha.spec, nodeType: 'Cloud' } }),
          );
          await replay(cluster, alpha, [{ min: 1, max: 2 }]);
          expect(
            (await cluster.call('PATCH', `${objectPath(alpha)}/status`, { body: { status: { min: 3 } } })).status,
          ).toBe(403);
        });

        test('ours prunes none of its fields', () => {
          const [{ spec }] = readYaml(join(UPSTREAM, 'deckhouse', era, 'node_group.yaml'));
          expect(pruned(spec.versions.at(-1).schema.openAPIV3Schema, ourSchemas['nodegroups.deckhouse.io'])).toEqual(
            [],
          );
        });
      },
    );
  });
}
