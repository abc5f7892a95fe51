// Runs the engine on facts from objects, with no server.

import jsonPatch from 'fast-json-patch';
import { admit } from '../../src/admission/engine.ts';
import { fileSource } from '../../src/cluster/file-source.ts';
import { clusterState } from '../../src/cluster/state.ts';
import type { ClusterState } from '../../src/kube/cluster-state.ts';
import { readReview } from '../../src/kube/review.ts';
import { parseVersion } from '../../src/kube/version.ts';
import { type CompileOptions, compile } from '../../src/policy/compile.ts';
import { parseSettings } from '../../src/policy/parse-settings.ts';
import { OPERATOR, operation, review } from './objects.ts';

export interface Scene extends CompileOptions {
  objects?: object[];
  version?: string;
  settings?: object;
  /** Replaces some facts, to cause a fault. */
  facts?: Partial<ClusterState>;
  /** More fields of the request, such as `oldObject` or `dryRun`. */
  request?: Record<string, unknown>;
}

export const overTheWire = (value: unknown) => JSON.parse(JSON.stringify(value));

async function decide(phase: 'mutate' | 'validate', object: Parameters<typeof review>[0], scene: Scene) {
  const cluster = {
    ...(await clusterState(fileSource(overTheWire(scene.objects ?? [])), parseVersion(scene.version ?? '1.34.3'))),
    ...scene.facts,
  };
  const settings = parseSettings(JSON.stringify(scene.settings ?? {}), 'settings', scene.rules);
  const request = readReview(overTheWire(review(object, scene.request)));
  const decision = await admit(phase, request, { cluster, policies: compile(settings, scene), timeoutMs: 3000 });
  const patched = jsonPatch.applyPatch(overTheWire(object), overTheWire(decision.patch), true, true, false).newDocument;
  return { ...decision, object: patched, reasons: decision.findings.map(({ reason }) => reason) };
}

export const mutate = (object: Parameters<typeof review>[0], scene: Scene = {}) => decide('mutate', object, scene);
export const validate = (object: Parameters<typeof review>[0], scene: Scene = {}) => decide('validate', object, scene);

/** The mutating phase of an UPDATE. */
export function update(stored: object, object: Parameters<typeof review>[0], scene: Scene = {}) {
  return mutate(object, { ...scene, request: { oldObject: stored, ...scene.request } });
}

export function patched<T>(object: T, ...patch: jsonPatch.Operation[]): T {
  return jsonPatch.applyPatch(overTheWire(object), patch, true).newDocument;
}

/** An Operation as it is stored once the operator has seen it. */
export function storedOperation(name: string, spec?: object, metadata = {}) {
  const labels = { [`${OPERATOR}/operation`]: name, [`${OPERATOR}/uid`]: 'random-id', team: 'infra' };
  return { ...operation(name, spec), metadata: { name, labels, uid: `uid-of-${name}`, ...metadata } };
}
