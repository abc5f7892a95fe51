// Turns ValidatingAdmissionPolicy manifests into rules: one for each policy, with all its bindings.

import { createHash } from 'node:crypto';
import { resourceName } from '../../kube/kinds.ts';
import type { NamedText } from '../../manifest/named-texts.ts';
import { BUILTIN_RULES } from '../builtin/index.ts';
import type { ValidatingRule } from '../rule.ts';
import { bindingsOf, isParamOf } from './bindings.ts';
import { type Declared, type PolicyDocuments, readDocuments, refuse } from './documents.ts';
import { compilePrograms, usesAny } from './expressions.ts';
import { matcherOf } from './matching.ts';
import type { PolicySpec } from './schema.ts';
import { type Policy, validate } from './validate.ts';
import { targetsOf, webhookMatchesOf } from './webhook-matches.ts';

function refuseStrays({ policies, bindings, others }: PolicyDocuments): void {
  const names = new Set(policies.map(({ name }) => name));
  for (const { name, manifest } of policies) {
    if (BUILTIN_RULES.some(({ id }) => id === name))
      refuse(manifest, ['metadata', 'name'], `${name} is the name of a built-in rule`);
  }
  for (const { spec, manifest } of bindings) {
    if (!names.has(spec.policyName))
      refuse(manifest, ['spec', 'policyName'], `no policy among the files is named ${spec.policyName}`);
  }
  for (const manifest of others) {
    const { kind, apiVersion } = manifest.object;
    // Policy libraries ship the definitions of their params beside them. A definition holds no policy to miss.
    if (kind === 'CustomResourceDefinition' || policies.some(({ spec }) => isParamOf(spec, manifest))) continue;
    refuse(
      manifest,
      ['kind'],
      `${kind} (${apiVersion}) is not a ValidatingAdmissionPolicy, a binding, or any policy's paramKind`,
    );
  }
}

/** The API server sends an object once, in one version, and we cannot convert it to another. */
function refuseMixedVersions({ policies }: PolicyDocuments): void {
  const earlier = new Map<string, { name: string; versions: string[] }>();
  for (const { name, spec, manifest } of policies.filter(({ spec }) => spec.matchConstraints.matchPolicy !== 'Exact')) {
    const targets = targetsOf(spec.matchConstraints.resourceRules).map(({ target }) => target);
    for (const resource of new Set(targets.map(resourceName))) {
      const versions = targets.filter((target) => resourceName(target) === resource).map(({ version }) => version);
      if (versions.includes('*')) continue;
      const other = earlier.get(resource) ?? { name, versions };
      earlier.set(resource, other);
      if (versions.some((version) => other.versions.includes(version))) continue;
      const cause = `${other.name} names ${resource} in ${other.versions[0]}; all policies must name a resource in the same version`;
      refuse(manifest, ['spec', 'matchConstraints', 'resourceRules'], cause);
    }
  }
}

function hashOf({ name, spec }: Declared<PolicySpec>, { bindings, others }: PolicyDocuments): string {
  const bound = bindings.map((binding) => binding.spec).filter(({ policyName }) => policyName === name);
  const params = others.filter((other) => isParamOf(spec, other)).map(({ object }) => object);
  return createHash('sha256')
    .update(JSON.stringify([name, spec, bound, params]))
    .digest('hex');
}

function ruleOf(declared: Declared<PolicySpec>, documents: PolicyDocuments): ValidatingRule {
  const { name, spec } = declared;
  const { conditions, validations } = compilePrograms(declared);
  const deciding = [...conditions, ...validations.map(({ program }) => program)];
  const all = [...deciding, ...validations.flatMap(({ messageProgram }) => messageProgram ?? [])];
  const policy: Policy = {
    conditions,
    validations,
    matcher: matcherOf(spec.matchConstraints),
    bindings: bindingsOf(declared, documents),
    ignoresErrors: spec.failurePolicy === 'Ignore',
    usesRequest: all.some((program) => usesAny(program, ['request'])),
    usesNamespace: all.some((program) => usesAny(program, ['namespaceObject'])),
  };
  const needs = (input: string): boolean => deciding.some((program) => usesAny(program, [input]));
  return {
    id: name,
    description: `The ValidatingAdmissionPolicy ${name}`,
    phase: 'validate',
    match: webhookMatchesOf(spec.matchConstraints.resourceRules),
    defaultMode: policy.bindings[0]?.mode ?? 'audit',
    hash: hashOf(declared, documents),
    ratchets: true,
    needs: [
      ...(needs('request.userInfo') ? (['requester'] as const) : []),
      ...(needs('oldObject') ? (['oldObject'] as const) : []),
    ],
    validate: (object, attributes) => validate(policy, object, attributes),
  };
}

/** Throws an error that names the file, the line and the cause. */
export function policyRules(files: readonly NamedText[]): ValidatingRule[] {
  const documents = readDocuments(files);
  refuseStrays(documents);
  refuseMixedVersions(documents);
  return documents.policies.map((policy) => ruleOf(policy, documents));
}
