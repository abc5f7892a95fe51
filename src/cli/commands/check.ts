import { Command, Option } from 'commander';
import { configOption, namespaceOption, outputOption, policiesOption, webhookNamespaceOption } from '../check/flags.ts';
import { runCheck } from '../check/run.ts';
import { clusterVersionOption, contextOption, kubeconfigOption, repeatable } from '../flags.ts';

export const command: Command = new Command('check')
  .description('show what the webhook would do to manifests')
  .argument('<file...>', 'YAML or JSON files, folders of them, or - for standard input')
  .addOption(outputOption(['diff', 'yaml', 'json', 'sarif']))
  .option('--fail-on-change', 'exit 1 also when a manifest would be changed')
  .option('--fail-on-warning', 'exit 1 also on a warning')
  .option('-R, --recursive', 'read subfolders too')
  .option(
    '--exclude <pattern>',
    'files and folders to leave out, by name or path, with * for any text; repeatable',
    repeatable,
  )
  .option('--stdin-filename <file>', 'the file on which --output sarif shows the results for piped input')
  .addOption(configOption())
  .addOption(policiesOption())
  .addOption(clusterVersionOption('the version to assume (default: a current one, or that of --kubeconfig)'))
  .option('--objects <file>', 'nodes, namespaces, runtime classes and owners to assume, repeatable', repeatable)
  .option('--trust-uids', 'let --output yaml write owner uids from --objects; a wrong one gets the object deleted')
  .addOption(kubeconfigOption('read the facts and the settings from this cluster (default: no cluster is touched)'))
  .addOption(contextOption())
  .addOption(namespaceOption('-n, --namespace <name>', 'for manifests that name none'))
  .option('--user <name>', 'who applies them, for exemptions, overrides and policies')
  .addOption(webhookNamespaceOption())
  .option('--status', "also judge each manifest's status as a status write")
  .option('--old <file>', 'the stored objects or earlier manifests, which makes it an update; repeatable', repeatable)
  .option('--server-side', 'as kubectl apply --server-side, Flux and Helm 4 send them')
  .addOption(new Option('--replace', 'with --old: as kubectl replace sends them').conflicts('serverSide'))
  .addHelpText(
    'after',
    `
Exits 0 when all is admitted, 1 on a denial, and 2 on input that cannot be read.

Examples:
  usher check examples/job.yaml
  usher check examples/taskgroup.yaml --objects examples/facts.yaml
  usher check --recursive . --exclude vendor --fail-on-warning
  helm template ./chart | usher check - --cluster-version 1.21.2
  usher check deploy/ --kubeconfig ~/.kube/config -o yaml | kubectl apply -f -`,
  )
  .action(runCheck);
