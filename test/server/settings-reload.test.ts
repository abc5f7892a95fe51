import { mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { job, review } from '../harness/objects.ts';
import { scratch } from '../harness/paths.ts';
import { startStandalone, usher } from '../harness/usher.ts';

const PROMISED = { timeout: 5000 };
const AUDITING = 'rules:\n  job-os-label: audit\n';

async function serving(args: string[] = []) {
  const server = await startStandalone({ args });
  onTestFinished(() => server.stop());
  const outcome = async () => (await server.post('/mutate', review(job('a')))).body.response.auditAnnotations.outcome;
  return { server, outcome };
}

test("the kubelet's symlink swap is followed, and recorded", async () => {
  const volume = scratch();
  function mount(version: string, text: string) {
    mkdirSync(join(volume, version));
    writeFileSync(join(volume, version, 'settings.yaml'), text);
    symlinkSync(version, join(volume, '..data_tmp'));
    renameSync(join(volume, '..data_tmp'), join(volume, '..data'));
  }
  mount('..1', '');
  symlinkSync('..data/settings.yaml', join(volume, 'settings.yaml'));
  const { server, outcome } = await serving(['--config', join(volume, 'settings.yaml')]);
  expect(await outcome()).toBe('mutated');

  mount('..2', AUDITING);
  rmSync(join(volume, '..1'), { recursive: true });
  await expect.poll(outcome, PROMISED).toBe('would-mutate');
  await server.stop();
  const [start, settings, stop] = server.events();
  expect([start.event, settings.event, stop.event, settings.config.rules['job-os-label']]).toEqual([
    'start',
    'settings',
    'stop',
    'audit',
  ]);
  expect([server.records()[0].settings, server.records().at(-1).settings]).toEqual([start.settings, settings.settings]);
  expect(start.settings).not.toBe(settings.settings);
});

test('a bad or missing file leaves the last good settings in force, and says so', async () => {
  const { server, outcome } = await serving();
  const causes = () =>
    server
      .logs()
      .filter(({ level }) => level === 'error')
      .map(({ cause }) => cause);
  writeFileSync(server.config, AUDITING);
  await expect.poll(outcome, PROMISED).toBe('would-mutate');

  writeFileSync(server.config, 'rules:\n  job-os-label: maybe\n');
  await expect.poll(causes).toEqual([expect.stringContaining('settings.yaml:2: rules.job-os-label is "maybe"')]);
  rmSync(server.config);
  await expect.poll(() => causes()[1]).toContain('no such file');
  expect([await outcome(), await server.metrics()]).toEqual([
    'would-mutate',
    expect.stringContaining('usher_settings_valid 0'),
  ]);

  writeFileSync(server.config, '');
  await expect.poll(outcome, PROMISED).toBe('mutated');
  expect(await server.metrics()).toContain('usher_settings_valid 1');
});

test('a bad file at start is an error', async () => {
  const cwd = scratch();
  writeFileSync(join(cwd, 'bad.yaml'), '\nrule: {}');
  expect(await usher(['serve', '--config', 'bad.yaml'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^usher: bad.yaml:2: unknown key "rule"/),
  });
});
