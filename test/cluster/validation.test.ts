import { afterAll, beforeAll, expect, test } from 'vitest';
import { OUR_CRDS } from '../../src/policy/builtin/crds.ts';
import { IDLE_OPERATION, SCENE, VALIDATION_CASES } from '../fixtures/validation.ts';
import { create, describeCluster, get } from '../harness/cluster-suite.ts';
import { overTheWire } from '../harness/engine.ts';
import { kubectlStatus } from '../harness/kubectl.ts';
import { objectPath } from '../harness/objects.ts';
import { until } from '../harness/processes.ts';
import { NEW, VERSIONS } from '../harness/programs.ts';
import { type Serving, startWebhook, validatingHookActive } from '../harness/usher.ts';

/** A typed schema would refuse a wrong type before we see it. */
function withOpenStatus(crd) {
  const open = overTheWire(crd);
  open.spec.versions[0].schema.openAPIV3Schema.properties.status = {
    type: 'object',
    'x-kubernetes-preserve-unknown-fields': true,
  };
  return open;
}

for (const version of VERSIONS) {
  describeCluster('the validation table', version, (cluster) => {
    let webhook: Serving;
    beforeAll(async () => {
      for (const crd of OUR_CRDS) await create(cluster, withOpenStatus(crd));
      await cluster.kubectl(['wait', '--for=condition=Established', 'crd', '--all']);
      for (const object of [...SCENE, IDLE_OPERATION]) await until('the CRDs', () => create(cluster, object));
      webhook = await startWebhook(cluster, { settings: { rules: { 'job-status': 'enforce' } } });
      await validatingHookActive(cluster);
    });
    afterAll(() => webhook?.stop());

    async function write({ object, status }) {
      if (!status) {
        const result = await cluster.kubectl(['create', '-f', '-'], object);
        await cluster.call('DELETE', objectPath(object));
        return result;
      }
      const named = { ...object, metadata: { name: `${object.metadata.name}-with-status` } };
      if (!(await get(cluster, named))) await create(cluster, named);
      return kubectlStatus(cluster, named, status);
    }

    // The newer server refuses a Job that ends in two ways, or too early, before it calls any webhook.
    // So those entries are the ones that need the older.
    const refusedEarlier = ({ message }) => version === NEW && message.includes('a Job ');
    const cases = VALIDATION_CASES.filter(({ rule }) => version === NEW || rule === 'job-status');

    test.each(cases)('$rule: $severity: $message', async (entry) => {
      const { code, stderr } = await write(entry);
      const line = `${entry.rule}: ${entry.message}`;
      if (refusedEarlier(entry)) expect(stderr).toContain('is invalid');
      else if (entry.severity === 'warn') expect(stderr).toBe(`Warning: ${line}\n`);
      else expect(stderr.split('denied the request: ')[1]).toBe(`${line}\n`);
      expect(code).toBe(entry.severity === 'warn' ? 0 : 1);
    });
  });
}
