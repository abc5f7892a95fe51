import { Command } from 'commander';
import { crdState, installCrd, removeCrds, waitForCrds } from '../../cluster/crds.ts';
import type { JsonObject } from '../../kube/json.ts';
import { hasKind, nameOf } from '../../kube/metadata.ts';
import { readObjects } from '../../manifest/files.ts';
import { OUR_CRDS } from '../../policy/builtin/crds.ts';
import { openCluster } from '../cluster-access.ts';
import { ExitCode } from '../exit-codes.ts';
import { type ClusterFlags, contextOption, kubeconfigOption } from '../flags.ts';

const NOT_OURS = 'it was installed or changed by someone else';

interface Flags extends ClusterFlags {
  from?: string;
  force?: boolean;
}

function definitions({ from }: Flags): readonly JsonObject[] {
  if (!from) return OUR_CRDS;
  const objects = readObjects([from]);
  const other = objects.find(
    (object) => !hasKind(object, { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' }),
  );
  if (other) throw new Error(`${from} holds a ${other.kind}; expected only CustomResourceDefinitions`);
  if (!objects.length) throw new Error(`${from} holds no CustomResourceDefinition in a .yaml, .yml or .json file`);
  if (!objects.every(nameOf)) throw new Error(`${from} holds a CustomResourceDefinition with no metadata.name`);
  return objects;
}

function namesOf(crds: readonly JsonObject[]): string[] {
  return crds.map((crd) => nameOf(crd) ?? '');
}

function report(name: string | undefined, text: string): void {
  process.stdout.write(`${name}: ${text}\n`);
}

async function install(flags: Flags): Promise<void> {
  const crds = definitions(flags);
  const api = openCluster(flags);
  const written: JsonObject[] = [];
  for (const crd of crds) {
    const result = await installCrd(api, crd);
    report(nameOf(crd), result === 'left alone' ? `${result}, since ${NOT_OURS}` : result);
    if (result !== 'left alone') written.push(crd);
  }
  await waitForCrds(api, namesOf(written), 'established');
}

async function status(flags: Flags): Promise<void> {
  const api = openCluster(flags);
  for (const name of namesOf(definitions(flags))) {
    const { state, ours } = await crdState(api, name);
    report(name, state === 'absent' ? state : `${state} (${ours ? 'ours' : 'not ours'})`);
    if (state !== 'established') process.exitCode = ExitCode.findings;
  }
}

async function remove(flags: Flags): Promise<void> {
  const names = namesOf(definitions(flags));
  const api = openCluster(flags);
  const removed = await removeCrds(api, names, flags.force === true);
  for (const name of names) {
    if (removed.includes(name)) report(name, 'removed');
    else report(name, (await crdState(api, name)).state === 'absent' ? 'absent' : `left alone, since ${NOT_OURS}`);
  }
}

function subcommand(name: string, description: string, example: string): Command {
  return new Command(name)
    .description(description)
    .option('--from <dir>', 'use the CRDs in this folder or file instead of our own')
    .addOption(kubeconfigOption())
    .addOption(contextOption())
    .addHelpText('after', `\nExamples:\n  usher crds ${name}\n  usher crds ${name} ${example}`);
}

export const command: Command = new Command('crds')
  .description('manage the Operation, TaskGroup and NodeGroup CRDs, for clusters that lack them')
  .addHelpText('after', '\nExamples:\n  usher crds install\n  usher crds status --context staging')
  .addCommand(
    subcommand('install', 'create or update them, and wait until they are established', '--from ./crds').action(
      install,
    ),
  )
  .addCommand(
    subcommand('status', 'say which are established; exits 1 unless all are', '--context staging').action(status),
  )
  .addCommand(
    subcommand('remove', 'delete those that we installed, and wait until they are gone', '--force')
      .option('--force', 'also when they hold objects, which are deleted with them')
      .action(remove),
  );
