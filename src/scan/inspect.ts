// What is amiss with a stored object: whatever the webhook would fill or refuse if it were written today.

import type { Change, Finding, Outcome } from '../admission/decision.ts';
import { statusWrite, type Webhook } from '../check/api-server.ts';
import { creation } from '../check/requests.ts';
import { kindOf } from '../cluster/file-facts.ts';
import { OWNER_FORBIDDEN } from '../cluster/snapshot-owners.ts';
import { type ClusterState, LookupError } from '../kube/cluster-state.ts';
import { show } from '../kube/format.ts';
import { isObject, type Json, type JsonObject, listAt, textAt } from '../kube/json.ts';
import { familyOf, sameKind } from '../kube/kinds.ts';
import { OWNER_REFERENCES, uidOf } from '../kube/metadata.ts';
import { ownerReference } from '../policy/builtin/owner/owner-reference.ts';
import type { Settings } from '../policy/settings.ts';
import { TIMEOUT_SECONDS } from '../policy/webhook-entries.ts';
import { remedyFor, STALE_OWNER_REMEDY } from './remedies.ts';

export interface Flaw {
  /** `fail` is what a rule in `enforce` mode would have filled or refused. */
  result: 'fail' | 'warn';
  rule: string;
  problem: string;
  remedy: string;
  /** What the webhook would have added. */
  missing?: Change[];
}

export interface Inspector {
  webhook: Webhook;
  facts: ClusterState;
  settings: Settings;
}

const FAILING: readonly Outcome[] = ['denied', 'mutated', 'error'];

function flawOf({ rule, outcome, reason, proposed }: Finding, changes: readonly Change[], object: JsonObject): Flaw {
  const missing = outcome === 'mutated' ? changes.filter((change) => change.rule === rule) : proposed;
  const problem = missing ? `not filled in: ${reason}` : reason;
  return {
    result: FAILING.includes(outcome) ? 'fail' : 'warn',
    rule,
    problem,
    remedy: remedyFor(rule, object, !!missing),
    missing,
  };
}

/** Why the garbage collector will not find the owner that a reference names, if that is so. */
async function staleness(reference: Json, { facts, settings }: Inspector): Promise<string | undefined> {
  const query = { ...kindOf(reference as JsonObject), name: textAt(reference, ['name']) ?? '', namespace: undefined };
  if (!settings.ownerKinds.some((kind) => sameKind(kind, query))) return undefined;
  const lookup = await facts.owner(query, { user: {}, timeoutMs: TIMEOUT_SECONDS * 1000 }).catch((error) => {
    if (!(error instanceof LookupError)) throw error;
  });
  const owner = `its owner, ${query.kind} ${show(query.name)},`;
  if (lookup?.state === 'missing') return `${owner} no longer exists`;
  if (lookup?.state === 'namespaced') return `${owner} is namespaced, but this object is not`;
  const replaced = lookup?.state === 'found' && uidOf(lookup.object) !== textAt(reference, ['uid']);
  return replaced ? `${owner} now has another uid` : undefined;
}

/** The webhook leaves a reference that is already there alone, so no rule says this. */
async function staleOwners(group: JsonObject, inspector: Inspector): Promise<Flaw[]> {
  const mode = inspector.settings.modeOf(ownerReference);
  const flaws: Flaw[] = [];
  for (const reference of mode === 'off' ? [] : listAt(group, OWNER_REFERENCES)) {
    const problem = await staleness(reference, inspector);
    const result = mode === 'enforce' ? 'fail' : 'warn';
    if (problem) flaws.push({ result, rule: ownerReference.id, problem, remedy: STALE_OWNER_REMEDY });
  }
  return flaws;
}

/** `complete` is false when a rule needed an owner that the caller may not read. */
export async function inspect(stored: JsonObject, inspector: Inspector): Promise<{ flaws: Flaw[]; complete: boolean }> {
  const { webhook } = inspector;
  const { status, ...object } = stored;
  const request = { ...creation(object, { username: undefined, namespace: '' }), dryRun: false };
  // The object is judged as it is stored, and not as the webhook would have mended it.
  const calls = [await webhook('mutate', request), await webhook('validate', request)];
  if (isObject(status)) calls.push(await webhook('validate', statusWrite(request, object, status)));

  const flaws = familyOf(request.kind) === 'TaskGroup' ? await staleOwners(object, inspector) : [];
  let complete = true;
  for (const { decision } of calls) {
    for (const finding of decision.findings) {
      if (finding.reason === OWNER_FORBIDDEN) complete = false;
      else if (finding.outcome !== 'skipped') flaws.push(flawOf(finding, decision.changes, stored));
    }
  }
  return { flaws, complete };
}
