// What a settings file may hold, and the defaults for what it leaves out.

import * as z from 'zod';
import { orList } from '../kube/format.ts';
import { OPERATING_SYSTEMS } from '../kube/version.ts';
import { DEFAULT_OWNER_KINDS } from './builtin/index.ts';
import { MODES, type Rule, type Settings } from './rule.ts';

const aMap = 'expected a map of settings';
const aList = 'expected a list, such as ["a", "b"]';
// Helm reads YAML 1.1, where an unquoted `off` is false.
const mode = z.union([z.enum(MODES), z.literal(false)], `expected ${orList(MODES)}`);
const pattern = z.string('expected a name in quotes').min(1, 'expected a name that is not empty');
const namespacePattern = pattern.regex(/^[-a-z0-9*]*$/, 'expected one namespace name, in which * stands for any text');
const ownerKind = z
  .string('expected Kind.group, such as CronJob.batch')
  .regex(/^[A-Z][A-Za-z0-9]*(\.[a-z0-9][-a-z0-9]*)*$/, 'expected Kind.group, such as CronJob.batch')
  .refine(
    (kind) => kind !== 'Secret',
    'a Secret cannot be an owner, since the webhook would have to read every Secret',
  );

/** A key with nothing after it, as is left when its entries are commented out, counts as absent. */
function section<Shape extends z.ZodRawShape>(shape: Shape) {
  const known = `expected one of ${Object.keys(shape).join(', ')}`;
  return z.strictObject(shape, { error: ({ code }) => (code === 'unrecognized_keys' ? known : aMap) }).nullish();
}

export function settingsSchema(rules: readonly Rule[]) {
  const modes = rules.map(
    ({ id, description, defaultMode }) =>
      [id, mode.nullish().describe(`${description}. Default: ${defaultMode}`)] as const,
  );
  return section({
    defaultOs: z
      .enum(OPERATING_SYSTEMS, `expected ${orList(OPERATING_SYSTEMS)}`)
      .nullish()
      .describe('The OS of a Job that states none. Default: linux'),
    rules: section(Object.fromEntries(modes)).describe('The mode of each rule'),
    exempt: section({
      namespaces: z.array(namespacePattern, aList).nullish(),
      users: z.array(pattern, aList).nullish(),
    }).describe('Namespaces and users that no rule applies to. * stands for any text'),
    owners: section({ kinds: z.array(ownerKind, aList).nullish() }).describe(
      'The kinds that an object may name as its owner, each as Kind.group',
    ),
  })
    .unwrap()
    .unwrap();
}

export type GivenSettings = z.infer<ReturnType<typeof settingsSchema>>;

export function withDefaults(given: GivenSettings, rules: readonly Rule[]): Settings {
  return {
    defaultOs: given.defaultOs ?? 'linux',
    rules: Object.fromEntries(rules.map(({ id, defaultMode }) => [id, (given.rules?.[id] ?? defaultMode) || 'off'])),
    exempt: { namespaces: given.exempt?.namespaces ?? [], users: given.exempt?.users ?? [] },
    owners: { kinds: given.owners?.kinds ?? [...DEFAULT_OWNER_KINDS] },
  };
}
