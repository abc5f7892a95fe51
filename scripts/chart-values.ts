// The shape of the chart's values. values.yaml has their defaults and meanings.

import * as z from 'zod';
import { BUILTIN_RULES } from '../src/policy/builtin/index.ts';
import { settingsSchema } from '../src/policy/settings.ts';

const text = z.string();
const flag = z.boolean();
const textMap = z.record(text, text);
const anyMap = z.record(text, z.unknown());
const maps = z.array(anyMap);
const port = z.int().min(1024).max(65535);
const certificates = text.regex(/^$|-----BEGIN CERTIFICATE-----/);
const requirement = z.strictObject({
  key: text,
  operator: z.enum(['In', 'NotIn', 'Exists', 'DoesNotExist']),
  values: z.array(text).optional(),
});

const named = z.array(z.looseObject({ name: text }));
const extras = {
  extraArgs: z.array(text),
  extraEnv: named,
  extraVolumeMounts: named,
  extraVolumes: named,
  extraContainers: named,
};

const values = z.strictObject({
  enabled: flag,
  image: z.strictObject({
    repository: text.min(1),
    tag: text,
    digest: text,
    pullPolicy: z.enum(['Always', 'IfNotPresent', 'Never']),
  }),
  imagePullSecrets: z.array(z.strictObject({ name: text })),
  replicas: z.int().min(0).max(1000),
  settings: settingsSchema(BUILTIN_RULES, true),
  policies: z.record(text.regex(/^\w[-\w.]*$/), text),
  ownerResources: z.record(text, text.regex(/^[a-z][-a-z0-9]*$/)),
  failClosed: flag,
  namespaceSelector: z.strictObject({ matchLabels: textMap, matchExpressions: z.array(requirement) }).partial(),
  webhookAnnotations: textMap,
  port,
  healthPort: port,
  hostNetwork: flag,
  tls: z.strictObject({
    source: z.enum(['builtin', 'cert-manager', 'secret']),
    issuerRef: z.strictObject({ name: text, kind: text, group: text }).partial(),
    secretName: text,
    caBundle: certificates,
  }),
  clientCa: certificates,
  networkPolicy: z.strictObject({ enabled: flag, apiServer: maps, metrics: maps }),
  auditStore: z.strictObject({
    enabled: flag,
    retention: text.regex(/^([1-9]\d*[dw]|forever)$/),
    sqlite: z.strictObject({ size: text, storageClassName: text, enabled: flag }),
    secretName: text,
    secretKey: text.min(1),
    caSecretName: text,
    caSecretKey: text.min(1),
    resources: anyMap,
    ...extras,
  }),
  serviceMonitor: z.strictObject({ enabled: flag, interval: text, labels: textMap }),
  alerts: z.strictObject({ enabled: flag, labels: textMap }),
  dashboard: z.strictObject({ enabled: flag, labels: textMap }),
  resources: anyMap,
  priorityClassName: text,
  shutdownDelaySeconds: z.int().min(0).max(3600),
  nodeSelector: textMap,
  tolerations: maps,
  affinity: anyMap,
  podAnnotations: textMap,
  podLabels: textMap,
  podSecurityContext: anyMap,
  ...extras,
  // Helm adds this to the values of a subchart.
  global: anyMap.optional(),
});

/** No key is required, so that templates/checks/values.yaml can explain why one is missing. */
export function valuesSchema(): object {
  const override = ({ jsonSchema }: { jsonSchema: { properties?: object; required?: string[] } }): void => {
    if (jsonSchema.properties && 'extraArgs' in jsonSchema.properties) delete jsonSchema.required;
  };
  return { title: 'kube-usher chart values', ...z.toJSONSchema(values, { target: 'draft-7', override }) };
}
