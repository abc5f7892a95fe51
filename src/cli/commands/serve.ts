import { Command } from 'commander';
import { serve } from '../../server/serve.ts';
import { withSinkOptions } from '../audit/sink-options.ts';
import { clusterVersionOption, contextOption, kubeconfigOption, parseNamespace, repeatable } from '../flags.ts';
import { createLog } from '../log.ts';
import { addressOption, parseUrl, secondsOption } from '../server-options.ts';
import { VERSION } from '../version.ts';

export const command: Command = new Command('serve')
  .description('run the webhook')
  .addOption(addressOption('--listen <host:port>', 'TLS: POST /mutate and /validate', '127.0.0.1:8443'))
  .addOption(
    addressOption('--health-listen <host:port>', 'plain HTTP: /healthz, /readyz and /metrics', '127.0.0.1:8080'),
  )
  .addOption(kubeconfigOption("the cluster to serve (default: the pod's own; outside a pod, none)"))
  .addOption(contextOption())
  .option(
    '--namespace <name>',
    "where its Secrets and Service are (default: the pod's, else kube-usher)",
    parseNamespace,
  )
  .option('--url <url>', 'run outside the cluster, and register the webhook at this base URL', parseUrl)
  .option('--tls-dir <dir>', 'your own tls.crt, tls.key and ca.crt (standalone default: certs, filled when empty)')
  .option('--client-ca <file>', 'answer only callers with a client certificate from this CA, reloaded on change')
  .addOption(secondsOption('--rotation-overlap', 'how long an old token or CA stays good beside the new', 60, 1))
  .addOption(secondsOption('--shutdown-delay', 'how long to go on answering after SIGTERM, while unready', 0, 0))
  .addOption(secondsOption('--max-connection-age', 'when to have a caller reconnect, which spreads the load', 120, 1))
  .option('--fail-closed', 'refuse a write when a rule cannot answer, except for Jobs in kube-system')
  .addOption(clusterVersionOption('the version to assume (default: discovered; standalone: a current one)'))
  .option(
    '--objects <file>',
    'standalone: nodes, namespaces, runtime classes and owners to assume, repeatable',
    repeatable,
  )
  .option('--config <file>', 'settings, reloaded on change')
  .option('--policies <path>', 'ValidatingAdmissionPolicy files or folders, reloaded on change; repeatable', repeatable)
  .option('--audit-key <file>', 'standalone: seal the audit trail with this Ed25519 private key, in PEM')
  .option(
    '--audit-keyring <file>',
    'where to keep its public keys and last run (default: the key file, with .keyring added)',
  )
  .addHelpText(
    'after',
    `
Examples:
  usher serve --objects examples/facts.yaml
  usher serve --kubeconfig dev.yaml --url https://127.0.0.1:8443`,
  )
  .action((flags) => serve(flags, { version: VERSION, log: createLog(), env: process.env }));
withSinkOptions(command);
