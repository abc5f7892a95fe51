// Deckhouse's CRD checks little more than types. Several writers patch the status field by field and omit
// zeros, so only what none of them ever computes is denied.
// Validates: status, with spec.nodeType and spec.cloudInstances.

import { show } from '../../../kube/format.ts';
import { at, isAbsent, type Json, type JsonObject, textAt } from '../../../kube/json.ts';
import {
  checkField,
  countAt,
  counter,
  deny,
  expecting,
  type FieldCheck,
  fields,
  listOf,
  oneOf,
  repeatedConditions,
  STATUS_REMEDY,
  text,
  time,
  warn,
} from '../../field-checks.ts';
import type { ValidatingRule, Violation } from '../../rule.ts';
import { NODE_GROUP_STATUSES, NODE_GROUPS } from './match.ts';

export const nodeGroupStatus: ValidatingRule = {
  id: 'nodegroup-status',
  description: 'Refuses a NodeGroup status that Deckhouse would never write',
  phase: 'validate',
  match: [NODE_GROUPS, NODE_GROUP_STATUSES],
  defaultMode: 'enforce',
  remedy: STATUS_REMEDY,
  validate,
};

const COUNTERS = ['nodes', 'ready', 'upToDate', 'min', 'max', 'desired', 'instances', 'standby'];
const CLOUD_FIELDS = ['min', 'max', 'desired', 'instances', 'lastMachineFailures'];
// Without Deckhouse's conversion webhook, a group written through an alpha version arrives as `Cloud`.
const CLOUD_TYPES: readonly (Json | undefined)[] = ['CloudEphemeral', 'Cloud'];

const checksum: FieldCheck = fields({ checkSum: text, lastTimestamp: text });
const shape: FieldCheck = fields({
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

function validate(group: JsonObject): Violation[] {
  const { status, spec } = group;
  return [
    ...checkField(group, ['status'], shape),
    ...exceeding(status, 'ready', 'nodes', deny),
    ...(boundsAreInOrder(spec) ? exceeding(status, 'min', 'max', deny) : []),
    ...misplacedCloudFields(status, at(spec, ['nodeType'])),
    ...summaryViolations(at(status, ['conditionSummary'])),
    ...repeatedConditions(group),
    ...exceeding(status, 'upToDate', 'nodes', warn),
    ...exceeding(status, 'desired', 'max', warn),
  ];
}

function exceeding(status: Json | undefined, key: string, limitKey: string, report: typeof deny): Violation[] {
  const [value, limit] = [countAt(status, key), countAt(status, limitKey)];
  if (!(value > limit)) return [];
  const expected = `${key} ${report === deny ? 'cannot' : 'should not'} exceed ${limitKey}`;
  return [
    report(['status', key], `status.${key} is ${value}, but status.${limitKey} is ${limit}; ${expected}`, [
      value,
      limit,
    ]),
  ];
}

function boundsAreInOrder(spec: Json | undefined): boolean {
  const bounds = at(spec, ['cloudInstances']);
  return countAt(bounds, 'minPerZone') <= countAt(bounds, 'maxPerZone');
}

function misplacedCloudFields(status: Json | undefined, nodeType: Json | undefined): Violation[] {
  if (CLOUD_TYPES.includes(nodeType)) return [];
  return CLOUD_FIELDS.flatMap((key) => {
    const value = at(status, [key]);
    if (isAbsent(value)) return [];
    return [
      deny(
        ['status', key],
        `status.${key} is ${show(value)}; only a CloudEphemeral group has ${key}, and this is not one`,
      ),
    ];
  });
}

function summaryViolations(summary: Json | undefined): Violation[] {
  const ready = at(summary, ['ready']);
  const message = textAt(summary, ['statusMessage']);
  const field = ['status', 'conditionSummary', 'ready'];
  const found = `status.conditionSummary.ready is ${show(ready)}, but statusMessage is`;
  if (ready === 'False' && !message) return [deny(field, `${found} empty; expected the reason`)];
  if (ready === 'True' && message) return [deny(field, `${found} ${show(message)}; expected none`, [message])];
  return [];
}
