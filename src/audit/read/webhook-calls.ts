// What the API server's audit annotations say about each webhook that it called. A logged patch holds Secret and env
// values, so only its operations and paths are taken.

import { at, type Json, listAt, textAt } from '../../kube/json.ts';
import { parseJson } from './parse-json.ts';

/** A JSON Patch operation without its value. */
export interface PatchStep {
  op: string;
  path: string;
  from?: string;
}

export interface WebhookCall {
  name: string;
  configuration?: string;
  /** A validating webhook is logged only when it fails open. */
  phase: 'mutate' | 'validate';
  /** Called a second time, because another webhook had changed the object. */
  reinvoked?: true;
  /** Whether the object differed afterwards. A patch can be sent and change nothing. */
  changed: boolean;
  /** It could not be called, and the request went on without it. 1.21 does not log this. */
  failedOpen?: true;
  /** Absent if it changed nothing, or if the log's level is below Request. */
  changes?: PatchStep[];
}

const KEY =
  /^(mutation|failed-open\.mutation|failed-open\.validating)\.webhook\.admission\.k8s\.io\/round_(\d+)_index_(\d+)$/;

function stepsOf(logged: Json | undefined): PatchStep[] | undefined {
  const steps = listAt(logged, ['patch']).map((step) => ({
    op: textAt(step, ['op']) ?? '',
    path: textAt(step, ['path']) ?? '',
    from: textAt(step, ['from']),
  }));
  return steps.length ? steps.filter(({ op }) => op !== 'test') : undefined;
}

/** In the order of the calls. */
export function webhookCalls(annotations: ReadonlyMap<string, string>): WebhookCall[] {
  const positions = new Map<string, { validating: boolean; round: number; index: number }>();
  for (const key of annotations.keys()) {
    const [, prefix, round, index] = KEY.exec(key) ?? [];
    const validating = prefix === 'failed-open.validating';
    if (prefix)
      positions.set(`${validating} ${round} ${index}`, { validating, round: Number(round), index: Number(index) });
  }
  return [...positions.values()]
    .sort((a, b) => Number(a.validating) - Number(b.validating) || a.round - b.round || a.index - b.index)
    .map(({ validating, round, index }): WebhookCall => {
      const text = (prefix: string): string =>
        annotations.get(`${prefix}.webhook.admission.k8s.io/round_${round}_index_${index}`) ?? '';
      if (validating)
        return { name: text('failed-open.validating'), phase: 'validate', changed: false, failedOpen: true };
      const [mutation, failed, patch] = [
        parseJson(text('mutation') || 'null'),
        text('failed-open.mutation'),
        text('patch'),
      ];
      const changed = at(mutation, ['mutated']) === true;
      return {
        name: textAt(mutation, ['webhook']) ?? failed,
        configuration: textAt(mutation, ['configuration']),
        phase: 'mutate',
        reinvoked: round > 0 || undefined,
        changed,
        failedOpen: failed ? true : undefined,
        changes: changed && patch ? stepsOf(parseJson(patch)) : undefined,
      };
    });
}
