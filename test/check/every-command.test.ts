import { describe, expect, test } from 'vitest';
import { VERSION } from '../../src/cli/version.ts';
import { job } from '../harness/objects.ts';
import { USHER } from '../harness/paths.ts';
import { start } from '../harness/processes.ts';
import { usher } from '../harness/usher.ts';
import { check, example, saved } from './support.ts';

const ESCAPE = '\u001b[';
const STACK_FRAME = /^\s+at /m;

/** Every command that the help lists, with its own help. */
async function walk(words: string[]): Promise<{ name: string; words: string[]; help: string }[]> {
  const { stdout: help } = await usher([...words, '--help'], { env: { NO_COLOR: '1', FORCE_COLOR: '1' } });
  const listed = /^Commands:\n((?: .*\n)+)/m.exec(help)?.[1].match(/(?<=^ {2})(?!help)[a-z-]+/gm) ?? [];
  const below = await Promise.all(listed.map((word) => walk([...words, word])));
  return [{ name: ['usher', ...words].join(' '), words, help }, ...below.flat()];
}

function withClosedPipe(args: string[]) {
  const { child, exited } = start(process.execPath, [USHER, ...args]);
  child.stdout.destroy();
  return exited;
}

const commands = await walk([]);

test('the walk finds commands and subcommands', () => {
  expect(commands.map(({ name }) => name)).toEqual(expect.arrayContaining(['usher scan', 'usher crds install']));
});

describe.concurrent.each(commands)('$name', ({ name, words, help }) => {
  test('has help with an example, and no colour under NO_COLOR', () => {
    expect(help).toMatch(new RegExp(`\nExamples:\n[^]*${name}`));
    expect(help).not.toContain(ESCAPE);
  });

  test('prints the version', async () => {
    expect(await usher([...words, '--version'])).toEqual({ code: 0, stdout: `${VERSION}\n`, stderr: '' });
  });

  test('names a mistake without a stack trace', async () => {
    const mistake =
      help.includes('--kubeconfig') && words[0] !== 'serve' ? ['--kubeconfig', '/nonexistent'] : ['--nonexistent'];
    const { code, stderr } = await usher([...words, ...mistake]);
    expect(code).toBe(2);
    expect(stderr).toMatch(/^(usher|error): /m);
    expect(stderr).not.toMatch(STACK_FRAME);
  });

  test('is quiet when its reader has left', async () => {
    expect(await withClosedPipe([...words, '--help'])).toMatchObject({ code: 0, stderr: '' });
  });
});

test('loading every command uses nothing that Node deprecates, or is about to', async () => {
  const { stderr } = await usher(['--help'], { env: { NODE_OPTIONS: '--pending-deprecation' } });
  expect(stderr).toBe('');
});

test('results are coloured on request, but never under NO_COLOR', async () => {
  expect((await check(job('a'), [], { env: { FORCE_COLOR: '1', NO_COLOR: undefined } })).stdout).toContain(ESCAPE);
  expect((await check(job('a'), [], { env: { FORCE_COLOR: '1', NO_COLOR: '1' } })).stdout).not.toContain(ESCAPE);
});

test('a denial still fails the command when its reader has left', async () => {
  const file = saved(`${example('taskgroup-typo.yaml')}---\n`.repeat(200));
  expect(await withClosedPipe(['check', file, '--cluster-version', '1.34.3'])).toMatchObject({ code: 1, stderr: '' });
});
