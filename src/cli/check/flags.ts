import { Option } from 'commander';
import type { InstalledFile } from '../../cluster/installed-settings.ts';
import type { ClusterVersion } from '../../kube/version.ts';
import { readTextFile } from '../../manifest/text-file.ts';
import { compile, type PolicySet } from '../../policy/compile.ts';
import { parseSettings } from '../../policy/parse-settings.ts';
import { type ClusterFlags, parseNamespace } from '../flags.ts';

export const DEFAULT_WEBHOOK_NAMESPACE = 'kube-usher';

/** What `check` and `scan` are told of the webhook whose answers they give. */
export interface WebhookFlags extends ClusterFlags {
  config?: string;
  clusterVersion?: ClusterVersion;
  webhookNamespace?: string;
  namespace?: string;
  failOnWarning?: boolean;
}

export interface WebhookSetup {
  policies: PolicySet;
  webhookNamespace: string;
}

export interface CheckFlags extends WebhookFlags {
  output: 'diff' | 'yaml' | 'json' | 'sarif';
  objects?: string[];
  old?: string[];
  user?: string;
  status?: boolean;
  serverSide?: boolean;
  replace?: boolean;
  recursive?: boolean;
  exclude?: string[];
  stdinFilename?: string;
  trustUids?: boolean;
  failOnChange?: boolean;
}

export function namespaceOption(flags: string, description: string): Option {
  return new Option(flags, description).argParser(parseNamespace);
}

export function webhookNamespaceOption(): Option {
  return namespaceOption(
    '--webhook-namespace <name>',
    "the webhook's own, which it never sees (default: the cluster's, else kube-usher)",
  );
}

export function configOption(): Option {
  return new Option(
    '--config <file>',
    "the webhook's settings (default: the cluster's, else every rule in its default mode)",
  );
}

export function outputOption(formats: readonly string[]): Option {
  return new Option('-o, --output <format>', 'what to print').choices(formats).default(formats[0]);
}

export function policiesOf({ config }: WebhookFlags, installed?: InstalledFile): PolicySet {
  const file = config === undefined ? installed : { name: config, text: readTextFile(config) };
  return compile(file ? parseSettings(file.text, file.name) : {});
}
