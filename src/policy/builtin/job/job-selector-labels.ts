// With manualSelector, the API server refuses a Job whose template lacks the selector's labels.
// The selector itself is never filled: one made from the template could adopt, and later delete, a stranger's pod.
// Writes: spec.template.metadata.labels.

import { at, type JsonObject, textEntriesAt } from '../../../kube/json.ts';
import { SELECTOR_LABELS, TEMPLATE_LABELS } from '../../../kube/metadata.ts';
import { missingLabels } from '../../label-edits.ts';
import type { MutatingRule, MutationResult } from '../../rule.ts';
import { JOBS, probeJob } from './match.ts';

export const jobSelectorLabels: MutatingRule = {
  id: 'job-selector-labels',
  description: "Copies a manual selector's labels into the Job's template",
  phase: 'mutate',
  match: JOBS,
  defaultMode: 'enforce',
  writes: [[...TEMPLATE_LABELS, '*']],
  remedy: 'Delete the Job and create it again.',
  probe: probeJob({ manualSelector: true, selector: { matchLabels: { 'kube-usher.io/probe': 'true' } } }),
  mutate,
};

function mutate(job: JsonObject): MutationResult {
  if (at(job, ['spec', 'manualSelector']) !== true) return {};
  const edits = missingLabels(job, [TEMPLATE_LABELS], textEntriesAt(job, SELECTOR_LABELS));
  return edits.length ? { edits, reason: "the template lacks labels of the Job's manual selector" } : {};
}
