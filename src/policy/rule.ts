// What a rule is. Rules know nothing of modes, exemptions or the ratchet: the engine applies those.

import type { ClusterState, Lookup, ObjectRef } from '../kube/cluster-state.ts';
import type { Json, JsonObject, Path } from '../kube/json.ts';
import type { GroupKind, Resource } from '../kube/kinds.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { Requirement } from '../kube/selectors.ts';

export const MODES = ['enforce', 'warn', 'audit', 'off'] as const;
export type Mode = (typeof MODES)[number];

/** Another mode for some requests. All of the fields that are given must fit. */
export type Override = {
  rules?: string[];
  namespaces?: string[];
  namespaceLabels?: Record<string, string>;
  users?: string[];
  groups?: string[];
  mode: Mode;
  until?: string;
  reason?: string;
};

/** The settings, with every default filled in. */
export interface Settings {
  clusterName?: string;
  defaultOs: string;
  rules: Record<string, Mode>;
  exempt: { namespaces: string[]; users: string[] };
  overrides?: Override[];
  owners: { kinds: string[]; children?: { apiVersion: string; kind: string; resource: string }[] };
  /** The hash of the rules that came from files. */
  policies?: string;
}

/** A resource that a rule applies to. A rule that is written by resource name may not know its kind or scope. */
export type Target = Pick<Resource, 'group' | 'version' | 'plural'> & Partial<Resource>;

/** Some writes that the API server sends us. Matches with the same name share one webhook entry. */
export interface Match {
  /** The first label of the entry's name, such as `jobs`. */
  name: string;
  targets: readonly Target[];
  subresource?: string;
  /** Default: `Fail` with `--fail-closed`, else `Ignore`. */
  failurePolicy?: 'Fail' | 'Ignore';
  /** On the label that holds a namespace's name. */
  namespaceSelector?: Requirement;
  objectSelector?: Requirement;
  /** For targets whose own scope is not known. */
  scope?: 'Namespaced' | 'Cluster';
  createOnly?: boolean;
  /** CEL that spares a mutating rule the creates on which it has nothing to do. Older API servers ignore it. */
  onCreate?: string;
  /** Likewise for updates. Default: those of objects that we once changed. */
  onUpdate?: string;
  /** Left out on an API server without `matchConditions`, where it would select far too much. */
  needsConditions?: boolean;
  /** Likewise, but only while its rules are off and it merely restores what they once added. */
  needsConditionsWhenOff?: boolean;
}

/** What a rule may know of a request. */
export interface Attributes {
  request: AdmissionRequest;
  target: Target;
  settings: Settings;
  ownerKinds: readonly GroupKind[];
  cluster: Omit<ClusterState, 'owner' | 'mayUpdateFinalizers' | 'read'>;
  /** Read once a request, with the requester's rights. */
  owner(owner: ObjectRef): Promise<Lookup>;
  mayUpdateFinalizers(owner: ObjectRef): Promise<boolean>;
  /** The metadata of the controller that an owner reference names, read with the webhook's own rights. */
  controller(reference: Json): Promise<JsonObject | undefined>;
  /** An object in the request's namespace or in none, likewise. One that `lasts` may be a few seconds old. */
  read(kind: GroupKind, name: string, lasts?: (object: JsonObject) => boolean): Promise<JsonObject | undefined>;
  /** For a rule that steps in where another does not act. */
  modeOf(other: Rule): Mode;
}

/** A value for a field that has none. */
export interface Edit {
  path: Path;
  value: Json;
}

export interface Violation {
  field: Path;
  severity: 'deny' | 'warn';
  /** Names the field, its value and what is expected. */
  message: string;
  /** All that the verdict depends on, which the ratchet compares. Default: the value of `field`. */
  value?: Json;
  /** Replaces the rule's default mode. One that the settings give comes first. */
  mode?: Mode;
  /** The reason of the refusal. Default: `Forbidden`. */
  reason?: 'Invalid' | 'Forbidden' | 'Unauthorized' | 'RequestEntityTooLarge';
  /** What to record in place of a message that may quote any value. Only the writer sees `message`. */
  recorded?: string;
}

export interface MutationResult {
  /** Why the rule edits or, with no edits, why it skips. A rule that does not apply gives none. */
  reason?: string;
  /** Earlier edits of this rule to take away, before `edits` are made. */
  withdrawn?: Edit[];
  edits?: Edit[];
  violations?: Violation[];
  /** For the record: one word for what decided, and the images of the workload. */
  evidence?: string;
  images?: string[];
  /** Set when the result would differ if an object that is missing now existed. Says how. */
  provisional?: string;
}

/** An update of an object that a rule once changed. */
export interface Update {
  object: JsonObject;
  stored: JsonObject;
  /** The rule's earlier edits, as they stand in `stored`. */
  added: Edit[];
  /** Those that `object` still has, where it has them. */
  kept: Edit[];
  /** The request dropped our markers, as a `replace` with the original manifest does. */
  lostMarkers: boolean;
}

interface RuleBase {
  id: string;
  description: string;
  match: readonly Match[];
  /** More matches, which the settings ask for. */
  configuredMatch?(settings: Settings): Match[];
  defaultMode: Mode;
  /** Identifies a rule that came from a file. It counts in the hash of the settings. */
  hash?: string;
  /** What the webhook must be allowed to `get` while the rule is on, besides owners. */
  reads?: readonly Resource[];
  /** What `scan` cannot know, so that it leaves the rule out. */
  needs?: readonly ('requester' | 'oldObject')[];
  /** What `scan` advises for a stored object. `unfilled` tells a missing edit from a violation. */
  remedy?: string | ((object: JsonObject, unfilled: boolean) => string);
  /** Fields of other objects that the rule copies, and whose values differ in each cluster, as a uid does. */
  assignedByCluster?: readonly Path[];
  /** Violations that only a stored object can have, for `scan`. */
  inspect?(stored: JsonObject, attributes: Attributes): Promise<(Violation & { remedy: string })[]>;
}

/** Decides on CREATE. On UPDATE the engine only restores what the rule once added. */
export interface MutatingRule extends RuleBase {
  phase: 'mutate';
  /** The paths that it may fill. `*` stands for any one key or index. */
  writes: readonly Path[];
  /** Those of `writes` where the empty string means unset. In a label it is a value. */
  unsetWhenEmpty?: readonly Path[];
  /** Fields that a manifest may declare, that this rule adds to, and that server-side apply treats as one value. */
  atomicFields?: readonly Path[];
  /** An object that this rule changes, which `doctor` sends as a dry run. */
  probe?: JsonObject;
  /** False for an object that is none of the rule's business, so that not even an exemption is recorded. */
  applies?(object: JsonObject, attributes: Attributes, added: Edit[]): boolean;
  /** `added` is what the object's markers say that this rule added, as after another webhook's change or an export. */
  mutate(object: JsonObject, attributes: Attributes, added: Edit[]): MutationResult | Promise<MutationResult>;
  /** True for an update of an unmarked object that `mutate` should see as if it were new. */
  mutatesUpdate?(stored: JsonObject, object: JsonObject): boolean;
  /** Replaces the engine's way of restoring, unless it returns undefined. */
  restore?(update: Update, attributes: Attributes): Promise<MutationResult | undefined>;
}

export interface ValidatingRule extends RuleBase {
  phase: 'validate';
  /** The rule excuses what the stored object had by itself. */
  ratchets?: boolean;
  validate(object: JsonObject, attributes: Attributes): Violation[] | Promise<Violation[]>;
}

export type Rule = MutatingRule | ValidatingRule;
export type Phase = Rule['phase'];
export const PHASES: readonly Phase[] = ['mutate', 'validate'];
