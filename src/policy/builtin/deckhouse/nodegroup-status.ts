// Deckhouse's CRD checks little more than types. Several writers patch the status field by field and omit
// zeros, so only what none of them ever computes is denied.
// Judges: status, with spec.nodeType and spec.cloudInstances.

import { show } from '../../../kube/format.ts';
import { at, isAbsent, type Json, type JsonObject, textAt } from '../../../kube/json.ts';
import {
  type Check,
  countAt,
  counter,
  deny,
  expecting,
  fields,
  ifPresent,
  listOf,
  oneOf,
  repeatedConditions,
  text,
  time,
  warn,
} from '../../field-checks.ts';
import type { Problem, ValidatingRule } from '../../rule.ts';

export const nodeGroupStatus: ValidatingRule = {
  id: 'nodegroup-status',
  description: 'Refuses a NodeGroup status that Deckhouse would never write',
  phase: 'validate',
  families: ['NodeGroup'],
  parts: ['main', 'status'],
  defaultMode: 'enforce',
  judge,
};

const COUNTERS = ['nodes', 'ready', 'upToDate', 'min', 'max', 'desired', 'instances', 'standby'];
const CLOUD_FIELDS = ['min', 'max', 'desired', 'instances', 'lastMachineFailures'];
// Without Deckhouse's conversion webhook, a group written through an alpha version arrives as `Cloud`.
const CLOUD_TYPES: readonly (Json | undefined)[] = ['CloudEphemeral', 'Cloud'];

const checksum: Check = fields({ checkSum: text, lastTimestamp: text });
const shape: Check = fields({
  ...Object.fromEntries(COUNTERS.map((key) => [key, counter])),
  error: text,
  engine: text,
  kubernetesVersion: expecting(
    'MAJOR.MINOR, such as "1.29", or nothing',
    (value) => typeof value === 'string' && /^(\d+\.\d+)?$/.test(value),
  ),
  conditionSummary: fields({ ready: oneOf(['True', 'False']), statusMessage: text }),
  conditions: listOf(
    fields({ type: text, status: oneOf(['True', 'False', 'Unknown']), message: text, lastTransitionTime: time }),
  ),
  lastMachineFailures: listOf(
    fields({
      name: text,
      providerID: text,
      ownerRef: text,
      lastOperation: fields({ description: text, lastUpdateTime: text, state: text, type: text }),
    }),
  ),
  deckhouse: fields({ synced: text, observed: checksum, processed: checksum }),
});

function judge(group: JsonObject): Problem[] {
  const { status, spec } = group;
  return [
    ...ifPresent(shape, status, 'status'),
    ...exceeding(status, 'ready', 'nodes').map((found) => deny(`${found}; ready cannot exceed nodes`)),
    ...(boundsAreInOrder(spec) ? exceeding(status, 'min', 'max') : []).map((found) =>
      deny(`${found}; min cannot exceed max`),
    ),
    ...misplacedCloudFields(status, at(spec, ['nodeType'])),
    ...summaryProblems(at(status, ['conditionSummary'])),
    ...repeatedConditions(status),
    ...exceeding(status, 'upToDate', 'nodes').map((found) => warn(`${found}; upToDate should not exceed nodes`)),
    ...exceeding(status, 'desired', 'max').map((found) => warn(`${found}; desired should not exceed max`)),
  ];
}

function exceeding(status: Json | undefined, key: string, limitKey: string): string[] {
  const [value, limit] = [countAt(status, key), countAt(status, limitKey)];
  return value > limit ? [`status.${key} is ${value}, but status.${limitKey} is ${limit}`] : [];
}

function boundsAreInOrder(spec: Json | undefined): boolean {
  const bounds = at(spec, ['cloudInstances']);
  return countAt(bounds, 'minPerZone') <= countAt(bounds, 'maxPerZone');
}

function misplacedCloudFields(status: Json | undefined, nodeType: Json | undefined): Problem[] {
  if (CLOUD_TYPES.includes(nodeType)) return [];
  return CLOUD_FIELDS.flatMap((key) => {
    const value = at(status, [key]);
    if (isAbsent(value)) return [];
    return [
      deny(`status.${key} is ${show(value)}; only a CloudEphemeral group has ${key}, and this is not one`, value),
    ];
  });
}

function summaryProblems(summary: Json | undefined): Problem[] {
  const ready = at(summary, ['ready']);
  const message = textAt(summary, ['statusMessage']);
  const found = `status.conditionSummary.ready is ${show(ready)}, but statusMessage is`;
  if (ready === 'False' && !message) return [deny(`${found} empty; expected the reason`)];
  if (ready === 'True' && message) return [deny(`${found} ${show(message)}; expected none`, message)];
  return [];
}
