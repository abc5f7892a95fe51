import { Command } from 'commander';
import { configOption, namespaceOption, outputOption, policiesOption, webhookNamespaceOption } from '../check/flags.ts';
import { clusterVersionOption, contextOption, kubeconfigOption } from '../flags.ts';
import { runScan } from '../scan/run.ts';

export const command: Command = new Command('scan')
  .description('find what in a cluster predates the webhook or slipped past it; changes nothing')
  .addOption(outputOption(['table', 'json', 'policyreport', 'openreports']))
  .option('--fail-on-warning', 'exit 1 also on a warning')
  .addOption(namespaceOption('-n, --namespace <name>', 'only the objects of this namespace (default: everything)'))
  .addOption(configOption())
  .addOption(policiesOption())
  .addOption(kubeconfigOption())
  .addOption(contextOption())
  .addOption(clusterVersionOption('the version to assume (default: discovered)'))
  .addOption(webhookNamespaceOption())
  .addHelpText(
    'after',
    `
Exits 0 when nothing fails, 1 when something does, and 2 when the cluster, or a kind in it, cannot be read.

Examples:
  usher scan
  usher scan --namespace shop --output json
  usher scan --output policyreport | kubectl apply -f -`,
  )
  .action(runScan);
