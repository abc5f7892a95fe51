// Joins a policy to its bindings, and each binding to its params among the files.

import { type JsonObject, textAt } from '../../kube/json.ts';
import { selectorRequirements } from '../../kube/selectors.ts';
import type { Manifest } from '../../manifest/manifests.ts';
import { MODES, type Mode } from '../rule.ts';
import { type Declared, type PolicyDocuments, refuse } from './documents.ts';
import { hasLabels, type Matcher, matcherOf } from './matching.ts';
import type { BindingSpec, PolicySpec } from './schema.ts';

/** The params to run the policy with, once each, or the API server's words for why the binding cannot be used. */
type ParamsFor = (namespace: string | undefined) => readonly (JsonObject | null)[] | string;

export interface Binding {
  mode: Mode;
  matcher: Matcher;
  paramsFor: ParamsFor;
}

const NO_PARAMS = [null];

const namespaceOf = (object: JsonObject): string | undefined => textAt(object, ['metadata', 'namespace']);

export function isParamOf({ paramKind }: PolicySpec, { object }: Manifest): boolean {
  return object.kind === paramKind?.kind && object.apiVersion === paramKind?.apiVersion;
}

function paramsOf(
  { spec: { paramRef }, manifest }: Declared<BindingSpec>,
  { paramKind }: PolicySpec,
  given: JsonObject[],
): ParamsFor {
  if (!paramKind || !paramRef) return () => NO_PARAMS;
  const selector = selectorRequirements(paramRef.selector);
  const named = given
    .filter((param) =>
      paramRef.name ? textAt(param, ['metadata', 'name']) === paramRef.name : hasLabels(param, selector),
    )
    .filter((param) => !paramRef.namespace || (namespaceOf(param) ?? paramRef.namespace) === paramRef.namespace);
  if (!named.length) {
    const cause = `no ${paramKind.kind} (${paramKind.apiVersion}) among the policy files fits paramRef; params are not read from the cluster, so add it to the files`;
    refuse(manifest, ['spec', 'paramRef'], cause);
  }
  if (paramRef.namespace || !named.some(namespaceOf)) return () => named;
  return (namespace) => {
    if (!namespace) return 'cannot use namespaced paramRef in policy binding that matches cluster-scoped resources';
    const found = named.filter((param) => (namespaceOf(param) ?? namespace) === namespace);
    if (found.length || paramRef.parameterNotFoundAction === 'Allow') return found;
    return 'no params found for policy binding with `Deny` parameterNotFoundAction';
  };
}

function modeOf({ validationActions }: BindingSpec): Mode {
  if (validationActions.includes('Deny')) return 'enforce';
  return validationActions.includes('Warn') ? 'warn' : 'audit';
}

/** The strictest first. A policy with no binding is audited everywhere, with every param of its kind. */
export function bindingsOf({ name, spec }: Declared<PolicySpec>, documents: PolicyDocuments): Binding[] {
  const params = documents.others.filter((other) => isParamOf(spec, other)).map(({ object }) => object);
  const bindings = documents.bindings
    .filter((binding) => binding.spec.policyName === name)
    .map((binding) => ({
      mode: modeOf(binding.spec),
      matcher: matcherOf(binding.spec.matchResources),
      paramsFor: paramsOf(binding, spec, params),
    }));
  bindings.sort((a, b) => MODES.indexOf(a.mode) - MODES.indexOf(b.mode));
  return bindings.length
    ? bindings
    : [{ mode: 'audit', matcher: matcherOf(undefined), paramsFor: () => (params.length ? params : NO_PARAMS) }];
}
