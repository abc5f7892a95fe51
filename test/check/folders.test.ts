import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { readInputs } from '../../src/check/inputs.ts';
import { judgedTargets } from '../../src/check/judged-kinds.ts';
import { compile } from '../../src/policy/compile.ts';
import { scratch } from '../harness/paths.ts';
import { usher } from '../harness/usher.ts';
import { check, example, saved } from './support.ts';

const JOB = example('job.yaml');
const judged = judgedTargets(compile());

function folderOf(files: Record<string, string | Buffer>) {
  const dir = scratch();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), content);
  }
  return dir;
}

const read = (dir: string, options = {}) => readInputs([dir], { recursive: true, judged, ...options });

describe.concurrent('a repository', () => {
  const others = {
    '.github/workflows/ci.yml': 'on: push\njobs: {}\n',
    'chart/Chart.yaml': 'apiVersion: v2\nname: shop\n',
    'chart/templates/hooks/job.yaml': `{{- if .Values.migrate }}\n${JOB}{{- end }}\n`,
    'chart/values.yaml': 'worker:\n  kind: Job\n',
    'kustomization.yaml': 'patches:\n  - target: {kind: Job}\n',
    'patch.yaml': '- {op: remove, path: /spec/ttlSecondsAfterFinished}\n',
    'service.yaml': 'apiVersion: v1\nkind: Service\nspec: [\n',
    'tsconfig.json': '{\n  // a comment\n  "include": ["src",],\n}\n',
  };

  test('has its manifests judged, and its other files named', async () => {
    const cwd = folderOf({ ...others, 'deploy/job.yaml': JOB });
    const { code, stdout, stderr } = await usher(['check', '-R', '.'], { cwd });
    expect({ code, stdout }).toMatchObject({ code: 0, stdout: expect.stringContaining('1 changed') });
    expect(stderr.match(/(?<=^Skipped )[^:]+/gm)).toEqual(Object.keys(others));
    expect(stderr).toContain('job.yaml: it is a Helm template');
  });

  test('with no manifest at all is an error', async () => {
    const { code, stderr } = await usher(['check', '-R', folderOf(others)]);
    expect({ code, stderr }).toMatchObject({ code: 2, stderr: expect.stringMatching(/no manifest found\n$/) });
  });

  test('fails on a broken Job, and still has the rest judged', async () => {
    const cwd = folderOf({ 'a.yaml': `${JOB}a: [\n`, 'b.yaml': JOB });
    expect(await usher(['check', '.', '--fail-on-change'], { cwd })).toMatchObject({
      code: 2,
      stdout: expect.stringContaining('b.yaml:2: Job default/migrate: changed'),
      stderr: expect.stringMatching(/^usher: a.yaml:14: /),
    });
  });

  test('gives no YAML if an object of any kind would be missing from it', async () => {
    const cwd = folderOf({
      'job.yaml': JOB,
      'service.yaml': others['service.yaml'],
      'patch.yaml': others['patch.yaml'],
    });
    expect(await usher(['check', '.', '-o', 'yaml'], { cwd })).toMatchObject({ code: 2, stdout: '' });
    expect((await usher(['check', '.', '-o', 'yaml', '--exclude', 'service.yaml'], { cwd })).stdout).toContain('linux');
  });

  test('a file that is named must be a manifest', async () => {
    const cwd = folderOf({ 'job.yaml': JOB, 'patch.yaml': others['patch.yaml'] });
    expect(await usher(['check', '.', 'patch.yaml'], { cwd })).toMatchObject({ code: 2, stdout: '' });
  });

  test.each([
    ['bad YAML', `${JOB}\ta: 1\n`],
    ['bad JSON', '{"apiVersion": "batch/v1", "kind": "CronJob", "spec": {'],
    ['no apiVersion', JOB.replace(/apiVersion.*\n/, '')],
    ['a misspelt kind', JOB.replace('kind: Job', 'kind: Job.')],
    ['no kind', JOB.replace('kind:', 'knid:')],
    ['a document before it that is no manifest', `Digest: abc\n---\n${JOB}`],
    ['a List with a bad item', '{apiVersion: v1, kind: List, items: [1, {apiVersion: batch/v1, kind: Job}]}'],
    ['a bare array', '[{"apiVersion": "batch/v1", "kind": "Job"}]'],
    ['template marks outside a chart', `{% if on %}\n${JOB}{% endif %}\n`],
    ['bytes that are not text', Buffer.from(`# \xe9\n${JOB}`, 'latin1')],
  ])('a Job with %s is broken, not skipped', async (_name, content) => {
    const { broken, skipped } = await read(folderOf({ 'a.yaml': content }));
    expect({ broken, skipped }).toEqual({ broken: [expect.stringContaining('a.yaml')], skipped: [] });
  });

  test.each([
    ['vendor', ['a.yaml', 'deploy/a.yaml', 'deploy/b.test.yaml']],
    ['./vendor/', ['a.yaml', 'deploy/a.yaml', 'deploy/b.test.yaml', 'deploy/vendor/c.yaml']],
    ['*.test.yaml', ['a.yaml', 'deploy/a.yaml', 'deploy/vendor/c.yaml', 'vendor/d.yaml']],
    ['deploy/*', ['a.yaml', 'vendor/d.yaml']],
    ['**/a.yaml', ['deploy/b.test.yaml', 'deploy/vendor/c.yaml', 'vendor/d.yaml']],
  ])('--exclude %s', async (pattern, kept) => {
    const names = ['a.yaml', 'deploy/a.yaml', 'deploy/b.test.yaml', 'deploy/vendor/c.yaml', 'vendor/d.yaml'];
    const dir = folderOf(Object.fromEntries(names.map((name) => [name, JOB])));
    const { documents } = await read(dir, { exclude: [pattern] });
    expect(documents.map(({ source }) => source.name)).toEqual(kept.map((name) => join(dir, name)));
  });
});

describe.concurrent('in a pipeline', () => {
  const sarif = async (input: string, ...args: string[]) =>
    JSON.parse((await check(input, ['-o', 'sarif', ...args])).stdout).runs[0].results;

  test('a warning fails only with --fail-on-warning, and a change is no warning', async () => {
    const trial = ['--config', saved('rules: {job-os-label: warn}')];
    const runs = [trial, [...trial, '--fail-on-warning'], ['--fail-on-warning']].map((args) => check(JOB, args));
    expect((await Promise.all(runs)).map(({ code }) => code)).toEqual([0, 1, 0]);
    expect(await sarif(JOB, ...trial, '--fail-on-warning')).toMatchObject([{ level: 'error' }]);
  });

  test('SARIF for piped input names the object, and a file only if it is given one', async () => {
    const logicalLocations = [{ fullyQualifiedName: 'Job default/migrate', kind: 'resource' }];
    const physicalLocation = { artifactLocation: { uri: 'chart/Chart.yaml' }, region: { startLine: 1 } };
    expect((await sarif(JOB))[0].locations).toEqual([{ logicalLocations }]);
    expect((await sarif(JOB, '--stdin-filename', 'chart/Chart.yaml'))[0].locations).toEqual([
      { physicalLocation, logicalLocations },
    ]);
  });
});
