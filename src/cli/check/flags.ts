import { Option } from 'commander';
import { printable } from '../../kube/format.ts';
import type { ClusterVersion } from '../../kube/version.ts';
import { namedText, readPolicyFiles } from '../../manifest/named-texts.ts';
import type { PolicySet } from '../../policy/compile.ts';
import { compileSources, importPolicyReader, loadPolicySet, type PolicySources } from '../../policy/load.ts';
import type { Rule } from '../../policy/rule.ts';
import { type ClusterFlags, parseNamespace, repeatable } from '../flags.ts';

export const DEFAULT_WEBHOOK_NAMESPACE = 'kube-usher';

/** What `check` and `scan` are told of the webhook whose answers they give. */
export interface WebhookFlags extends ClusterFlags {
  config?: string;
  policies?: string[];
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

export function policiesOption(): Option {
  const description = "ValidatingAdmissionPolicy files or folders, on top of the cluster's; repeatable";
  return new Option('--policies <path>', description).argParser(repeatable);
}

/** `--config` replaces the installed settings. `--policies` adds to the installed policies, which those may name. */
export async function policiesOf(flags: WebhookFlags, installed: PolicySources = { policies: [] }): Promise<PolicySet> {
  const settings = flags.config === undefined ? installed.settings : namedText(flags.config);
  if (!flags.policies) return loadPolicySet({ ...installed, settings });
  const read = await importPolicyReader();
  const given = read(readPolicyFiles(flags.policies));
  if (!given.length) throw new Error(printable(`${flags.policies.join(', ')}: no policy found`));
  const isKept = (rule: Rule): boolean => !given.some(({ id }) => id === rule.id);
  return compileSources({ ...installed, settings }, (files) => [...read(files).filter(isKept), ...given]);
}
