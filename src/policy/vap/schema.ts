// The parts of a ValidatingAdmissionPolicy and its binding. A key that is not here is refused, never ignored.

import * as z from 'zod';
import { orList } from '../../kube/format.ts';

export const POLICY_API_VERSION = 'admissionregistration.k8s.io/v1';

/** The subresources that are written by UPDATE. */
const SUBRESOURCES = ['status', 'scale', 'ephemeralcontainers', 'resize', 'approval', 'finalize'];
const LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const SUBDOMAIN = `${LABEL}(\\.${LABEL})*`;
const NAME_PART = '[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?';
const RESERVED =
  /^(true|false|null|in|as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)$/;

function mapOf<Shape extends z.ZodRawShape>(shape: Shape) {
  const error = (issue: { code?: string }): string =>
    issue.code === 'unrecognized_keys' ? `expected ${orList(Object.keys(shape))}` : 'expected a map';
  return z.strictObject(shape, { error });
}
const text = z.string('expected a string');
const matching = (pattern: string, what: string) =>
  text.max(317, `expected ${what}`).regex(new RegExp(`^(${pattern})$`), `expected ${what}`);
const oneOf = <const Values extends string[]>(...values: Values) => z.enum(values, `expected ${orList(values)}`);
const listOf = <Item extends z.ZodType>(item: Item) => z.array(item, 'expected a list');
const someOf = <Item extends z.ZodType>(item: Item) => listOf(item).min(1, 'expected at least one entry');
const isUnique = (names: readonly string[]): boolean => new Set(names).size === names.length;
const unsupported = (cause: string) => z.array(z.unknown()).max(0, cause).nullish();

const name = matching(SUBDOMAIN, 'a name of lowercase letters, digits, dashes and dots').max(
  253,
  'expected at most 253 characters',
);
const labelKey = matching(`(${SUBDOMAIN}/)?${NAME_PART}`, 'a label key');
const labelValue = matching(`(${NAME_PART})?`, 'a label value');
const expression = text.refine((source) => source.trim() !== '', 'expected an expression');

const requirement = mapOf({
  key: labelKey,
  operator: oneOf('In', 'NotIn', 'Exists', 'DoesNotExist'),
  values: listOf(labelValue).nullish(),
}).refine(
  ({ operator, values }) => operator.endsWith('In') === Boolean(values?.length),
  'In and NotIn need values, and Exists and DoesNotExist take none',
);
const selector = mapOf({
  matchLabels: z.record(labelKey, labelValue, 'expected a map of labels').nullish(),
  matchExpressions: listOf(requirement).nullish(),
}).nullish();

const wildcardOr = (item: z.ZodString) =>
  someOf(item).refine((all) => all.length < 2 || !all.includes('*'), 'expected * alone, or no *');
const resourceRule = mapOf({
  apiGroups: wildcardOr(matching(`\\*|(${SUBDOMAIN})?`, 'an API group, such as apps, or "" for the core group')),
  apiVersions: wildcardOr(matching(`\\*|${LABEL}`, 'a version, such as v1')),
  operations: wildcardOr(matching('\\*|CREATE|UPDATE|DELETE|CONNECT', 'CREATE or UPDATE')),
  resources: someOf(
    matching(`(\\*|${LABEL})(/(\\*|${LABEL}))?`, 'a plural in lowercase, such as jobs or jobs/status'),
  ).refine((all) => all.length < 2 || !all.some((each) => each.startsWith('*')), 'a wildcard must stand alone'),
  resourceNames: listOf(matching('[^/%]+', 'a name')).refine(isUnique, 'a name is listed twice').nullish(),
  scope: oneOf('Cluster', 'Namespaced', '*').nullish(),
});
export type ResourceRule = z.infer<typeof resourceRule>;

function unsupportedResource(resource: string, groups: string[]): string | undefined {
  const [plural, subresource] = resource.split('/');
  if (resource.includes('*')) return 'a wildcard is not supported; list the resources';
  if (plural === 'secrets' && groups.includes(''))
    return 'Secrets are not supported: they must never be sent to the webhook';
  if (subresource && !SUBRESOURCES.includes(subresource))
    return `the supported subresources are ${SUBRESOURCES.join(', ')}`;
  return undefined;
}

function unsupportedGroup(group: string): string | undefined {
  if (group === '*') return 'a wildcard is not supported; list the groups';
  return group === 'admissionregistration.k8s.io'
    ? 'the API server sends no webhook the writes of this group'
    : undefined;
}

/** A policy's own rules decide what the webhook registers for. Exclusions and a binding's rules only narrow that. */
const registeredRule = resourceRule.superRefine((rule, context) => {
  const causes = {
    apiGroups: rule.apiGroups.map(unsupportedGroup),
    resources: rule.resources.map((resource) => unsupportedResource(resource, rule.apiGroups)),
    operations: rule.operations.map((each) =>
      /CREATE|UPDATE/.test(each) ? undefined : 'DELETE and CONNECT are not supported; list CREATE and UPDATE',
    ),
  };
  for (const [field, messages] of Object.entries(causes)) {
    for (const [index, message] of messages.entries())
      if (message) context.addIssue({ code: 'custom', path: [field, index], message });
  }
});

const matchResources = {
  namespaceSelector: selector,
  objectSelector: selector,
  resourceRules: listOf(resourceRule).nullish(),
  excludeResourceRules: listOf(resourceRule).nullish(),
  matchPolicy: oneOf('Exact', 'Equivalent').nullish(),
};
export type MatchResources = z.infer<z.ZodObject<typeof matchResources>>;

const namedOnce = (entries: { name: string }[]): boolean => isUnique(entries.map((entry) => entry.name));
const validation = mapOf({
  expression,
  message: text
    .refine((message) => !message || /^[^\r\n]+$/.test(message.trim()), 'expected one line of text')
    .nullish(),
  messageExpression: text.nullish(),
  reason: oneOf('Invalid', 'Forbidden', 'RequestEntityTooLarge').nullish(),
});

const policySpec = mapOf({
  failurePolicy: oneOf('Fail', 'Ignore').nullish(),
  paramKind: mapOf({
    apiVersion: matching(`(${SUBDOMAIN}/)?[a-z]([-a-z0-9]*[a-z0-9])?`, 'an apiVersion'),
    kind: matching('[A-Za-z][A-Za-z0-9]*', 'a kind').refine(
      (kind) => kind !== 'Secret',
      'Secrets are not supported as params',
    ),
  }).nullish(),
  matchConstraints: mapOf({ ...matchResources, resourceRules: someOf(registeredRule) }),
  matchConditions: listOf(mapOf({ name: labelKey, expression }))
    .max(64, 'expected at most 64')
    .refine(namedOnce, 'a name is used twice')
    .nullish(),
  variables: listOf(
    mapOf({
      name: matching('[A-Za-z_]\\w*', 'an identifier').refine(
        (each) => !RESERVED.test(each),
        'that is a reserved word',
      ),
      expression,
    }),
  )
    .refine(namedOnce, 'a name is used twice')
    .nullish(),
  validations: someOf(validation),
  auditAnnotations: unsupported('auditAnnotations are not supported'),
});
export type PolicySpec = z.infer<typeof policySpec>;

const bindingSpec = mapOf({
  policyName: name,
  validationActions: someOf(oneOf('Deny', 'Warn', 'Audit'))
    .refine(isUnique, 'an action is listed twice')
    .refine((actions) => !(actions.includes('Deny') && actions.includes('Warn')), 'Deny and Warn do not go together'),
  matchResources: mapOf(matchResources).nullish(),
  paramRef: mapOf({
    name: text.nullish(),
    namespace: text.nullish(),
    selector,
    parameterNotFoundAction: oneOf('Allow', 'Deny'),
  })
    .refine((ref) => !ref.name !== !ref.selector, 'expected either a name or a selector')
    .nullish(),
});
export type BindingSpec = z.infer<typeof bindingSpec>;

function manifestOf<Spec extends z.ZodType>(spec: Spec) {
  const apiVersion = z.literal(POLICY_API_VERSION, `expected ${POLICY_API_VERSION}`);
  const metadata = z.object({ name }, 'expected a map');
  return mapOf({ apiVersion, kind: text, metadata, spec, status: z.unknown().optional() });
}

export const policySchema = manifestOf(policySpec);
export const bindingSchema = manifestOf(bindingSpec);
