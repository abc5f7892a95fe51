// The mutating phase of a CREATE.

import type { Edit, Mode, MutatingRule, Proposal } from '../policy/rule.ts';
import type { Case } from './attributes.ts';
import type { Change } from './decision.ts';
import { addError, addProblems, addSkip, type Mutation, NO_MUTATION } from './findings.ts';
import { type Mark, madeBy, markedEdits, markersFor, marksOf, withMarkers } from './markers.ts';
import type { Draft } from './patch.ts';
import { applyEdits, changesOf, MAX_EDITS } from './rule-edits.ts';

interface Progress {
  draft: Draft;
  changes: Change[];
}

interface Offer {
  rule: MutatingRule;
  mode: Mode;
  edits: Edit[];
  reason: string;
}

function take({ rule, mode, edits, reason }: Offer, progress: Progress, { verdict }: Case): void {
  if (edits.length > MAX_EDITS) {
    addProblems(verdict, rule, mode, [
      { severity: 'warn', message: `nothing added: it needs over ${MAX_EDITS} edits` },
    ]);
    return;
  }
  const edited = applyEdits(progress.draft, rule, edits);
  if (!edited) {
    addSkip(verdict, rule, mode, 'a field on its path has the wrong type, which is for the API server to refuse');
    return;
  }
  const changes = changesOf(rule, edits, progress.draft.object);
  if (mode !== 'enforce') {
    verdict.findings.push({ rule: rule.id, mode, outcome: 'would-mutate', reason, proposed: changes });
    return;
  }
  verdict.findings.push({ rule: rule.id, mode, outcome: 'mutated', reason });
  progress.draft = edited;
  progress.changes.push(...changes);
}

function consider(
  { rule, mode }: Pick<Offer, 'rule' | 'mode'>,
  { edits, problems, reason }: Proposal,
  progress: Progress,
  request: Case,
): void {
  if (edits?.length) take({ rule, mode, edits, reason: reason ?? rule.description }, progress, request);
  else if (reason) addSkip(request.verdict, rule, mode, reason);
  if (problems?.length) addProblems(request.verdict, rule, mode, problems);
}

/** When the API server calls again after another webhook's change, the first call's marks must stay. */
function earlierMarks({ object }: Case, rules: readonly MutatingRule[]): Mark[] {
  const marked = markedEdits(object);
  return rules.flatMap((rule) => marksOf(rule, madeBy(rule, marked)));
}

function mark({ draft, changes }: Progress, rules: readonly MutatingRule[], request: Case): Mutation {
  if (!changes.length) return NO_MUTATION;
  const marked = withMarkers(draft, markersFor([...earlierMarks(request, rules), ...changes]));
  if (marked) return { patch: marked.patch, changes };
  // An unmarked edit could not be restored, and the next apply would fail.
  for (const finding of request.verdict.findings.filter(({ outcome }) => outcome === 'mutated')) {
    finding.outcome = 'skipped';
    finding.reason = 'its annotations are malformed, or have no room for our markers';
  }
  return NO_MUTATION;
}

export async function fill(request: Case, rules: readonly MutatingRule[]): Promise<Mutation> {
  const { settings, context, exemption, verdict } = request;
  const progress: Progress = { draft: { object: request.object, patch: [] }, changes: [] };
  for (const rule of rules) {
    const mode = settings.modeOf(rule);
    if (mode === 'off') continue;
    try {
      const proposal = exemption ? { reason: exemption } : await rule.propose(progress.draft.object, context);
      consider({ rule, mode }, proposal, progress, request);
    } catch (error) {
      addError(verdict, rule, mode, error);
    }
  }
  return mark(progress, rules, request);
}
