// Installs release 0.1.0, built from git history, upgrades it under steady writes, and rolls it back.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { hasPostgres, usePostgres } from '../audit/postgres.ts';
import { create, describeCluster, get } from '../harness/cluster-suite.ts';
import type { ControlPlane } from '../harness/control-plane.ts';
import { job, objectPath, taskGroup } from '../harness/objects.ts';
import { ROOT, scratch } from '../harness/paths.ts';
import { run } from '../harness/processes.ts';
import { helmProgram, NEW, OLD } from '../harness/programs.ts';
import { type Serving, usher, validatingHookActive } from '../harness/usher.ts';
import { type AuditPod, auditPod, CLAIM } from '../install/support/audit-pod.ts';
import { claimFolder } from '../install/support/containers.ts';
import {
  CHART,
  DEPLOYMENT,
  type Deployment,
  helmInstall,
  helmInstallFrom,
  NS,
  runDeployment,
  secret,
  succeeds,
  untilCalled,
} from '../install/support/installation.ts';
import {
  buildOldRelease,
  contentOf,
  expectReapplies,
  hasOldRelease,
  prepareOldObjects,
} from '../install/support/release-0.1.0.ts';
import { expectTrail, keyringFile, linesWrittenBy, underSteadyWrites } from '../install/support/steady-writes.ts';

const APPLY = [['apply'], ['apply', '--server-side']];
const QUICK = { shutdownDelaySeconds: 2 };
const FAIL_CLOSED = { ...QUICK, failClosed: true };
const SQLITE = { ...QUICK, replicas: 1, auditStore: { sqlite: { enabled: true } } };
const POSTGRES = { ...FAIL_CLOSED, auditStore: { secretName: 'database' } };

/** `values` is absent for kustomize. */
const SCENARIOS = [
  { title: 'Helm, failing closed, with no store', version: NEW, store: 'none', values: FAIL_CLOSED },
  { title: 'Helm, with an SQLite claim', version: NEW, store: 'sqlite', values: SQLITE },
  { title: 'Helm, failing closed, with PostgreSQL', version: OLD, store: 'postgres', values: POSTGRES },
  { title: 'kustomize', version: NEW, store: 'none' },
];

const POD = { metadata: { name: 'pod', labels: { 'job-name': 'any' } }, spec: job('any').spec.template.spec };
const DAEMON_SETS = '/apis/apps/v1/namespaces/default/daemonsets';
const DAEMON_SET = {
  metadata: { name: 'agent' },
  spec: {
    selector: { matchLabels: POD.metadata.labels },
    template: { ...POD, spec: { ...POD.spec, restartPolicy: 'Always' } },
  },
};

/** A Job's replace, a TaskGroup, which fails closed, and the two kinds that 0.1.0 has never been sent. */
function otherWrites(cluster: ControlPlane, manifest) {
  return async (name: string) => {
    await create(cluster, taskGroup(name));
    const answers = [
      await cluster.call('PUT', objectPath(manifest), { body: manifest }),
      await cluster.call('POST', '/api/v1/namespaces/default/pods', { body: renamed(POD, name) }),
      await cluster.call('PATCH', `${DAEMON_SETS}/agent`, { body: { metadata: { labels: { write: name } } } }),
    ];
    const refused = answers.find(({ status }) => status >= 300);
    if (refused) throw new Error(refused.text);
  };
}

function renamed(manifest, suffix: string) {
  return { ...manifest, metadata: { ...manifest.metadata, name: `${manifest.metadata.name}-${suffix}` } };
}

const postgres = usePostgres();
let old: ReturnType<typeof buildOldRelease>;

function defineUpgradeTests(cluster: ControlPlane, { version, store, values }: (typeof SCENARIOS)[number]) {
  let deployment: Deployment;
  let audit: AuditPod;
  let objects: Awaited<ReturnType<typeof prepareOldObjects>>;
  let location: string;
  const manifests = () => objects.map(({ manifest }) => manifest);
  const steadily = (disturb) => underSteadyWrites(cluster, disturb, otherWrites(cluster, objects[0].manifest));
  const kustomize = (folder: string) => succeeds(cluster.kubectl(['apply', '-k', folder]));
  const replicas = async () => (await cluster.call('GET', DEPLOYMENT)).body.spec.replicas;

  async function storeObjects(suffix?: string) {
    for (const { manifest, serverSide } of objects) {
      const command = serverSide ? ['apply', '--server-side'] : ['create'];
      await succeeds(cluster.kubectl([...command, '-f', '-'], suffix ? renamed(manifest, suffix) : manifest));
    }
  }

  /** The running pods get the new ConfigMap and webhook entries first, and are then replaced one by one. */
  async function roll(program: string | undefined, moreWrites: () => Promise<unknown>) {
    await deployment.syncVolumes();
    await moreWrites();
    const leaving: Serving[] = [...deployment.endpoints];
    for (const pod of leaving) {
      await deployment.startPodOf(program);
      await moreWrites();
      await deployment.deletePod(pod);
    }
    return leaving;
  }

  beforeAll(async () => {
    // 1.21 drops a Job's `suspend`, and a server-side apply then conflicts over it with any webhook or none.
    objects = (await prepareOldObjects(cluster)).filter(({ manifest }) => version === NEW || !manifest.spec.suspend);
    await create(cluster, { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default' } });
    await cluster.call('POST', DAEMON_SETS, { body: DAEMON_SET });
    await (values ? helmInstallFrom(old.chart, cluster, values) : kustomize(old.manifests));
    location = join(claimFolder(cluster, 'kube-usher-audit'), 'audit.db');
    if (store === 'postgres') {
      location = await postgres.newDatabase();
      await succeeds(
        cluster.kubectl(['-n', NS, 'create', 'secret', 'generic', 'database', `--from-literal=url=${location}`]),
      );
    }
    audit = await auditPod(cluster);
    deployment = await runDeployment(cluster, audit.address);
    for (let count = await replicas(); count > 0; count--) await deployment.startPodOf(old.program);
    await untilCalled(cluster);
    await validatingHookActive(cluster);
    await storeObjects();
  });
  afterAll(() => Promise.all([deployment?.stop(), audit?.stop('SIGKILL')]));

  test.runIf(version === NEW)('0.1.0 stores what the fixtures say', async () => {
    for (const { manifest, stored } of objects)
      expect(contentOf(await get(cluster, manifest))).toEqual(contentOf(stored));
  });

  test.runIf(store === 'sqlite')('--reuse-values is refused with a remedy that works', async () => {
    const upgrade = (flag: string) =>
      cluster.helm(['upgrade', 'kube-usher', CHART, '-n', NS, flag, '--dry-run=server']);
    expect((await upgrade('--reuse-values')).stderr).toContain('use --reset-then-reuse-values');
    expect(await succeeds(upgrade('--reset-then-reuse-values'))).toContain('--shutdown-delay=2');
  });

  test('no write fails, every Job is placed, and the certificates and the claim stay', async () => {
    const kept = async () => [
      await secret(cluster, 'kube-usher-tls'),
      store === 'sqlite' && (await cluster.call('GET', CLAIM)).body.metadata.uid,
    ];
    const before = await kept();
    await steadily(async (moreWrites) => {
      await (values ? helmInstall(cluster, values) : kustomize(join(ROOT, 'manifests')));
      // The audit pod's anti-affinity holds it back until the pod that has the claim is gone.
      if (store !== 'sqlite') await audit.start();
      for (const pod of await roll(undefined, moreWrites)) expect((await pod.exited).code).toBe(0);
      if (store === 'sqlite') await audit.start();
    });
    expect(await kept()).toEqual(before);
  });

  test('every stored object re-applies', () => expectReapplies(cluster, manifests(), [...APPLY, ['replace']]));

  test('every record of both versions is in the store once', async () => {
    if (store === 'none') {
      const logs = join(scratch(), 'old.jsonl');
      writeFileSync(
        logs,
        deployment.all
          .filter((pod) => !deployment.endpoints.includes(pod))
          .map((pod) => pod.output.stdout)
          .join(''),
      );
      await succeeds(usher(['audit', 'import', '--file', logs, '--store', location]));
    }
    await expectTrail(['--store', location], linesWrittenBy(deployment.all));
  });

  test("verify says that 0.1.0's records have no seal, and proves those after them", async () => {
    const verify = ['audit', 'verify', '--store', location, '--key', await keyringFile(cluster)];
    // The advice comes once a replica has signed a later record, which it does every few seconds.
    await expect.poll(async () => (await usher(verify)).stdout, { timeout: 60_000 }).toContain('add --since');
    const { code, stdout } = await usher(verify);
    expect([code, stdout]).toEqual([1, expect.stringMatching(/^Not proven: some records were written without a seal/)]);
    await succeeds(usher([...verify, '--since', /add --since (\S+)/.exec(stdout)[1]]));
  });

  test('doctor finds the entries, the certificates and the permissions right', async () => {
    const { stdout } = await usher(['doctor', '--kubeconfig', cluster.kubeconfig]);
    // No Endpoints are published here, and the service proxy needs them too.
    expect(stdout.match(/^(fail|warn) +\w+/gm)).toEqual(['fail  endpoints', 'fail  audit']);
  });

  test('after a rollback, 0.1.0 serves every object, and opens the store', async () => {
    await storeObjects('new');
    const rollBack = async () => {
      await (values ? succeeds(cluster.helm(['rollback', 'kube-usher', '1', '-n', NS])) : kustomize(old.manifests));
      await audit.stop();
    };
    if (store === 'sqlite') {
      // With SQLite, 0.1.0's Deployment stops a pod before it starts the next.
      await rollBack();
      await deployment.killPods();
      await deployment.startPodOf(old.program);
      await untilCalled(cluster);
    } else {
      await steadily(async (moreWrites) => {
        await rollBack();
        await roll(old.program, moreWrites);
      });
    }
    await expectReapplies(cluster, manifests(), [...APPLY, ['replace']]);
    // 0.1.0 cannot read every newer marker, so it may not put back what a replace drops.
    await expectReapplies(
      cluster,
      manifests().map((each) => renamed(each, 'new')),
      APPLY,
    );
    expect((await cluster.call('GET', CLAIM)).status).toBe(store === 'postgres' ? 404 : 200);
    expect(Object.keys(await secret(cluster, 'kube-usher-keyring'))).not.toEqual([]);
    if (store === 'none') return;

    await create(cluster, job('after-rollback'));
    const list = () => succeeds(run(process.execPath, [old.program, 'audit', 'list', '--store', location]));
    await expect.poll(list).toMatch(/ plain\b[\s\S]* plain-new\b[\s\S]*after-rollback/);
  });

  test.runIf(values)('a second upgrade adopts what the rollback left', async () => {
    await steadily(async (moreWrites) => {
      await helmInstall(cluster, values);
      await Promise.all((await roll(undefined, moreWrites)).map((pod) => pod.exited));
      await audit.start();
    });
    await create(cluster, job('upgraded-again'));
    const list = () => succeeds(usher(['audit', 'list', '--store', location]));
    await expect.poll(list, { timeout: 60_000 }).toMatch(/plain-new\b[\s\S]*upgraded-again/);
  });
}

describe.skipIf(!hasOldRelease() || !helmProgram())('upgrading from 0.1.0', () => {
  beforeAll(() => {
    old = buildOldRelease();
  });
  for (const scenario of SCENARIOS.filter(({ store }) => store !== 'postgres' || hasPostgres)) {
    describeCluster(scenario.title, scenario.version, (cluster) => defineUpgradeTests(cluster, scenario));
  }
});
