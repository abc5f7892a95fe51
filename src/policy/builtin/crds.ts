// Our own CRDs, for clusters that lack the upstream ones. They prune no field that upstream has.

import type { JsonObject } from '../../kube/json.ts';
import type { Resource } from '../../kube/kinds.ts';
import { NODE_GROUP } from './deckhouse/match.ts';
import { GROUP_KINDS, OPERATION } from './kubeadm/match.ts';
import { COMMANDS } from './kubeadm/plan.ts';

const text = { type: 'string' };
const flag = { type: 'boolean' };
const integer = { type: 'integer' };
const int32 = { type: 'integer', format: 'int32' };
const time = { type: 'string', format: 'date-time' };
const textMap = { type: 'object', additionalProperties: text };
const open = { 'x-kubernetes-preserve-unknown-fields': true };

function object(properties: JsonObject, more: JsonObject = {}): JsonObject {
  return { type: 'object', properties, ...more };
}

function list(items: JsonObject): JsonObject {
  return { type: 'array', items };
}

function each(names: readonly string[], schema: JsonObject): JsonObject {
  return Object.fromEntries(names.map((name) => [name, schema]));
}

// Granular, unlike the built-in selectors: an atomic one would lose our keys at each server-side apply.
const selector = object({
  matchLabels: textMap,
  matchExpressions: list(object({ key: text, operator: text, values: list(text) }, { required: ['key', 'operator'] })),
});
// 1.21 drops the labels of embedded metadata that has no schema.
const metadata = object({ name: text, labels: textMap, annotations: textMap }, open);

const command = object({ ...each(COMMANDS, { type: 'object' }), wait: object({ seconds: int32 }) });
const taskSpec = object({ nodeName: text, recoveryMode: text, commands: list(command) });
const groupSpec = object({
  nodeSelector: selector,
  nodeFilter: text,
  selector,
  createStrategy: text,
  template: object({ metadata, spec: taskSpec }),
});
const operationSpec = object({
  paused: flag,
  executionMode: text,
  upgrade: object({ kubernetesVersion: text }, { required: ['kubernetesVersion'] }),
  renewCertificates: { type: 'object' },
  custom: object(
    {
      workflow: list(
        object({ apiVersion: text, kind: text, metadata, spec: groupSpec, status: { type: 'object', ...open } }),
      ),
    },
    { required: ['workflow'] },
  ),
});

/** A status sent on CREATE is dropped, so the first phase is a default, which needs a default status to live in. */
function operatorStatus(fields: JsonObject): JsonObject {
  const common = { ...each(['startTime', 'completionTime'], time), ...each(['errorReason', 'errorMessage'], text) };
  return object(
    { phase: { ...text, default: 'Pending' }, paused: flag, ...common, ...fields },
    { default: {}, ...open },
  );
}

function counters(total: string, noun: string): JsonObject {
  return each([total, ...['running', 'succeeded', 'failed', 'invalid'].map((state) => state + noun)], int32);
}

const nodeGroupSpec = object(
  { nodeType: text, cloudInstances: object({ minPerZone: integer, maxPerZone: integer }, open) },
  { required: ['nodeType'], ...open },
);
const nodeGroupStatus = object(
  {
    ...each(['nodes', 'ready', 'upToDate', 'instances', 'desired', 'min', 'max', 'standby'], integer),
    ...each(['error', 'kubernetesVersion'], text),
    conditionSummary: object({ ready: text, statusMessage: text }, open),
    conditions: list(object({ type: text, status: text, message: text, lastTransitionTime: time }, open)),
    lastMachineFailures: list({ type: 'object', ...open }),
  },
  open,
);

interface Shape {
  spec: JsonObject;
  status: JsonObject;
  /** Status fields that `kubectl get` shows, with their types. */
  columns: Record<string, string>;
  shortNames?: string[];
}

function definition(
  { group, version, kind, plural }: Resource,
  { spec, status, columns, shortNames }: Shape,
): JsonObject {
  const shown = Object.entries(columns).map(([name, type]) => ({ name, type, jsonPath: `.status.${name}` }));
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${group}` },
    spec: {
      group,
      scope: 'Cluster',
      names: { kind, plural, shortNames },
      versions: [
        {
          name: version,
          served: true,
          storage: true,
          subresources: { status: {} },
          additionalPrinterColumns: [...shown, { name: 'age', type: 'date', jsonPath: '.metadata.creationTimestamp' }],
          schema: { openAPIV3Schema: object({ spec, status }) },
        },
      ],
    },
  };
}

export const OUR_CRDS: readonly JsonObject[] = [
  definition(OPERATION, {
    spec: operationSpec,
    status: operatorStatus(counters('groups', 'Groups')),
    columns: { phase: 'string', groups: 'integer' },
  }),
  ...GROUP_KINDS.map((resource) =>
    definition(resource, {
      spec: groupSpec,
      status: operatorStatus(counters('nodes', 'Nodes')),
      columns: { phase: 'string', nodes: 'integer' },
    }),
  ),
  definition(
    { ...OPERATION, kind: 'RuntimeTask', plural: 'runtimetasks' },
    {
      spec: taskSpec,
      status: operatorStatus({ currentCommand: int32, commandProgress: text }),
      columns: { phase: 'string' },
    },
  ),
  definition(NODE_GROUP, {
    spec: nodeGroupSpec,
    status: nodeGroupStatus,
    columns: { ready: 'integer', nodes: 'integer' },
    shortNames: ['ng'],
  }),
];
