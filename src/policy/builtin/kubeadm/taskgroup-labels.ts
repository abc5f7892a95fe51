// An Operation finds its groups by labels, and a group finds its tasks by a selector. One set of labels
// in all three places makes both work, and keeps a group off other groups' tasks.
// Writes: metadata.labels, spec.selector.matchLabels, spec.template.metadata.labels.

import { show } from '../../../kube/format.ts';
import { at, type JsonObject, textEntriesAt } from '../../../kube/json.ts';
import { asLabelValue, LABELS, nameOf, SELECTOR, SELECTOR_LABELS, TEMPLATE_LABELS } from '../../../kube/metadata.ts';
import { isEmptySelector, selectorRequirements, soleValue } from '../../../kube/selectors.ts';
import { missingLabels } from '../../label-edits.ts';
import type { Attributes, MutatingRule, MutationResult } from '../../rule.ts';
import { type GroupOperation, operationOf } from '../owner/requested-owners.ts';
import { OPERATION, TASK_GROUPS } from './match.ts';
import { inheritedLabels, ORDER_LABEL, plannedStep, STEP_LABEL, stepFromName, UID_LABEL } from './plan.ts';

const GROUP_LABEL = 'kube-usher.io/group';

export const taskGroupLabels: MutatingRule = {
  id: 'taskgroup-labels',
  description: "Fills one set of labels into a TaskGroup's metadata, selector and template",
  phase: 'mutate',
  match: TASK_GROUPS,
  reads: [OPERATION],
  defaultMode: 'enforce',
  writes: [LABELS, SELECTOR_LABELS, TEMPLATE_LABELS].map((map) => [...map, '*']),
  remedy: 'Delete the group and create it again, so that the webhook fills its labels and selector.',
  assignedByCluster: [[...LABELS, UID_LABEL]],
  mutate,
};

type LabelSet = MutationResult & { labels: Map<string, string> };

async function mutate(group: JsonObject, attributes: Attributes): Promise<MutationResult> {
  const name = nameOf(group);
  const operation = await operationOf(group, attributes);
  const hasSelector = !isEmptySelector(at(group, SELECTOR));

  // A group that a controller wrote out in full must not be taken for a stray just because its plan is out of sight.
  if (hasSelector && (!operation || (operation.referenced && !operation.object))) {
    const edits = missingLabels(group, [TEMPLATE_LABELS], textEntriesAt(group, SELECTOR_LABELS));
    return edits.length ? { edits, reason: "the template lacks labels of the group's selector" } : {};
  }
  if (!operation && !name) return { reason: 'it has no name yet to make a selector from' };

  const { labels, ...explanation } = operation ? operationLabels(operation, name) : ownLabels(name ?? '');
  adoptUserValues(labels, group);
  // Without the name, the selector would match the tasks of the Operation's other groups.
  const maps = name ? [LABELS, SELECTOR_LABELS, TEMPLATE_LABELS] : [LABELS, TEMPLATE_LABELS];
  const edits = missingLabels(group, maps, labels);
  return edits.length ? { edits, ...explanation } : {};
}

function ownLabels(name: string): LabelSet {
  const labels = new Map([STEP_LABEL, GROUP_LABEL].map((key) => [key, asLabelValue(name)]));
  return { labels, reason: 'it has no Operation and an empty selector' };
}

function operationLabels(operation: GroupOperation, name: string | undefined): LabelSet {
  const labels = inheritedLabels(operation.name, operation.object);
  const planned = plannedStep(operation.object, name);
  // The operator fails an Operation when a group outside its plan carries all of its labels.
  if (!planned) labels.delete(UID_LABEL);
  if (name) {
    const step = planned ?? stepFromName(operation.name, name);
    labels.set(STEP_LABEL, asLabelValue(step?.step ?? name));
    if (step) labels.set(ORDER_LABEL, step.order);
    if (!planned) labels.set(GROUP_LABEL, asLabelValue(name));
  }
  const relation = planned ? `is step ${planned.order} of` : 'is outside the plan of';
  const provisional = operation.object ? undefined : "its labels and nodes depend on its Operation's plan";
  return { labels, reason: `it ${relation} Operation ${show(operation.name)}`, provisional };
}

/** Where the user's values differ, the selector's wins and then the template's, so that those two agree. */
function adoptUserValues(labels: Map<string, string>, group: JsonObject): void {
  const selected = selectorRequirements(at(group, SELECTOR)).map((each) => [each.key, soleValue(each)] as const);
  for (const [key, value] of [...textEntriesAt(group, LABELS), ...textEntriesAt(group, TEMPLATE_LABELS), ...selected]) {
    if (value !== undefined && labels.has(key)) labels.set(key, value);
  }
}
