import { jobOsLabel } from './job-os-label.ts';
import { jobSelectorLabels } from './job-selector-labels.ts';
import { jobStatus } from './job-status.ts';
import { nodeGroupStatus } from './nodegroup-status.ts';
import { operationSpec } from './operation-spec.ts';
import { ownerReference } from './owner-reference.ts';
import type { Rule } from './parts/rule.ts';
import { taskGroupLabels } from './taskgroup-labels.ts';
import { taskGroupNodeSelector } from './taskgroup-node-selector.ts';
import { taskGroupSpec } from './taskgroup-spec.ts';
import { taskGroupStatus } from './taskgroup-status.ts';

/** Every rule, in the order that it runs. A rule sees the edits of those before it. */
export const RULES: readonly Rule[] = [
  jobOsLabel,
  jobSelectorLabels,
  ownerReference,
  taskGroupLabels,
  taskGroupNodeSelector,
  nodeGroupStatus,
  taskGroupStatus,
  jobStatus,
  taskGroupSpec,
  operationSpec,
];
