import { type Resource, resourceOf } from '../../../kube/kinds.ts';
import type { Match } from '../../rule.ts';
import { UID_LABEL } from './plan.ts';

const API_VERSION = 'operator.kubeadm.x-k8s.io/v1alpha1';
export const OPERATION: Resource = resourceOf(API_VERSION, 'Operation', false);
export const GROUP_KINDS: Resource[] = ['TaskGroup', 'RuntimeTaskGroup'].map((kind) =>
  resourceOf(API_VERSION, kind, false),
);

const uidLabel = { key: UID_LABEL, values: [] };

// The operator writes groups while it drains nodes, ours among them. An unfilled group means every task and node.
// The operator's entry comes first, or a group that we give the label would be sent to us twice.
export const TASK_GROUPS: Match[] = [
  { name: 'operator-taskgroups', targets: GROUP_KINDS, objectSelector: { ...uidLabel, operator: 'Exists' } },
  {
    name: 'taskgroups',
    targets: GROUP_KINDS,
    objectSelector: { ...uidLabel, operator: 'DoesNotExist' },
    failurePolicy: 'Fail',
  },
];
export const TASK_GROUP_STATUSES: Match = { name: 'taskgroup-statuses', targets: GROUP_KINDS, subresource: 'status' };
export const OPERATIONS: Match = { name: 'operations', targets: [OPERATION] };
