import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { parseTime } from '../../src/audit/query/time.ts';
import { scratch, USHER } from '../harness/paths.ts';
import { start } from '../harness/processes.ts';
import { usher } from '../harness/usher.ts';
import { EXACT_FORMS, PARSED_FORMS } from './exports.ts';
import { call, event, jsonLines, OS_PATH, START, sampleTrail } from './sample-trail.ts';
import { rollout } from './sealed-trail.ts';
import { logFile, parseLines } from './trail-files.ts';

const audit = (args: string[], records: object[], env = {}) =>
  usher(['audit', ...args, '--file', '-'], { input: jsonLines(records), env });

test('list prints a table, without dry runs and events', async () => {
  const records = [
    event(1, 'start'),
    call(2, { id: 'aaaaaaaa-1' }),
    call(3, { dryRun: true }),
    call(4, { id: 'bbbbbbbb-1', name: undefined, generateName: 'nightly-' }),
  ];
  expect(await audit(['list'], records)).toEqual({
    code: 0,
    stderr: 'hid 1 dry run; --dry-runs shows them\n',
    stdout: `\
TIME                  ID        OUTCOME  KIND  NAMESPACE  NAME       USER                               RULES
2026-03-02T00:00:02Z  aaaaaaaa  mutated  Job   shop       job-2      system:serviceaccount:ci:deployer  job-os-label
2026-03-02T00:00:04Z  bbbbbbbb  mutated  Job   shop       nightly-*  system:serviceaccount:ci:deployer  job-os-label
`,
  });
});

test('list merges plain, gzip and stdin by time, and shows a record that two of them hold once', async () => {
  const records = [...sampleTrail(900)].slice(2);
  const third = (rest: number) => jsonLines(records.filter((_, index) => index % 3 === rest));
  const files = [logFile(third(2)), logFile(gzipSync(third(0)), 'audit.log.1.gz'), '-', logFile(third(0))];
  const { stdout } = await usher(
    ['audit', 'list', '--dry-runs', '-o', 'json', ...files.flatMap((file) => ['-f', file])],
    { input: gzipSync(third(1)) },
  );
  expect(parseLines(stdout)).toEqual(records);
});

test('list says on stderr what the source lacks', async () => {
  const file = logFile(`${jsonLines([call(1), call(4)])}{"v":1,"id":"`);
  const { code, stderr } = await usher(['audit', 'list', '--file', file, '--since', '2026-03-01', '--user', 'nobody']);
  expect([code, ...stderr.trim().split('\n')]).toEqual([
    0,
    `${file}: skipped 1 unreadable record; the first is on line 3: it is cut short, or is not valid JSON`,
    'no records match',
    'the source covers only 2026-03-02T00:00:01Z to 2026-03-02T00:00:04Z, less than the period asked for',
    'the source lacks 2 records; usher audit stats lists the gaps',
  ]);
  const covered = await audit(
    ['list', '--since', '2026-03-02T00:00:01', '--until', '2026-03-02T00:00:02'],
    [call(1), call(2)],
  );
  expect(covered.stderr).toBe('');
});

test('show gives the reasons and a coloured diff, unless NO_COLOR is set', async () => {
  const record = call(1, { changes: [{ rule: 'job-os-label', path: OS_PATH, before: '', after: 'linux' }] });
  const show = async (env: object) =>
    (await audit(['show', record.id.slice(0, 8)], [record], { FORCE_COLOR: '1', ...env })).stdout;
  expect(await show({ NO_COLOR: undefined })).toContain(
    `\x1b[31m- ${OS_PATH}: ""\x1b[39m\n  \x1b[32m+ ${OS_PATH}: "linux"`,
  );
  const plain = await show({ NO_COLOR: '1' });
  expect(plain).toContain(`mutated job-os-label: no OS chosen; 1.34.3 uses kubernetes.io/os\n  - ${OS_PATH}: ""\n`);
  expect(plain).not.toContain('\x1b');
});

test('show names the cluster, the evidence and the override', async () => {
  const more = { evidence: 'image', images: ['nanoserver'], override: { index: 1, reason: 'rollout' } };
  const record = call(1, { cluster: 'eu-1', findings: [{ ...call(1).findings[0], ...more }] });
  expect((await audit(['show', record.id], [record])).stdout).toContain(
    'Cluster:     eu-1, 1.34.3\nEvidence:    job-os-label: image (nanoserver)\nOverride:    job-os-label: overrides[1], rollout\n',
  );
});

test('stats shows a change of overrides or of policies', async () => {
  const first = event(1, 'start');
  const config = { ...first.config, overrides: [{ mode: 'off' }], policies: 'c0ffee' };
  const { stdout } = await audit(['stats'], [first, event(2, 'settings', { config })]);
  expect(stdout).toMatch(/changed to settings .*overrides from .* to \[{"mode":"off"}\]; policies from .* to "c0ffee"/);
});

test("users' text stays text in the terminal and in CSV", async () => {
  const text = '=cmd|"x",\x1b[2J\x9b\u202e\nforged;=1';
  const finding = { rule: text, mode: 'enforce', outcome: 'mutated', reason: text } as const;
  const record = call(2, {
    instance: text,
    name: text,
    namespace: '@sum',
    user: { username: '+1', groups: [text] },
    findings: [finding],
    changes: [{ rule: text, path: text, after: text }],
  });
  const [csv, ...others] = await Promise.all(
    [['list', '-o', 'csv'], ['list'], ['show', record.id], ['stats']].map((args) => audit(args, [record])),
  );
  for (const { stdout } of others) {
    expect(stdout).toContain('\\u001b[2J\\u009b\\u202e\\u000aforged');
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
  }
  expect(csv?.stdout).toContain(`,'@sum,"'=cmd|""x"",\\u001b[2J\\u009b\\u202e\\u000aforged;=1",,'+1,`);
  expect(csv?.stdout.split('\n')).toHaveLength(3);
});

const twins = logFile(jsonLines([call(1, { id: 'ab1' }), call(2, { id: 'ab2' })]));

test('a semicolon starts no formula in a spreadsheet that splits at them', async () => {
  expect((await audit(['list', '--output', 'csv'], [call(1, { name: 'a;=1+1' })])).stdout).toContain(',"a;=1+1",');
});

test.for([
  [['list', '-f', 'absent.log'], 'usher: absent.log: no such file'],
  [['list', '-f', scratch()], 'it is a folder'],
  [['list', '-f', logFile(gzipSync('x\n').subarray(0, 12))], 'could not be read to its end: the gzip data is damaged'],
  [['list', '-f', twins, '--since', '01/02/2026'], 'Expected a time ago'],
  [['list', '-f', twins, '--since', '1h', '--until', '2h'], 'the period is empty'],
  [['list', '-f', twins, '--outcome', 'changed'], 'Expected one of error, denied'],
  [['list', '-f', twins, '--store', 'audit.db'], 'cannot be used with'],
  [['show', 'ab', '-f', twins], 'several ids start with ab, such as ab1, ab2'],
  [['show', 'cd', '-f', twins], 'no record has an id that starts with cd'],
  [['stats', '--store', join(scratch(), 'absent.db')], 'absent.db: no such file'],
  [['explain', 'migrate', '-f', twins], 'expected KIND/NAME'],
  [['explain', 'job/absent', '-f', twins], 'holds no write to job/absent'],
  [['list', '--webhook', 'a.example.com', '-f', twins], "only the API server's audit log says"],
  [['import', '-f', twins], 'name the store to import into'],
] as const)('bad input %# fails with a plain message', async ([args, message]) => {
  const { code, stderr } = await usher(['audit', ...args]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(message)]);
  expect(stderr).not.toMatch(/^\s+at /m);
});

test.for([
  ['UTF-16 without its mark', Buffer.from(jsonLines([call(1)]), 'utf16le'), 'it is not text; expected UTF-8'],
  ['a table', 'NAME  READY\nweb   1/1\n', 'no record in 2 lines: it is not JSON'],
  ["another program's JSON", '{"level":"info","msg":"ready"}\n', 'holds neither records nor API audit events'],
  ['an export that found nothing', '[]\n', 'holds neither records nor API audit events'],
  ['only a torn record', '{"v":1,"id":"a', 'skipped 1 unreadable record'],
] as const)('%s is not taken for an empty trail', async ([_what, content, cause]) => {
  const files = ['-f', logFile(content), '-f', twins];
  const commands = [['list'], ['import', '--store', join(scratch(), 'audit.db')]];
  for (const { code, stdout, stderr } of await Promise.all(
    commands.map((args) => usher(['audit', ...args, ...files])),
  )) {
    expect([code, stdout, stderr]).toEqual([2, expect.stringMatching(/ab2|Added 2/), expect.stringContaining(cause)]);
  }
});

test('stats gives no all-clear where it has no data', async () => {
  const answers = await Promise.all([audit(['stats'], []), audit(['stats', '--since', '2026-04-01'], [call(1)])]);
  for (const { stdout } of answers) {
    expect(stdout).toContain('whether any are missing is unknown');
    expect(stdout).not.toContain('none');
  }
  expect(answers[0].stderr).toContain('stdin: it is empty');
});

test('an export that starts with its newest record is listed oldest first', async () => {
  const records = [...sampleTrail(400)].slice(2);
  const input = PARSED_FORMS['gcloud logging read'](records.map((record) => JSON.stringify(record)).reverse());
  const { stdout } = await usher(['audit', 'list', '--dry-runs', '-o', 'json', '-f', '-'], { input });
  expect(parseLines(stdout)).toEqual(records);
});

test('a sealed trail verifies from an export, and from a copy of a store, unless a pipeline reordered it', async () => {
  const { lines, keyringFile } = await rollout();
  const key = keyringFile();
  const verify = (input: string | Buffer) => usher(['audit', 'verify', '--key', key, '-f', '-'], { input });
  const store = join(scratch(), 'audit.db');
  await usher(['audit', 'import', '--store', store, '-f', logFile(PARSED_FORMS.jq(lines))]);
  const copy = await usher(['audit', 'list', '--events', '--dry-runs', '-o', 'json', '--store', store]);
  const exports = [
    copy.stdout,
    EXACT_FORMS['aws logs filter-log-events'](lines),
    PARSED_FORMS['gcloud logging read'](lines),
  ];
  expect(await Promise.all(exports.map(verify))).toMatchObject([
    { code: 0 },
    { code: 0 },
    { code: 1, stdout: expect.stringMatching(/pipeline/) },
  ]);
});

test('a week is covered by a trail whose newest record is minutes old, but not days', async () => {
  const ago = (minutes: number) => new Date(Date.now() - minutes * 60_000).toISOString();
  const remarks = async (minutes: number) =>
    (await audit(['list', '--since', '7d'], [call(1, { time: ago(20_000) }), call(2, { time: ago(minutes) })])).stderr;
  expect([await remarks(10), await remarks(3000)]).toEqual(['', expect.stringContaining('less than the period')]);
});

test('every command has examples in its help', async () => {
  for (const name of ['list', 'show', 'stats', 'explain', 'import', 'ui']) {
    expect((await usher(['audit', name, '--help'])).stdout).toContain(`Examples:\n  usher audit ${name}`);
  }
});

test('list is quiet when its reader leaves', async () => {
  const listing = start(process.execPath, [
    USHER,
    'audit',
    'list',
    '-o',
    'json',
    '-f',
    logFile(jsonLines([...sampleTrail(5000)])),
  ]);
  listing.child.stdout.once('data', () => listing.child.stdout.destroy());
  expect(await listing.exited).toMatchObject({ code: 0, stderr: '' });
});

test('times are a while ago, or in UTC unless they have a zone', () => {
  const times = [
    '1h30m',
    '1.5h',
    '1h30m0s',
    '.5h3599.9s99ms999us1000ns',
    '5400000000µs',
    '2026-03-01T22:30',
    '2026-03-01 22:30:00Z',
    '2026-03-02T00:30:00.000+02:00',
  ];
  expect(new Set(times.map((text) => parseTime(text, START)))).toEqual(new Set([START - 5_400_000]));
  for (const text of ['2026-02-30', '2026-13-01', '7', '999999w', '1h30', '1..5h', '-1h', '', 'yesterday'])
    expect(() => parseTime(text, START)).toThrow('expected a time ago');
});
