import { once } from 'node:events';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { createTrail } from '../../src/audit/trail.ts';
import { fileSource } from '../../src/cluster/file-source.ts';
import { clusterState } from '../../src/cluster/state.ts';
import { BUILTIN_RULES } from '../../src/policy/builtin/index.ts';
import { compile } from '../../src/policy/compile.ts';
import { createAdmissionApp } from '../../src/server/admission-app.ts';
import { createMetrics } from '../../src/server/metrics.ts';
import { job, review } from '../harness/objects.ts';

const SECRET = 'hunter2-planted';
const crash = () => {
  throw new TypeError(`cannot read ${SECRET}`);
};

test.each([
  ['a rule', compile({}, { rules: [{ ...BUILTIN_RULES[0], mutate: crash }] }), 200],
  ['the engine', { ...compile(), targetOf: crash }, 500],
])('when %s crashes, the log has its frames, and nothing has its message', async (_, policies, status) => {
  const lines: string[] = [];
  const app = createAdmissionApp({
    cluster: await clusterState(fileSource([])),
    policies: () => policies,
    acceptsToken: () => true,
    trail: createTrail({ instance: 'test', sinks: [], onDrop: crash }),
    metrics: createMetrics(),
    log: pino({}, { write: (line) => lines.push(line) }),
  });
  const server = app.listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const answer = await fetch(`http://127.0.0.1:${server.address().port}/mutate`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(review(job('a'))),
  });
  expect(answer.status).toBe(status);
  expect(lines).toEqual([expect.stringMatching(/TypeError.*at .*crash\.test\.ts/)]);
  expect(lines + (await answer.text())).not.toContain(SECRET);
});
