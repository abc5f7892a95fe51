import { Command, InvalidArgumentError } from 'commander';
import { keyOption } from '../audit/keyring.ts';
import {
  followOption,
  withFilters,
  withLogs,
  withOutput,
  withPeriod,
  withSource,
  withWriteFilters,
} from '../audit/options.ts';
import { retentionOption } from '../audit/retention-option.ts';
import { storeOption } from '../audit/sink-options.ts';
import { contextOption, kubeconfigOption, parseNamespace } from '../flags.ts';
import { addressOption } from '../server-options.ts';

function subcommand(name: string, description: string, examples: string[]): Command {
  const lines = examples.map((example) => `  usher audit ${name} ${example}`.trimEnd());
  return new Command(name).description(description).addHelpText('after', `\nExamples:\n${lines.join('\n')}`);
}

function parsePort(value: string): number {
  if (!/^\d{1,5}$/.test(value) || Number(value) > 65535) throw new InvalidArgumentError('Expected a port number.');
  return Number(value);
}

// Each subcommand loads its own libraries, so reading a file never pays for a database or a web server.

const list = subcommand('list', 'the records that match, oldest first', [
  '--namespace shop --since 7d',
  '--file audit.log --kind Job --name migrate',
  '--store audit.db --rule job-os-label --outcome would-mutate --output csv',
  '--follow',
]);
withOutput(
  withFilters(withSource(list).addOption(followOption())).option(
    '--events',
    'include starts, stops and changes of settings',
  ),
  ['table', 'json', 'csv'],
).action(async (flags) => (await import('../audit/list.ts')).list(flags));

const show = subcommand('show', 'one record: who, why, before and after', ['3f9c2a71', '3f9c2a71 --store audit.db']);
withOutput(withSource(show.argument('<id>', "a record's id, or its first characters")), ['text', 'json']).action(
  async (id, flags) => (await import('../audit/show.ts')).show(id, flags),
);

const stats = subcommand('stats', 'counts, changes of settings, gaps, and replicas that ended without a stop', [
  '--since 24h',
  '--store audit.db --outcome would-deny --output json',
]);
withOutput(withFilters(withSource(stats)), ['table', 'json']).action(async (flags) =>
  (await import('../audit/stats.ts')).stats(flags),
);

const explain = subcommand('explain', "an object's story: each write, by whom, and the webhooks that changed it", [
  'job/migrate --namespace shop --store audit.db',
  "'pod/web-*' --namespace shop --file kube-apiserver-audit.log",
]).argument('<kind/name>', 'the object; its name takes *');
withOutput(withWriteFilters(withSource(explain)), ['text', 'json']).action(async (object, flags) =>
  (await import('../audit/explain.ts')).explain(object, flags),
);

const verify = subcommand('verify', 'is this everything, as it was written? Exits with 0 only for yes', [
  '--since 30d',
  '--file audit.log --key keyring.pem',
]);
const retention = retentionOption();
retention.description = 'the age at which records may have been removed (default: what the replicas signed)';
withOutput(withPeriod(withSource(verify).optionsGroup('Period:')), ['text', 'json'])
  .addOption(keyOption())
  .addOption(retention)
  .action(async (flags) => (await import('../audit/verify.ts')).verify(flags));

const key = subcommand('key', "print the cluster's public keys, to keep for verify --key", ['> keyring.pem'])
  .addOption(kubeconfigOption())
  .addOption(contextOption())
  .option('--webhook-namespace <name>', 'where the webhook is installed (default: kube-usher)')
  .action(async (flags) => (await import('../audit/verify.ts')).printKey(flags));

const load = subcommand('import', "add records, and the API server's audit log, to a store; a repeat adds nothing", [
  '--store audit.db',
  '--store audit.db --file audit.log.1.gz --file kube-apiserver-audit.log',
]).option('--store <url>', 'the SQLite file or postgres:// URL to add to (default: USHER_AUDIT_STORE)');
withLogs(load).action(async (flags) => (await import('../audit/import.ts')).importLogs(flags));

const ui = subcommand('ui', 'browse the records in a page that only you can open', [
  '',
  '--store audit.db --key keyring.pem',
  '--follow',
])
  .option('--port <port>', 'the port on 127.0.0.1; 0 takes a free one', parsePort, 0)
  .option('--view <address>', 'open a view that a colleague shared, or the address of their page')
  .addOption(keyOption())
  .addOption(retention);
withSource(ui)
  .addOption(followOption())
  .action(async (flags) => (await import('../audit/ui.ts')).ui(flags));

const serve = subcommand('serve', "run the audit service, which keeps the webhook's records and answers auditors", [
  '--store audit.db --keys-dir keys',
])
  .addOption(storeOption('--store <url>', 'the SQLite file or postgres:// database to keep them in'))
  .addOption(retentionOption())
  .addOption(addressOption('--listen <host:port>', 'TLS: records and queries', '127.0.0.1:8444'))
  .addOption(
    addressOption('--health-listen <host:port>', 'plain HTTP: /healthz, /readyz and /metrics', '127.0.0.1:8081'),
  )
  .option('--keys-dir <dir>', 'hand out the keys as files here, not in Secrets')
  .option('--namespace <name>', "where its Secrets are (default: the pod's, else kube-usher)", parseNamespace)
  .addOption(kubeconfigOption("the cluster of those Secrets (default: the pod's own)"))
  .addOption(contextOption())
  .action(async (flags) => (await import('../audit/serve.ts')).serve(flags));

export const command: Command = new Command('audit')
  .description('query the audit trail: what the webhook changed, for whom, and why')
  .addHelpText(
    'after',
    '\nExamples:\n  usher audit list --namespace shop --since 7d\n  usher audit ui --store audit.db',
  );
for (const each of [list, show, stats, explain, verify, key, load, ui, serve]) command.addCommand(each);
