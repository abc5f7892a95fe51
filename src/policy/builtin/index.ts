import { CRON_JOB, formatGroupKind, isBuiltIn, type Resource } from '../../kube/kinds.ts';
import type { Rule } from '../rule.ts';
import { NODE_GROUP } from './deckhouse/match.ts';
import { nodeGroupStatus } from './deckhouse/nodegroup-status.ts';
import { jobSelectorLabels } from './job/job-selector-labels.ts';
import { jobStatus } from './job/job-status.ts';
import { GROUP_KINDS, OPERATION } from './kubeadm/match.ts';
import { operationSpec } from './kubeadm/operation-spec.ts';
import { taskGroupLabels } from './kubeadm/taskgroup-labels.ts';
import { taskGroupNodeSelector } from './kubeadm/taskgroup-node-selector.ts';
import { taskGroupSpec } from './kubeadm/taskgroup-spec.ts';
import { taskGroupStatus } from './kubeadm/taskgroup-status.ts';
import { daemonSetOsLabel } from './os/daemonset-os-label.ts';
import { jobOsLabel } from './os/job-os-label.ts';
import { podOsLabel } from './os/pod-os-label.ts';
import { ownerReference } from './owner/owner-reference.ts';

/** Every rule, in the order that it runs. A rule sees the edits of those before it. */
export const BUILTIN_RULES: readonly Rule[] = [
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
  podOsLabel,
  daemonSetOsLabel,
];

export const DEFAULT_OWNER_KINDS: readonly string[] = [OPERATION, ...GROUP_KINDS, NODE_GROUP, CRON_JOB].map(
  formatGroupKind,
);

/** These are never looked for: discovery costs requests, and lags behind a new CRD. */
export const BUILTIN_RESOURCES: readonly Resource[] = [
  OPERATION,
  ...GROUP_KINDS,
  NODE_GROUP,
  ...(podOsLabel.reads ?? []).filter(isBuiltIn),
];
