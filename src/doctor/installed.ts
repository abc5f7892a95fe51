// What is installed, and how it was told to run.

import type { Api } from '../cluster/api.ts';
import { installedPolicies } from '../cluster/installed-settings.ts';
import { type Configuration, readConfigurations } from '../controller/configurations.ts';
import { NAME, type WebhookLocation } from '../controller/installation.ts';
import { at, type Json, listAt, textAt } from '../kube/json.ts';
import { namedText, readPolicyFiles } from '../manifest/named-texts.ts';
import type { PolicySet } from '../policy/compile.ts';
import { loadPolicySet } from '../policy/load.ts';

export interface DoctorOptions {
  namespace?: string;
  probeNamespace: string;
  config?: string;
  policies?: string[];
  failClosed?: boolean;
}

export interface Installed extends WebhookLocation {
  api: Api;
  policies: PolicySet;
  configurations: Configuration[];
  /** The Deployment's pod spec and our container in it. Absent for a webhook outside the cluster. */
  pod: Json | undefined;
  container: Json | undefined;
}

/** The value of one of the container's flags, which is empty for a switch. */
export function flagOf(container: Json | undefined, flag: string): string | undefined {
  const args = listAt(container, ['args']).map(String);
  const index = args.findIndex((each) => each === flag || each.startsWith(`${flag}=`));
  if (index < 0) return undefined;
  const next = args[index + 1] ?? '-';
  return args[index]?.slice(flag.length + 1) || (next.startsWith('-') ? '' : next);
}

export async function readInstalled(api: Api, options: DoctorOptions): Promise<Installed> {
  const configurations = await readConfigurations(api);
  const client = at(configurations[0]?.object, ['webhooks', 0, 'clientConfig']);
  const url = textAt(client, ['url'])?.replace(/\/(mutate|validate)(\/[^/]*)?$/, '');
  const namespace = options.namespace ?? textAt(client, ['service', 'namespace']) ?? NAME;
  const [deployment, configMap] = await Promise.all([
    api.find(`/apis/apps/v1/namespaces/${namespace}/deployments/${NAME}`),
    api.find(`/api/v1/namespaces/${namespace}/configmaps/${NAME}`),
  ]);
  const pod = at(deployment, ['spec', 'template', 'spec']);
  const container = listAt(pod, ['containers']).find((each) => at(each, ['name']) === 'usher');
  const installedSettings = {
    name: `the ConfigMap ${namespace}/${NAME}`,
    text: textAt(configMap, ['data', 'settings.yaml']) ?? '',
  };
  const settings = options.config ? namedText(options.config) : installedSettings;
  const files = options.policies ? readPolicyFiles(options.policies) : await installedPolicies(api, namespace);
  const failClosed = options.failClosed ?? flagOf(container, '--fail-closed') !== undefined;
  const policies = await loadPolicySet({ settings, policies: files, failClosed });
  return { api, configurations, url, namespace, pod, container, policies };
}
