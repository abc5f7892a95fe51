// Whether a write is one that a policy's `matchConstraints`, or a binding's `matchResources`, selects.

import { at, type Json, type JsonObject } from '../../kube/json.ts';
import { LABELS } from '../../kube/metadata.ts';
import type { AdmissionRequest } from '../../kube/review.ts';
import { meets, type Requirement, selectorRequirements } from '../../kube/selectors.ts';
import type { MatchResources, ResourceRule } from './schema.ts';

/** A request, with what matching needs to know of it worked out once. */
export interface Write {
  request: AdmissionRequest;
  group: string;
  plural: string;
  /** Absent for a cluster-scoped object, which a Namespace is too. */
  namespace: string | undefined;
}

export interface Matcher {
  selectsResource(write: Write): boolean;
  objectSelector: Requirement[];
  namespaceSelector: Requirement[];
}

export function hasLabels(object: Json | undefined, selector: readonly Requirement[]): boolean {
  return selector.every((requirement) => meets(requirement, at(object, [...LABELS, requirement.key])));
}

function lists(allowed: readonly string[], value: string | undefined): boolean {
  return allowed[0] === '*' || allowed.includes(value as string);
}

function listsResource({ resources }: ResourceRule, { plural, request }: Write): boolean {
  const subresource = request.subResource ? `/${request.subResource}` : '';
  const spellings = [plural + subresource, `*${subresource}`, `${plural}/*`, '*/*'];
  return resources.some((resource) => spellings.includes(resource));
}

function fits(rule: ResourceRule, write: Write, exact: boolean): boolean {
  const { request } = write;
  // With `Equivalent`, a rule for one version covers every other version of the resource.
  const sent = request.requestResource ?? request.resource;
  return (
    lists(rule.operations, request.operation) &&
    lists(rule.apiGroups, write.group) &&
    listsResource(rule, write) &&
    (!exact || lists(rule.apiVersions, at(sent as Json, ['version']) as string)) &&
    rule.scope !== (write.namespace ? 'Cluster' : 'Namespaced') &&
    (!rule.resourceNames?.length || rule.resourceNames.includes(request.name ?? ''))
  );
}

export function matcherOf(match: MatchResources | null | undefined): Matcher {
  const exact = match?.matchPolicy === 'Exact';
  const included = match?.resourceRules ?? [];
  const excluded = match?.excludeResourceRules ?? [];
  return {
    selectsResource: (write) =>
      !excluded.some((rule) => fits(rule, write, exact)) &&
      (!included.length || included.some((rule) => fits(rule, write, exact))),
    objectSelector: selectorRequirements(match?.objectSelector),
    namespaceSelector: selectorRequirements(match?.namespaceSelector),
  };
}

/** `namespace` holds the labels that a namespace selector is about. It is absent for other cluster-scoped objects. */
export function selectsLabels(
  matcher: Matcher,
  objects: readonly JsonObject[],
  namespace: JsonObject | undefined,
): boolean {
  return (
    objects.some((object) => hasLabels(object, matcher.objectSelector)) &&
    (!namespace || hasLabels(namespace, matcher.namespaceSelector))
  );
}
