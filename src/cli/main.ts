#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { ExitCode } from './exit-codes.ts';
import { VERSION } from './version.ts';

const COMMANDS: Record<string, () => Promise<{ command: Command }>> = {
  serve: () => import('./commands/serve.ts'),
  check: () => import('./commands/check.ts'),
  scan: () => import('./commands/scan.ts'),
  audit: () => import('./commands/audit.ts'),
  crds: () => import('./commands/crds.ts'),
  doctor: () => import('./commands/doctor.ts'),
  certs: () => import('./commands/certs.ts'),
};

function withoutExiting(command: Command): Command {
  for (const each of command.commands) withoutExiting(each);
  return command.exitOverride().showHelpAfterError('(add --help for the options)');
}

async function run(argv: string[]): Promise<void> {
  const program = new Command('usher')
    .description(
      'Keeps workloads on the right OS, fills owner references, refuses malformed statuses, and records it all.',
    )
    .version(VERSION)
    .addHelpText(
      'after',
      '\nExamples:\n  usher check job.yaml       what the webhook would do to a manifest\n  usher audit list           what it has done\n  usher help serve           the options of one command',
    );
  // Loading every command's libraries would take longer than most commands run.
  const asked = Object.entries(COMMANDS).filter(([name]) => name === argv[2]);
  for (const [, load] of asked.length ? asked : Object.entries(COMMANDS)) program.addCommand((await load()).command);
  await withoutExiting(program).parseAsync(argv);
}

// A reader such as `head` may leave early. The webhook outlives its reader, and counts what it could not write.
if (process.argv[2] !== 'serve') {
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code === 'EPIPE') process.exit();
    process.stderr.write(`usher: cannot write the output: ${error.message}\n`);
    process.exit(ExitCode.error);
  });
}

try {
  await run(process.argv);
} catch (error) {
  if (error instanceof CommanderError) process.exit(error.exitCode && ExitCode.error);
  const { message, stack } = error as Error;
  // Open watches and listeners would keep the process alive.
  process.stderr.write(`usher: ${process.env.USHER_DEBUG ? stack : message}\n`, () =>
    process.stdout.write('', () => process.exit(ExitCode.error)),
  );
}
