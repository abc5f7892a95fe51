// What a rule is. Rules know nothing of modes, exemptions or the ratchet: the engine applies those.

import type { ClusterState, Lookup, ObjectRef } from '../kube/cluster-state.ts';
import type { Json, JsonObject, Path } from '../kube/json.ts';
import type { GroupKind, Resource } from '../kube/kinds.ts';
import type { AdmissionRequest } from '../kube/review.ts';
import type { Requirement } from '../kube/selectors.ts';

export const MODES = ['enforce', 'warn', 'audit', 'off'] as const;
export type Mode = (typeof MODES)[number];

/** The settings, with every default filled in. */
export interface Settings {
  defaultOs: string;
  rules: Record<string, Mode>;
  exempt: { namespaces: string[]; users: string[] };
  owners: { kinds: string[] };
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
}

/** What a rule may know of a request. */
export interface Attributes {
  request: AdmissionRequest;
  target: Target;
  settings: Settings;
  ownerKinds: readonly GroupKind[];
  cluster: Omit<ClusterState, 'owner' | 'mayUpdateFinalizers'>;
  /** Read once a request, with the requester's rights. */
  owner(owner: ObjectRef): Promise<Lookup>;
  mayUpdateFinalizers(owner: ObjectRef): Promise<boolean>;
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
}

export interface MutationResult {
  /** Why the rule edits or, with no edits, why it skips. A rule that does not apply gives none. */
  reason?: string;
  /** Earlier edits of this rule to take away, before `edits` are made. */
  withdrawn?: Edit[];
  edits?: Edit[];
  violations?: Violation[];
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
  defaultMode: Mode;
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
  mutate(object: JsonObject, attributes: Attributes): MutationResult | Promise<MutationResult>;
  /** Replaces the engine's way of restoring, unless it returns undefined. */
  restore?(update: Update, attributes: Attributes): Promise<MutationResult | undefined>;
}

export interface ValidatingRule extends RuleBase {
  phase: 'validate';
  validate(object: JsonObject, attributes: Attributes): Violation[] | Promise<Violation[]>;
}

export type Rule = MutatingRule | ValidatingRule;
export type Phase = Rule['phase'];
export const PHASES: readonly Phase[] = ['mutate', 'validate'];
