// The settings and policies that the chart installed, for the commands that answer as that webhook would.

import { at, type Json, textAt, textEntriesAt } from '../kube/json.ts';
import type { NamedText } from '../manifest/named-texts.ts';
import { type Api, hasStatus } from './api.ts';

const NAME = 'kube-usher';
const CONFIGURATIONS = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations';

/** A role for reports may allow `list` alone. */
function findByName(api: Api, collection: string, name: string): Promise<Json | undefined> {
  return api.find(`${collection}/${name}`).catch(async (error) => {
    if (!hasStatus(error, 403)) throw error;
    return at(await api.call('GET', collection, { query: { fieldSelector: `metadata.name=${name}` } }), ['items', 0]);
  });
}

/** The namespace of the Service that the API server calls. Returns undefined if that cannot be told. */
export async function installedNamespace(api: Api): Promise<string | undefined> {
  const configuration = await findByName(api, CONFIGURATIONS, NAME).catch((error) => {
    if (!hasStatus(error, 403)) throw error;
    return undefined;
  });
  return textAt(configuration, ['webhooks', 0, 'clientConfig', 'service', 'namespace']);
}

/** The entries of a ConfigMap: none if it does not exist. */
async function configMapFiles(api: Api, namespace: string, name: string): Promise<[string, NamedText][]> {
  const configMap = await findByName(api, `/api/v1/namespaces/${namespace}/configmaps`, name);
  return textEntriesAt(configMap, ['data']).map(([key, text]) => [
    key,
    { name: `${key} in the ConfigMap ${namespace}/${name}`, text },
  ]);
}

export async function installedSettings(api: Api, namespace: string): Promise<NamedText | undefined> {
  return new Map(await configMapFiles(api, namespace, NAME)).get('settings.yaml');
}

export async function installedPolicies(api: Api, namespace: string): Promise<NamedText[]> {
  return (await configMapFiles(api, namespace, `${NAME}-policies`)).map(([, file]) => file);
}
