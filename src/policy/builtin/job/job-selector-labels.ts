// With manualSelector, the API server refuses a Job whose template lacks the selector's labels.
// The selector itself is never filled: one made from the template could adopt, and later delete, a stranger's pod.
// Fills: spec.template.metadata.labels.

import { at, type JsonObject, textEntriesAt } from '../../../kube/json.ts';
import { SELECTOR_LABELS, TEMPLATE_LABELS } from '../../../kube/metadata.ts';
import { missingLabels } from '../../label-edits.ts';
import type { MutatingRule, Proposal } from '../../rule.ts';

export const jobSelectorLabels: MutatingRule = {
  id: 'job-selector-labels',
  description: "Copies a manual selector's labels into the Job's template",
  phase: 'mutate',
  families: ['Job'],
  defaultMode: 'enforce',
  writes: [[...TEMPLATE_LABELS, '*']],
  propose,
};

function propose(job: JsonObject): Proposal {
  if (at(job, ['spec', 'manualSelector']) !== true) return {};
  const edits = missingLabels(job, [TEMPLATE_LABELS], textEntriesAt(job, SELECTOR_LABELS));
  return edits.length ? { edits, reason: "the template lacks labels of the Job's manual selector" } : {};
}
