import { createHash } from 'node:crypto';
import * as z from 'zod';
import { orList } from '../kube/format.ts';
import { type GroupKind, parseGroupKind } from '../kube/kinds.ts';
import { RULES } from './builtin/index.ts';
import { OPERATING_SYSTEMS } from './builtin/os/choose-os.ts';
import { MODES, type Mode, type Rule } from './rule.ts';

const DEFAULT_OWNER_KINDS = [
  'Operation.operator.kubeadm.x-k8s.io',
  'TaskGroup.operator.kubeadm.x-k8s.io',
  'RuntimeTaskGroup.operator.kubeadm.x-k8s.io',
  'NodeGroup.deckhouse.io',
  'CronJob.batch',
];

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
export const settingsSchema = z.strictObject(
  {
    defaultOs: z
      .enum(OPERATING_SYSTEMS, `expected ${orList(OPERATING_SYSTEMS)}`)
      .nullish()
      .describe('The OS of a Job that states none. Default: linux'),
    rules: z
      .strictObject(
        Object.fromEntries(
          RULES.map((rule) => [rule.id, mode.nullish().describe(`${rule.description}. Default: ${rule.defaultMode}`)]),
        ),
        aMap,
      )
      .nullish()
      .describe('The mode of each rule'),
    exempt: z
      .strictObject(
        { namespaces: z.array(namespacePattern, aList).nullish(), users: z.array(pattern, aList).nullish() },
        aMap,
      )
      .nullish()
      .describe('Namespaces and users that no rule applies to. * stands for any text'),
    owners: z
      .strictObject({ kinds: z.array(ownerKind, aList).nullish() }, aMap)
      .nullish()
      .describe('The kinds that an object may name as its owner, each as Kind.group'),
  },
  aMap,
);

/** The settings with every default filled in. */
export interface SettingValues {
  defaultOs: string;
  rules: Record<string, Mode>;
  exempt: { namespaces: string[]; users: string[] };
  owners: { kinds: string[] };
}

export interface Settings {
  values: SettingValues;
  /** Identifies the values, whatever way the file spelt them. Every audit record carries it. */
  hash: string;
  ownerKinds: readonly GroupKind[];
  modeOf(rule: Rule): Mode;
  /** Why no rule applies to this request, if that is so. */
  exemption(namespace: string | undefined, username: string | undefined): string | undefined;
}

/** Taking each piece at its first place is exact for `*`, and unlike a regular expression never backtracks. */
function matchesPattern(pieces: readonly string[], name: string): boolean {
  const [first = '', last = ''] = [pieces[0], pieces.at(-1)];
  if (pieces.length === 1) return name === first;
  let position = name.startsWith(first) ? first.length : -1;
  for (const piece of pieces.slice(1, -1)) {
    const found = position < 0 ? -1 : name.indexOf(piece, position);
    position = found < 0 ? -1 : found + piece.length;
  }
  return position >= 0 && name.length - last.length >= position && name.endsWith(last);
}

function matcher(what: string, patterns: readonly string[]): (name: string | undefined) => string | undefined {
  const split = patterns.map((each) => each.split('*'));
  return (name) => {
    const found = name ? split.find((pieces) => matchesPattern(pieces, name)) : undefined;
    return found && `the ${what} is exempt by ${JSON.stringify(found.join('*'))}`;
  };
}

export function resolveSettings(given: z.infer<typeof settingsSchema> = {}): Settings {
  const modeOf = (rule: Rule): Mode => (given.rules?.[rule.id] ?? rule.defaultMode) || 'off';
  const values: SettingValues = {
    defaultOs: given.defaultOs ?? 'linux',
    rules: Object.fromEntries(RULES.map((rule) => [rule.id, modeOf(rule)])),
    exempt: { namespaces: given.exempt?.namespaces ?? [], users: given.exempt?.users ?? [] },
    owners: { kinds: given.owners?.kinds ?? DEFAULT_OWNER_KINDS },
  };
  const exemptNamespace = matcher('namespace', values.exempt.namespaces);
  const exemptUser = matcher('user', values.exempt.users);
  return {
    values,
    hash: createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 8),
    ownerKinds: values.owners.kinds.map(parseGroupKind),
    modeOf,
    exemption: (namespace, username) => exemptNamespace(namespace) ?? exemptUser(username),
  };
}
