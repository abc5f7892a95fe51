// The one definition of an audit record. The types in record.ts are inferred from it, and readers check each line
// against schemas/audit-record.schema.json, which is generated from it.

import * as z from 'zod';
import { OUTCOMES } from '../admission/decision.ts';
import type { Json } from '../kube/json.ts';
import { MODES } from '../policy/rule.ts';

const text = z.string();
const texts = z.array(text);
const objects = z.array(z.object({}) as z.ZodType<object>);
const outcome = z.enum(OUTCOMES);
const mode = z.enum(MODES);
const value = (z.any() as z.ZodType<Json>).optional();

const change = z.object({
  rule: text,
  path: text.describe('A JSON pointer into the object'),
  before: value.describe('Absent when the field was not there'),
  after: value.describe('Absent when the field was removed'),
});

export const headerSchema = z.object({
  v: z.literal(1).describe('The format. Fields may be added without a new version'),
  id: text.regex(/^[-0-9a-z]{1,64}$/).describe("Also in the API server's audit annotations"),
  time: z.iso.datetime({ precision: 3 }),
  instance: text.min(1).describe("The host's name and a random suffix for this run"),
  seq: z.int().min(1).describe('Counts from 1 within the instance, so a missing record shows as a gap'),
  settings: text.describe('The hash of the settings in force'),
  cluster: text.optional().describe('The setting clusterName'),
  prev: text
    .optional()
    .describe("In a sealed run: the SHA-256 of the run's previous line, in base64url. Empty in the first"),
});

const signed = {
  runs: texts.optional().describe('The runs that the keyring listed as possibly running'),
  key: text.optional().describe('The id of the signing key'),
  signature: text.optional().describe('Ed25519, in base64url, of this line without this field'),
};

export const callSchema = headerSchema.extend({
  phase: z.enum(['mutate', 'validate']),
  requestUid: text,
  user: z.object({ username: text, groups: texts }),
  operation: text,
  dryRun: z.boolean(),
  group: text.optional().describe("The kind's API group, empty for the core group. Absent in records of 0.1.0"),
  kind: text,
  subresource: text.optional(),
  namespace: text.optional(),
  name: text.optional(),
  generateName: text.optional(),
  uid: text.optional(),
  owner: z.object({ kind: text, name: text, uid: text.optional() }).optional().describe("The object's controller"),
  clusterVersion: text,
  outcome: outcome.describe('The first of these that any finding has'),
  allowed: z.boolean().describe('What the webhook answered, not whether the object was stored'),
  findings: z.array(
    z.object({
      rule: text,
      mode,
      outcome,
      reason: text,
      proposed: z.array(change).optional().describe('What a rule in warn or audit mode would have changed'),
      evidence: text.optional().describe('Which evidence decided the OS'),
      images: texts.optional().describe('The images that the evidence concerns'),
      override: z
        .object({ index: z.int(), reason: text.optional(), until: text.optional() })
        .optional()
        .describe("The entry of the settings' overrides that set the mode"),
    }),
  ),
  changes: z.array(change).describe("The patch that was sent, without the webhook's markers and managedFields"),
});

export const eventSchema = headerSchema
  .extend({
    ...signed,
    event: z.enum(['start', 'settings', 'stop', 'unregistered', 'registered']),
    reason: text.optional().describe('Of `unregistered`: why the API server does not call the webhook'),
    previousRun: text.optional().describe('Of a sealed `start`: the instance that started before this one'),
    retentionDays: z.number().optional().describe('Of a sealed `start`: the age at which a store may remove records'),
    pid: z
      .int()
      .min(1)
      .optional()
      .describe('Of a sealed `start`: the process, by which `verify` on the same host sees that it runs'),
    version: text.describe("The product's version"),
    failClosed: z.boolean(),
    config: z.object({
      defaultOs: text,
      rules: z.record(text, mode),
      exempt: z.object({ namespaces: texts, users: texts }),
      owners: z.object({ kinds: texts, children: objects.optional() }),
      clusterName: text.optional(),
      overrides: objects.optional(),
      policies: text.optional().describe("The hash of the users' own policies"),
    }),
  })
  .describe('A replica started, reloaded its settings, lost or regained its registration, or stopped');

export const sealSchema = headerSchema
  .extend({ ...signed, event: z.literal('seal') })
  .describe("A signature over the run's records so far");

export const recordSchema = z.union([
  callSchema.extend({ event: z.never().optional() }).describe('One call from the API server'),
  eventSchema,
  sealSchema,
]);
