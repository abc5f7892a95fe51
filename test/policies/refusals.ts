// Manifests that must not load, each with a part of the cause that is given.

import { binding, policy, resourceRule } from './manifests.ts';

const withSpec = (spec: object) => policy('p', ['true'], spec);
const withRule = (more: object) => withSpec({ matchConstraints: { resourceRules: [resourceRule(['widgets'], more)] } });
const withValidation = (more: object) => policy('p', [{ expression: 'true', ...more }]);
const named = (...names: string[]) => names.map((name) => ({ name, expression: 'true' }));
const selecting = (objectSelector: object) => binding('p', { matchResources: { objectSelector } });

export const REFUSED_BY_BOTH: [string, object][] = [
  ['syntax error', policy('p', ['1 +'])],
  ['must evaluate to bool but got dyn; wrap it in bool()', policy('p', ['object.spec.on'])],
  ['must evaluate to string but got dyn', withValidation({ messageExpression: 'object.kind' })],
  ['the policy has no paramKind', policy('p', ['params.x == 1'])],
  ["undefined field 'b'", withSpec({ variables: [{ name: 'a', expression: 'variables.b' }, ...named('b')] })],
  [
    'a matchCondition cannot use them',
    withSpec({ variables: named('a'), matchConditions: [{ name: 'c', expression: 'variables.a' }] }),
  ],
  ['a name is used twice', withSpec({ matchConditions: named('a', 'a') })],
  ['expected an identifier', withSpec({ variables: named('a-b') })],
  ['a reserved word', withSpec({ variables: named('namespace') })],
  ['expected one line of text', withValidation({ message: 'a\nb' })],
  ['expected one line of text', withValidation({ message: ' ' })],
  ['expected Invalid, Forbidden or RequestEntityTooLarge', withValidation({ reason: 'Unauthorized' })],
  ['unknown key spec.validations[0].mesage', withValidation({ mesage: 'a' })],
  ['spec.validations: expected at least one entry', policy('p', [])],
  ['expected Fail or Ignore', withSpec({ failurePolicy: 'fail' })],
  ['spec.matchConstraints is absent', withSpec({ matchConstraints: undefined })],
  ['expected * alone', withRule({ apiVersions: ['*', 'v1'] })],
  ['apiGroups is absent', withRule({ apiGroups: undefined })],
  ['expected CREATE or UPDATE', withRule({ operations: ['create'] })],
  ['expected a name of lowercase letters', policy('My_Policy', ['true'])],
  ['Deny and Warn do not go together', binding('p', { validationActions: ['Deny', 'Warn'] })],
  ['validationActions is absent', binding('p', { validationActions: undefined })],
  ['parameterNotFoundAction is absent', binding('p', { paramRef: { name: 'a' } })],
  ['either a name or a selector', binding('p', { paramRef: { parameterNotFoundAction: 'Deny' } })],
  ['In and NotIn need values', selecting({ matchExpressions: [{ key: 'a', operator: 'In' }] })],
  ['expected a label value', selecting({ matchLabels: { a: 'not a value' } })],
  ['is true; expected a string', selecting({ matchLabels: { a: true } })],
];

export const UNSUPPORTED: [string, object][] = [
  ['the authorizer is not supported', policy('p', ["authorizer.path('/').check('get').allowed()"])],
  ['the function url() is unknown or not supported', policy('p', ["url('https://a').getHost() == 'a'"])],
  ['uint is not supported', policy('p', ['1u > 0u'])],
  ['the format clause %e is unknown or not supported', withValidation({ messageExpression: "'%e'.format([1.0])" })],
  ['auditAnnotations are not supported', withSpec({ auditAnnotations: [{ key: 'a', valueExpression: "'b'" }] })],
  ['DELETE and CONNECT are not supported', withRule({ operations: ['CREATE', 'DELETE'] })],
  ['DELETE and CONNECT are not supported', withRule({ operations: ['*'] })],
  ['a wildcard is not supported', withRule({ apiGroups: ['*'] })],
  ['a wildcard is not supported', withRule({ resources: ['widgets/*'] })],
  ['Secrets are not supported', withRule({ apiGroups: ['apps', ''], resources: ['pods', 'secrets'] })],
  ['Secrets are not supported as params', withSpec({ paramKind: { apiVersion: 'v1', kind: 'Secret' } })],
  ['the supported subresources are', withRule({ resources: ['pods/eviction'] })],
  ['sends no webhook', withRule({ apiGroups: ['admissionregistration.k8s.io'] })],
  ['expected admissionregistration.k8s.io/v1', { ...withSpec({}), apiVersion: 'admissionregistration.k8s.io/v1beta1' }],
  ['the name of a built-in rule', policy('job-os-label', ['true'])],
  ['no policy among the files is named p', binding('p')],
  ['is not a ValidatingAdmissionPolicy', { ...withSpec({}), kind: 'MutatingAdmissionPolicy' }],
];
