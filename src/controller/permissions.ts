// What the webhook's account must be allowed. The chart's roles are generated from this.

import type { Api } from '../cluster/api.ts';
import { at, type JsonObject } from '../kube/json.ts';
import { PHASES } from '../policy/rule.ts';
import {
  configurationResource,
  KEYRING_SECRET,
  NAME,
  SIGNING_KEY_SECRET,
  TLS_SECRET,
  TOKEN_SECRET,
} from './installation.ts';

export interface PolicyRule {
  apiGroups: [string];
  resources: string[];
  resourceNames?: string[];
  verbs: string[];
}

/** Besides `get` on each kind of owner. */
export const CLUSTER_RULES: readonly PolicyRule[] = [
  { apiGroups: [''], resources: ['nodes', 'namespaces'], verbs: ['list', 'watch'] },
  { apiGroups: ['node.k8s.io'], resources: ['runtimeclasses'], verbs: ['list', 'watch'] },
  { apiGroups: ['authorization.k8s.io'], resources: ['subjectaccessreviews'], verbs: ['create'] },
  {
    apiGroups: ['admissionregistration.k8s.io'],
    resources: PHASES.map(configurationResource),
    resourceNames: [NAME],
    verbs: ['get', 'list', 'watch', 'patch'],
  },
];

export function secretRule(issuesCertificates: boolean): PolicyRule {
  return {
    apiGroups: [''],
    resources: ['secrets'],
    resourceNames: [...(issuesCertificates ? [TLS_SECRET] : []), TOKEN_SECRET, SIGNING_KEY_SECRET, KEYRING_SECRET],
    verbs: ['get', 'list', 'watch', 'patch', 'create'],
  };
}

export interface Needs {
  namespace: string;
  issuesCertificates: boolean;
  more?: readonly PolicyRule[];
}

type Action = Record<'verb' | 'group' | 'resource', string> & { name?: string; namespace?: string };

function actionsOf({ apiGroups: [group], resources, resourceNames, verbs }: PolicyRule, namespace?: string): Action[] {
  return resources.flatMap((resource) =>
    (resourceNames ?? [undefined]).flatMap((name) => verbs.map((verb) => ({ verb, group, resource, name, namespace }))),
  );
}

/** What `subject`, by default the caller, may not do, each as `verb resource[/name]`. */
export async function missingPermissions(api: Api, needs: Needs, subject?: JsonObject): Promise<string[]> {
  const { namespace, issuesCertificates, more = [] } = needs;
  const actions = [
    ...[...CLUSTER_RULES, ...more].flatMap((rule) => actionsOf(rule)),
    ...actionsOf(secretRule(issuesCertificates), namespace),
  ];
  const path = `/apis/authorization.k8s.io/v1/${subject ? '' : 'self'}subjectaccessreviews`;
  const reviews = await Promise.all(
    actions.map((resourceAttributes) => api.call('POST', path, { body: { spec: { ...subject, resourceAttributes } } })),
  );
  return actions
    .filter((_, index) => at(reviews[index], ['status', 'allowed']) !== true)
    .map(({ verb, resource, name }) => `${verb} ${resource}${name ? `/${name}` : ''}`);
}
