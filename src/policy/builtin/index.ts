import type { Rule } from '../rule.ts';
import { nodeGroupStatus } from './deckhouse/nodegroup-status.ts';
import { jobSelectorLabels } from './job/job-selector-labels.ts';
import { jobStatus } from './job/job-status.ts';
import { operationSpec } from './kubeadm/operation-spec.ts';
import { taskGroupLabels } from './kubeadm/taskgroup-labels.ts';
import { taskGroupNodeSelector } from './kubeadm/taskgroup-node-selector.ts';
import { taskGroupSpec } from './kubeadm/taskgroup-spec.ts';
import { taskGroupStatus } from './kubeadm/taskgroup-status.ts';
import { jobOsLabel } from './os/job-os-label.ts';
import { ownerReference } from './owner/owner-reference.ts';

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
