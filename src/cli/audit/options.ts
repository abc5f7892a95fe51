import { type Command, InvalidArgumentError, Option } from 'commander';
import { OUTCOMES } from '../../admission/decision.ts';
import { type Filter, parseOutcomes } from '../../audit/query/filter.ts';
import { parseTime } from '../../audit/query/time.ts';
import { type ClusterFlags, contextOption, kubeconfigOption, repeatable } from '../flags.ts';

export interface SourceFlags extends ClusterFlags {
  file?: string[];
  store?: string;
  webhookNamespace?: string;
  podLogs?: boolean;
  follow?: boolean;
}

export type QueryFlags<Output extends string> = SourceFlags & Filter & { output: Output };

const POD_FLAGS = ['kubeconfig', 'context', 'webhookNamespace', 'podLogs', 'follow'];

function asArgument<T>(parse: () => T): T {
  try {
    return parse();
  } catch (error) {
    throw new InvalidArgumentError(`${(error as Error).message.replace(/^e/, 'E')}.`);
  }
}

function timeArgument(text: string): number {
  return asArgument(() => parseTime(text, Date.now()));
}

/** Where logs come from. */
export function withLogs(command: Command, fallback = "the logs of the webhook's pods"): Command {
  const file = new Option('-f, --file <file>', 'a log or a JSON export, plain or gzip; - is stdin; repeatable');
  return command
    .optionsGroup(`Source (default: ${fallback}):`)
    .addOption(file.argParser(repeatable).conflicts(POD_FLAGS))
    .addOption(kubeconfigOption())
    .addOption(contextOption())
    .option('--webhook-namespace <name>', "where the webhook's pods are (default: kube-usher)");
}

export function withSource(command: Command): Command {
  const store = new Option('--store <url>', 'an SQLite file or a postgres:// URL (default: USHER_AUDIT_STORE)');
  return withLogs(command, "the cluster's audit service or, without one, the logs of the webhook's pods")
    .option('--pod-logs', "read the pods' logs even if there is an audit service")
    .addOption(store.conflicts(['file', ...POD_FLAGS]));
}

export function followOption(): Option {
  return new Option('--follow', "keep reading the pods' logs, those of new pods too").conflicts('until');
}

export function withPeriod(command: Command): Command {
  return command
    .option('--since <time>', 'a time ago, such as 1h30m or 7d, or a UTC time, such as 2027-01-31T14:00', timeArgument)
    .option('--until <time>', 'likewise; records before this time', timeArgument);
}

/** The filters that apply to any write, whether or not it has a record. */
export function withWriteFilters(command: Command): Command {
  return withPeriod(command.optionsGroup('Filters (repeat one to match any of its values):'))
    .option('--user <name>', 'who made the request; * stands for any text', repeatable)
    .option('-n, --namespace <name>', "the object's namespace; takes *", repeatable)
    .addOption(
      new Option('--webhook <name>', "a webhook that changed the write, by the API server's log; takes *")
        .argParser(repeatable)
        .conflicts('follow'),
    )
    .option('--dry-runs', 'include dry runs');
}

export function withFilters(command: Command): Command {
  return withWriteFilters(command)
    .option('--kind <kind>', 'such as Job or jobs', repeatable)
    .option('--name <name>', "the object's name, or its generateName; takes *", repeatable)
    .option('--rule <id>', 'a rule that had something to say', repeatable)
    .option('--outcome <outcome>', OUTCOMES.join(', '), (text, earlier: string[] = []) => [
      ...earlier,
      ...asArgument(() => parseOutcomes(text)),
    ]);
}

export function withOutput(command: Command, formats: readonly string[]): Command {
  const option = new Option('-o, --output <format>', 'how to print it').choices(formats).default(formats[0]);
  return command.optionsGroup('Options:').addOption(option);
}
