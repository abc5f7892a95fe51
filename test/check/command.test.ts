import { mkdirSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { job, node, nodeGroup, OPERATOR, OS, operation, review, taskGroup } from '../harness/objects.ts';
import { ROOT, scratch } from '../harness/paths.ts';
import { run } from '../harness/processes.ts';
import { helmProgram, kubernetesBin, NEW } from '../harness/programs.ts';
import { usher } from '../harness/usher.ts';
import { check, cronJob, example, objectsOf, recordsIn, saved } from './support.ts';

const JOB = example('job.yaml');
const GROUP = example('taskgroup.yaml');
const FACTS = ['--objects', 'examples/facts.yaml'];
const YAML = ['-o', 'yaml'];
const JSON_LINES = ['-o', 'json'];

describe.concurrent('usher check', () => {
  test('shows each change, skip and refusal with its file, line and reason', async () => {
    const pinned = saved(job('pinned', { pod: { nodeName: 'a' } }));
    const { code, stdout } = await usher(['check', 'examples/job.yaml', 'examples/taskgroup-typo.yaml', pinned], {
      cwd: ROOT,
    });
    expect(code).toBe(1);
    expect(stdout).toContain(`examples/job.yaml:2: Job default/migrate: changed
  examples/job.yaml:8: mutated job-os-label: no OS chosen; 1.34.3 uses kubernetes.io/os
    + /spec/template/spec/nodeSelector/kubernetes.io~1os: "linux"`);
    expect(stdout).toContain('examples/taskgroup-typo.yaml:9: denied taskgroup-spec: spec.nodeFilter is "head"');
    expect(stdout).toContain(`${pinned}:1: skipped job-os-label: it is pinned to a node by nodeName`);
    expect(stdout).toMatch(/1 changed, 1 denied, 1 unchanged\n$/);
  });

  test('a Node among the inputs joins those of --objects', async () => {
    const { stdout } = await check([...objectsOf(JOB), node('windows-9', 'windows')], FACTS);
    expect(stdout).toContain('Job default/migrate: changed');
  });

  test('a change fails only with --fail-on-change, and only when its rule is enforced', async () => {
    const config = ['--config', saved('rules: {job-os-label: warn}')];
    expect(await check(JOB, ['--cluster-version', '1.21.2'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/beta\.kubernetes/),
      stderr: '',
    });
    expect((await check(JOB, ['--fail-on-change'])).code).toBe(1);
    expect(await check(JOB, ['--fail-on-change', ...config])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/would-mutate/),
    });
  });

  test.each([
    ['a missing file', () => 'none.yaml', /none.yaml: no such file/],
    ['Latin-1', () => saved(Buffer.from(`# café\n${JOB}`, 'latin1')), /saved.yaml: it is not UTF-8 text/],
    ['bad YAML', () => saved(`${JOB}a: [\n`), /saved.yaml:14: /],
    ['a misspelt kind', () => saved(JOB.replace('Job\n', 'job\n')), /saved.yaml:3: .*; expected Job in batch\/v1/],
    ['nothing', () => saved('# nothing\n'), /no manifest found/],
    ['half a review', () => saved({ ...review(job('a')), request: {} }), /saved.yaml:1: not an AdmissionReview v1/],
  ])('%s exits 2 and prints no result', async (_, file, message) => {
    const { code, stdout, stderr } = await usher(['check', file(), ...YAML]);
    expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
    expect(stderr).toMatch(message);
  });

  test('a file past the limit is refused', async () => {
    const file = saved('');
    truncateSync(file, 129 * 1024 * 1024);
    expect(await usher(['check', file])).toMatchObject({
      code: 2,
      stderr: `usher: ${file}: it is over 128 MiB; split it\n`,
    });
  });

  test('reads a folder, and with --recursive its subfolders', async () => {
    const dir = dirname(saved(JOB));
    mkdirSync(join(dir, 'more'));
    writeFileSync(join(dir, 'more/b.json'), JSON.stringify(job('b')));
    writeFileSync(join(dir, 'README.md'), 'not: [yaml');
    expect((await usher(['check', dir])).stdout).toContain('1 changed');
    expect((await usher(['check', dir, '-R'])).stdout).toContain('2 changed');
  });

  test.skipIf(!helmProgram() || !kubernetesBin(NEW))('reads what Helm and kustomize render', async () => {
    const dir = dirname(saved('apiVersion: v2\nname: shop\nversion: 1.0.0\n', 'Chart.yaml'));
    mkdirSync(join(dir, 'templates'));
    writeFileSync(join(dir, 'templates/job.yaml'), `# before\n---\n${JOB}      nodeSelector: {{ .Values.selector }}\n`);
    writeFileSync(join(dir, 'job.yaml'), JOB);
    writeFileSync(join(dir, 'kustomization.yaml'), 'namespace: shop\nresources: [job.yaml]\n');
    const charted = await run(helmProgram() ?? '', ['template', dir]);
    const kustomized = await run(join(kubernetesBin(NEW) ?? '', 'kubectl'), ['kustomize', dir]);
    for (const { stdout: rendered } of [charted, kustomized]) {
      const { stdout } = await check(rendered, YAML);
      expect(objectsOf(stdout)[0].spec.template.spec.nodeSelector).toEqual({ [OS]: 'linux' });
      expect(stdout.match(/#.*/g)).toEqual(rendered.match(/#.*/g));
    }
  });

  test('reads no kubeconfig unless it is named', async () => {
    expect((await check(JOB, [], { env: { KUBECONFIG: saved('not: [yaml') } })).code).toBe(0);
  });

  test("follows exemptions, the namespaces among the inputs, and the webhook's own", async () => {
    const annotations = { 'scheduler.alpha.kubernetes.io/node-selector': `${OS}=windows` };
    const namespace = { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'win', annotations } };
    const jobs = ['win', 'kube-usher', undefined].map((name) => job('a', { metadata: { namespace: name } }));
    const { stdout } = await check([...jobs, namespace], ['-n', 'ci-1', '--config', 'examples/settings.yaml']);
    expect(stdout).toMatch(/it has chosen[\s\S]*never called for its own namespace[\s\S]*exempt by "ci-\*"/);
    expect(stdout).toContain('0 changed, 0 denied, 3 unchanged, 1 of other kinds');
    expect((await check(JOB, ['--user', 'ci', '--config', saved('exempt: {users: [ci]}')])).stdout).toContain(
      'user is exempt',
    );
  });

  test('names a value that kubectl does not read as text', async () => {
    const { stdout } = await check(JOB.replace('  name: migrate\n', '$&  labels: {debug: no}\n'));
    expect(stdout).toContain('metadata.labels["debug"] reads as false, which the API server refuses; quote it');
  });

  test('judges a status only as a status write, with the ratchet', async () => {
    const group = example('nodegroup.yaml');
    expect(await check(group)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/the API server drops its status/),
    });
    expect(await check(group, ['--status'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/:10: denied nodegroup-status/),
    });
    expect((await check(group, ['--status', '--old', 'examples/nodegroup.yaml'])).code).toBe(0);
  });

  test('an update keeps what was filled, gains nothing, and a replace gets it back', async () => {
    const old = ['--old', 'examples/job.yaml'];
    expect((await check(JOB, old)).stdout).toContain('migrate (update): unchanged');
    expect((await check(JOB, [...old, '--replace'])).stdout).toContain('the update dropped what this rule had added');
    const stored = saved(job('migrate', { metadata: { uid: 'u' } }));
    expect((await check([job('migrate'), job('other')], ['--old', stored])).stdout).toMatch(
      /unchanged[\s\S]*not in --old/,
    );
  });

  test('a CronJob is judged as its Job, and passed on untouched like other kinds', async () => {
    const text = `---\n${JSON.stringify(cronJob('nightly', job('').spec))}\n--- # next\nkind: Secret # c\napiVersion: v1\n`;
    const [record] = recordsIn((await check(text, JSON_LINES)).stdout);
    expect(record).toMatchObject({ kind: 'Job', outcome: 'mutated', generateName: 'nightly-' });
    expect(record.owner).toEqual({ kind: 'CronJob', name: 'nightly' });
    expect((await check(text, YAML)).stdout).toBe(text);
  });

  test('a saved review is judged as it was sent, and gives its object as YAML', async () => {
    const sent = review(job('a', { metadata: { uid: 'u' } }), { namespace: 'shop' });
    const [record] = recordsIn((await check(sent, JSON_LINES)).stdout);
    expect(record).toMatchObject({ namespace: 'shop', user: { username: 'jane' }, requestUid: sent.request.uid });
    const [object] = objectsOf((await check(sent, YAML)).stdout);
    expect(object.spec.template.spec.nodeSelector).toEqual({ [OS]: 'linux' });
    expect(object.metadata.uid).toBeUndefined();
  });

  test('JSON gives YAML with its large integers intact', async () => {
    const text = JSON.stringify(job('a', { spec: { activeDeadlineSeconds: 7 } })).replace('7', '9223372036854775807');
    expect((await check(text, YAML)).stdout).toContain('activeDeadlineSeconds: 9223372036854775807\n');
  });

  test('YAML holds no uid from a file, unless it is trusted', async () => {
    const [{ metadata }] = objectsOf(example('facts.yaml')).slice(-1);
    const { code, stdout, stderr } = await check(GROUP, [...FACTS, ...YAML]);
    expect({ code, stderr }).toMatchObject({ code: 0, stderr: expect.stringMatching(/--trust-uids/) });
    expect(stdout).toContain('order: "01"');
    expect(stdout).not.toMatch(new RegExp(`ownerReferences|${metadata.uid}|${metadata.labels[`${OPERATOR}/uid`]}`));
    expect((await check(GROUP, [...FACTS, ...YAML, '--trust-uids'])).stdout).toContain(metadata.uid);
  });

  test('an owner among the inputs gives its plan, and never its uid', async () => {
    const owner = { ...operation('upgrade'), metadata: { name: 'upgrade', uid: 'exported' } };
    const { code, stdout } = await check([...objectsOf(GROUP), owner]);
    expect(code).toBe(0);
    expect(stdout).toMatch(/Operation "upgrade" has no uid yet[\s\S]*it is step 01 of/);
    expect(stdout).not.toContain('exported');
  });

  test('a group whose Operation is unknown is reported, and left for the webhook', async () => {
    const { code, stdout, stderr } = await check(GROUP, YAML);
    expect({ code, stdout }).toEqual({ code: 0, stdout: `---\n${GROUP}` });
    expect(stderr).toContain('Operation "upgrade" is missing');
  });

  test('no YAML is printed when part of it is denied', async () => {
    const { code, stdout, stderr } = await check(`${JOB}---\n${example('taskgroup-typo.yaml')}`, YAML);
    expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
    expect(stderr).toContain('<stdin>:23: TaskGroup drain-one-worker: denied taskgroup-spec');
  });

  test("records say what the webhook's would, and where the manifest is", async () => {
    const nameless = taskGroup(undefined, { metadata: { generateName: 'g-' } });
    const records = recordsIn((await check([job('a'), nodeGroup('quiet'), nameless], JSON_LINES)).stdout);
    expect(records).toMatchObject([
      { v: 1, seq: 1, phase: 'mutate', outcome: 'mutated', dryRun: true, file: '<stdin>', line: 1 },
      { seq: 2, phase: 'mutate', outcome: 'skipped', line: 3 },
      { seq: 3, phase: 'validate', outcome: 'denied', allowed: false, generateName: 'g-' },
    ]);
    expect(records[2].name).toBeUndefined();
  });

  test('usher audit reads its records', async () => {
    const { stdout: input } = await check(`${JOB}---\n${example('taskgroup-typo.yaml')}`, JSON_LINES);
    const { code, stdout } = await usher(['audit', 'list', '--file', '-', '--dry-runs'], { input });
    expect(code).toBe(0);
    expect(stdout).toMatch(/mutated.*migrate|migrate.*mutated/);
    expect(stdout).toContain('denied');
  });

  test('SARIF points at the line, from the folder where it runs', async () => {
    const cwd = scratch();
    writeFileSync(join(cwd, 'a b.yaml'), example('taskgroup-typo.yaml').replace('head', '"[{0}](a)"'));
    const log = JSON.parse((await usher(['check', join(cwd, 'a b.yaml'), '-o', 'sarif'], { cwd })).stdout);
    const [{ tool, results }] = log.runs;
    expect(log.version).toBe('2.1.0');
    expect(tool.driver.rules).toContainEqual(expect.objectContaining({ id: 'taskgroup-spec' }));
    expect(results.map(({ level }: { level: string }) => level)).toEqual(['note', 'note', 'error']);
    expect(results[2].message.text).toContain('"[{{0}}] (a)"');
    expect(results[2].locations).toEqual([
      { physicalLocation: { artifactLocation: { uri: 'a%20b.yaml' }, region: { startLine: 9 } } },
    ]);
  });

  test.each(['diff', 'yaml', 'json', 'sarif'])('a name cannot drive the terminal in %s', async (format) => {
    const { stdout, stderr } = await check(job('a\u001b[2J\u009b\u202e\nb'), ['-o', format]);
    expect(stdout).toContain('a\\u001b[2J\\u009b\\u202e');
    expect(stdout + stderr).not.toMatch(/[^\n -~]/);
  });
});
