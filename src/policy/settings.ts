// What a settings file may hold, and the defaults for what it leaves out.

import { createHash } from 'node:crypto';
import * as z from 'zod';
import { orList } from '../kube/format.ts';
import { guessPlural } from '../kube/kinds.ts';
import { OPERATING_SYSTEMS } from '../kube/version.ts';
import { DEFAULT_OWNER_KINDS } from './builtin/index.ts';
import { MODES, type Mode, type Rule, type Settings } from './rule.ts';

const aMap = 'expected a map of settings';
const aList = 'expected a list, such as ["a", "b"]';
// Helm reads YAML 1.1, where an unquoted `off` is false.
const mode = z.union([z.enum(MODES), z.literal(false)], `expected ${orList(MODES)}`);
const pattern = z.string('expected a name in quotes').min(1, 'expected a name that is not empty');
const namespacePattern = pattern.regex(/^[-a-z0-9*]*$/, 'expected one namespace name, in which * stands for any text');
const name = (what: string) => z.string(`expected ${what}`).regex(/^[a-z0-9][-a-z0-9.]*$/, `expected ${what}`);
const NO_SECRETS = 'a Secret cannot be an owner or name one, since the webhook would have to read every Secret';
const ownerKind = z
  .string('expected Kind.group, such as CronJob.batch')
  .regex(/^[A-Z][A-Za-z0-9]*(\.[a-z0-9][-a-z0-9]*)*$/, 'expected Kind.group, such as CronJob.batch')
  .refine((kind) => guessPlural(kind) !== 'secrets', NO_SECRETS);
const child = strictMap({
  apiVersion: z
    .string('expected a version, such as v1')
    .regex(/^([a-z0-9][-a-z0-9.]*\/)?v\w+$/, 'expected a version, such as v1 or apps/v1'),
  kind: z.string('expected a kind').regex(/^[A-Z][A-Za-z0-9]*$/, 'expected a kind, such as ConfigMap'),
  resource: name('a resource, such as configmaps'),
}).refine(({ apiVersion, resource }) => apiVersion.includes('/') || resource !== 'secrets', NO_SECRETS);

/** An empty list would fit nothing, and is more likely a mistake than a way to say so. */
function some(item: z.ZodType<string>) {
  return z.array(item, aList).min(1, 'expected at least one entry; leave the key out to mean all').optional();
}

function strictMap<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = `expected one of ${Object.keys(shape).join(', ')}`;
  return z.strictObject(shape, { error: ({ code }) => (code === 'unrecognized_keys' ? known : aMap) });
}

function overrideSchema(ruleId: z.ZodType<string>) {
  const aDate = 'expected a date, such as 2027-03-31, or a time, such as 2027-03-31T18:00:00Z';
  return strictMap({
    rules: some(ruleId),
    namespaces: some(namespacePattern),
    namespaceLabels: z
      .record(z.string(), z.string('expected a value in quotes'), 'expected a map of labels')
      .optional(),
    users: some(pattern),
    groups: some(pattern),
    mode,
    until: z.union([z.iso.date(aDate), z.iso.datetime({ offset: true, error: aDate })], aDate).optional(),
    reason: z.string('expected text').max(200, 'expected at most 200 characters').optional(),
  });
}

/** A key with nothing after it, as is left when its entries are commented out, counts as absent. */
function section<Shape extends z.ZodRawShape>(shape: Shape) {
  return strictMap(shape).nullish();
}

/** With `anyRule`, it also takes the names of rules that are not among `rules`, such as a user's policies. */
export function settingsSchema(rules: readonly Rule[], anyRule = false) {
  const ids = rules.map(({ id }) => id);
  const modes = strictMap(
    Object.fromEntries(
      rules.map(({ id, description, defaultMode }) => [
        id,
        mode.nullish().describe(`${description}. Default: ${defaultMode}`),
      ]),
    ),
  );
  return strictMap({
    defaultOs: z
      .enum(OPERATING_SYSTEMS, `expected ${orList(OPERATING_SYSTEMS)}`)
      .nullish()
      .describe('The OS of a workload that states none. Default: linux'),
    rules: ((anyRule ? modes.catchall(mode.nullish()) : modes) as typeof modes)
      .nullish()
      .describe('The mode of each rule'),
    exempt: section({
      namespaces: z.array(namespacePattern, aList).nullish(),
      users: z.array(pattern, aList).nullish(),
    }).describe('Namespaces and users that no rule applies to. * stands for any text'),
    owners: section({ kinds: z.array(ownerKind, aList).nullish(), children: z.array(child, aList).nullish() }).describe(
      'The kinds that may be named as an owner, each as Kind.group, and more kinds that may name one',
    ),
    overrides: z
      .array(
        overrideSchema(anyRule ? pattern : z.enum(ids, `expected one of ${ids.join(', ')}`)),
        'expected a list of overrides',
      )
      .nullish()
      .describe('Other modes for some requests. The first that fits a request and a rule gives its mode'),
    clusterName: pattern
      .max(253, 'expected at most 253 characters')
      .nullish()
      .describe('Names this cluster in every audit record'),
  });
}

export type GivenSettings = z.infer<ReturnType<typeof settingsSchema>>;

export function withDefaults(given: GivenSettings, rules: readonly Rule[]): Settings {
  const hashes = rules.flatMap(({ hash }) => hash ?? []).sort();
  const unlessEmpty = <T>(list: T[] | null | undefined): T[] | undefined => (list?.length ? list : undefined);
  return {
    clusterName: given.clusterName ?? undefined,
    defaultOs: given.defaultOs ?? 'linux',
    rules: Object.fromEntries(rules.map(({ id, defaultMode }) => [id, (givenMode(given, id) ?? defaultMode) || 'off'])),
    exempt: { namespaces: given.exempt?.namespaces ?? [], users: given.exempt?.users ?? [] },
    overrides: unlessEmpty(given.overrides)?.map((override) => ({ ...override, mode: override.mode || 'off' })),
    owners: { kinds: given.owners?.kinds ?? [...DEFAULT_OWNER_KINDS], children: unlessEmpty(given.owners?.children) },
    policies: hashes.length ? hashOf(hashes) : undefined,
  };
}

export function givenMode({ rules }: GivenSettings, id: string): Mode | false | undefined {
  return (rules && Object.hasOwn(rules, id) ? rules[id] : undefined) ?? undefined;
}

export function hashOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 8);
}
