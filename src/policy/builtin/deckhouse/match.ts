import { type Resource, resourceOf } from '../../../kube/kinds.ts';
import type { Match } from '../../rule.ts';

export const NODE_GROUP: Resource = resourceOf('deckhouse.io/v1', 'NodeGroup', false);
export const NODE_GROUPS: Match = { name: 'nodegroups', targets: [NODE_GROUP] };
export const NODE_GROUP_STATUSES: Match = { name: 'nodegroup-statuses', targets: [NODE_GROUP], subresource: 'status' };
