import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { job, review } from '../harness/objects.ts';
import { ROOT } from '../harness/paths.ts';
import { run } from '../harness/processes.ts';
import { available, onPath } from '../harness/programs.ts';
import { startStandalone } from '../harness/usher.ts';
import { succeeds, valuesFile } from './support/installation.ts';
import { ALERTS, DASHBOARD } from './support/monitoring.ts';

describe.skipIf(!available(onPath('promtool'), 'promtool', 'install the prometheus package'))('promtool', () => {
  test('finds that the alerts fire on their faults, and only then', async () => {
    expect(await succeeds(run('promtool', ['check', 'rules', ALERTS]))).toContain('17 rules found');
    const cases = join(ROOT, 'test/install/support/alerts.test.yaml');
    expect(await succeeds(run('promtool', ['test', 'rules', cases]))).toContain('SUCCESS');
  });

  test("parses the dashboard's queries", async () => {
    const { panels } = JSON.parse(readFileSync(DASHBOARD, 'utf8').replaceAll('$__rate_interval', '5m'));
    const targets: { expr: string }[] = panels.flatMap((panel: { targets: object[] }) => panel.targets);
    const rules = targets.map(({ expr }, index) => ({ record: `panel:${index}`, expr }));
    const file = valuesFile({ groups: [{ name: 'dashboard', rules }] });
    expect(await succeeds(run('promtool', ['check', 'rules', file]))).toContain(`${rules.length} rules found`);
  });

  test('accepts the metrics, whose labels take nothing from a request', async () => {
    const server = await startStandalone();
    await server.post('/mutate', review(job('private')));
    await server.post('/mutate', review({ ...job('private'), kind: 'Private' }));
    await server.post('/private', {});
    const input = await server.metrics();
    await server.stop();
    expect(await run('promtool', ['check', 'metrics'], { input })).toMatchObject({ code: 0, stderr: '' });
    expect(input).toContain('usher_requests_total{phase="mutate",kind="Job",operation="CREATE",outcome="mutated"} 1');
    expect(input).not.toMatch(/private/i);
  });
});
