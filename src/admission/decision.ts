import type { Json } from '../kube/json.ts';
import type { OverrideRef } from '../policy/overrides.ts';
import type { Mode, Violation } from '../policy/rule.ts';

/** In order of precedence: a decision's outcome is the first that any of its findings has. */
export const OUTCOMES = ['error', 'denied', 'mutated', 'would-deny', 'would-mutate', 'warned', 'skipped'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface Change {
  rule: string;
  /** A JSON pointer. */
  path: string;
  before?: Json;
  /** Absent when the field was removed. */
  after?: Json;
}

export interface Finding {
  rule: string;
  mode: Mode;
  outcome: Outcome;
  reason: string;
  /** What a rule in `warn` or `audit` mode would have changed. */
  proposed?: Change[];
  /** For an OS rule: one word for what decided, and the workload's images. */
  evidence?: string;
  images?: string[];
  /** The override that gave the mode. */
  override?: OverrideRef;
}

export interface Cause {
  violation?: Violation;
  error?: unknown;
  /** Why a mutation should not be written into a manifest. */
  provisional?: string;
}

export type PatchOperation = { op: 'add'; path: string; value: Json } | { op: 'remove'; path: string };

export interface Refusal {
  code: number;
  reason: string;
  message: string;
}

export interface Decision {
  /** Absent when there is nothing to say, and so nothing to record. */
  outcome: Outcome | undefined;
  /** Absent when the request is admitted. */
  refusal: Refusal | undefined;
  warnings: string[];
  findings: Finding[];
  patch: readonly PatchOperation[];
  /** The rules' part of the patch: all but our markers and `managedFields`. */
  changes: readonly Change[];
  /** The violation or error behind each finding that has one. Never recorded, since it may quote anything. */
  causes: ReadonlyMap<Finding, Cause>;
  /** What rules threw, other than failed look-ups. */
  crashes: { rule: string; error: unknown }[];
}
