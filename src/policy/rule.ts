import type { ClusterState, OwnerLookup, OwnerQuery } from '../kube/cluster-state.ts';
import type { Json, JsonObject, Path } from '../kube/json.ts';
import type { Family, GroupKind } from '../kube/kinds.ts';

export const MODES = ['enforce', 'warn', 'audit', 'off'] as const;
export type Mode = (typeof MODES)[number];

/** What a rule may know of a request, besides its object. */
export interface Context {
  family: Family;
  /** Absent for a cluster-scoped object. */
  namespace: string | undefined;
  dryRun: boolean;
  defaultOs: string;
  ownerKinds: readonly GroupKind[];
  cluster: Pick<ClusterState, 'version' | 'nodes' | 'namespace' | 'runtimeClass'>;
  /** Read once a request, with the requester's rights. */
  owner(query: OwnerQuery): Promise<OwnerLookup>;
  mayUpdateFinalizers(owner: OwnerQuery): Promise<boolean>;
}

/** A value for a field that has none. */
export interface Edit {
  path: Path;
  value: Json;
}

export interface Problem {
  severity: 'deny' | 'warn';
  /** Names the field, its value and what is expected. */
  message: string;
  /** What was judged, where the message does not spell it out whole. The ratchet compares it. */
  value?: Json;
}

/** What a mutating rule makes of a new object. */
export interface Proposal {
  /** Why it edits or, with no edits, why it skips. A rule that does not apply gives none. */
  reason?: string;
  edits?: Edit[];
  problems?: Problem[];
}

/** An update of an object in which a rule once filled some paths. */
export interface Update {
  object: JsonObject;
  stored: JsonObject;
  /** This rule's earlier edits, with the values that are stored now. */
  filled: Edit[];
  /** The request dropped our markers, as a `replace` with the original manifest does. */
  lostMarkers: boolean;
}

export interface Revision {
  /** What to put back. */
  edits: Edit[];
  /** Set when the rule takes its earlier edits away instead. */
  withdrawBecause?: string;
}

interface RuleBase {
  id: string;
  description: string;
  families: readonly Family[];
  defaultMode: Mode;
}

/** Decides on CREATE. On UPDATE the engine only restores what the rule once filled. */
export interface MutatingRule extends RuleBase {
  phase: 'mutate';
  /** The paths that it may fill. `*` stands for any one key or index. */
  writes: readonly Path[];
  /** Those of `writes` where the empty string means unset. In a label it is a value. */
  unsetWhenEmpty?: readonly Path[];
  /** Fields that a manifest may declare, that this rule adds to, and that server-side apply treats as one value. */
  atomicFields?: readonly Path[];
  propose(object: JsonObject, context: Context): Proposal | Promise<Proposal>;
  /** Overrides the engine's way of restoring, when it returns something. */
  revise?(update: Update, context: Context): Promise<Revision | undefined>;
}

/** Judges each CREATE and UPDATE of the main resource, of its status subresource, or of both. */
export interface ValidatingRule extends RuleBase {
  phase: 'validate';
  parts: readonly ('main' | 'status')[];
  judge(object: JsonObject, context: Context): Problem[] | Promise<Problem[]>;
}

export type Rule = MutatingRule | ValidatingRule;
export type Phase = Rule['phase'];
