// Runs the engine on some policies, with no server.

import { BUILTIN_RULES } from '../../src/policy/builtin/index.ts';
import { policyRules } from '../../src/policy/vap/rules.ts';
import { type Scene, validate } from '../harness/engine.ts';
import { fileOf } from './manifests.ts';

export function judge(manifests: object[], object: Parameters<typeof validate>[0], scene: Scene = {}) {
  return validate(object, { ...scene, rules: [...BUILTIN_RULES, ...policyRules([fileOf(...manifests)])] });
}
