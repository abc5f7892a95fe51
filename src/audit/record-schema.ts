// The source of schemas/audit-record.schema.json, which readers check each line against.

import * as z from 'zod';
import { OUTCOMES } from '../admission/decision.ts';
import { MODES } from '../policy/rule.ts';
import { type AuditRecord, RECORD_VERSION } from './record.ts';

const text = z.string();
const texts = z.array(text);
const outcome = z.enum(OUTCOMES);
const mode = z.enum(MODES);
const value = z.any().optional();

const change = z.looseObject({
  rule: text,
  path: text.describe('A JSON pointer into the object'),
  before: value.describe('Absent when the field was not there'),
  after: value.describe('Absent when the field was removed'),
});

const stamp = {
  v: z.literal(RECORD_VERSION).describe('The format. Fields may be added without a new version'),
  id: text.regex(/^[-0-9a-z]{1,64}$/).describe("Also in the API server's audit annotations"),
  time: z.iso.datetime({ precision: 3 }),
  instance: text.min(1).describe("The host's name and a random suffix for this run"),
  seq: z.int().min(1).describe('Counts from 1 within the instance, so a missing record shows as a gap'),
  settings: text.describe('The hash of the settings in force'),
};

const call = z
  .looseObject({
    ...stamp,
    event: z.never().optional(),
    phase: z.enum(['mutate', 'validate']),
    requestUid: text,
    user: z.looseObject({ username: text, groups: texts }),
    operation: text,
    dryRun: z.boolean(),
    kind: text,
    subresource: text.optional(),
    namespace: text.optional(),
    name: text.optional(),
    generateName: text.optional(),
    uid: text.optional(),
    owner: z
      .looseObject({ kind: text, name: text, uid: text.optional() })
      .optional()
      .describe("The object's controller"),
    clusterVersion: text,
    outcome: outcome.describe('The first of these that any finding has'),
    allowed: z.boolean().describe('What the webhook answered, not whether the object was stored'),
    findings: z.array(
      z.looseObject({
        rule: text,
        mode,
        outcome,
        reason: text,
        proposed: z.array(change).optional().describe('What a rule in warn or audit mode would have changed'),
      }),
    ),
    changes: z.array(change).describe("The patch that was sent, without the webhook's markers and managedFields"),
  })
  .describe('One call from the API server');

const event = z
  .looseObject({
    ...stamp,
    event: z.enum(['start', 'settings', 'stop']),
    version: text.describe("The product's version"),
    failClosed: z.boolean(),
    config: z.looseObject({
      defaultOs: text,
      rules: z.record(text, mode),
      exempt: z.looseObject({ namespaces: texts, users: texts }),
      owners: z.looseObject({ kinds: texts }),
    }),
  })
  .describe('A replica started, took other settings, or stopped');

export const recordSchema: z.ZodType<AuditRecord> = z.union([call, event]);
