import { at, isAbsent, type Json, listAt, type Path, textEntriesAt } from '../../../kube/json.ts';
import { asLabelValue, LABELS, nameOf } from '../../../kube/metadata.ts';

const PREFIX = 'operator.kubeadm.x-k8s.io/';
export const OPERATION_LABEL = `${PREFIX}operation`;
/** A random id that the operator gives an Operation. It is not `metadata.uid`. */
export const UID_LABEL = `${PREFIX}uid`;
export const STEP_LABEL = `${PREFIX}taskgroup`;
export const ORDER_LABEL = `${PREFIX}order`;

export const WORKFLOW: Path = ['spec', 'custom', 'workflow'];

/** When an Operation has several, the first of these wins. */
export const DESCRIPTORS = ['renewCertificates', 'upgrade', 'custom'] as const;
export type Descriptor = (typeof DESCRIPTORS)[number];

// The misspelt name is the operator's own.
export const COMMANDS: readonly string[] = [
  'preflight',
  'upgradeKubeadm',
  'kubeadmUpgradeApply',
  'kubeadmUpgradeNode',
  'upgradeKubeletAndKubeactl',
  'kubeadmRenewCertificates',
  'kubectlDrain',
  'kubectlUncordon',
  'pass',
  'fail',
  'wait',
];

export const NODE_CHOICES = ['control-plane', 'first-control-plane', 'other-control-plane', 'workers'] as const;
export type NodeChoice = (typeof NODE_CHOICES)[number];

export interface Step {
  step: string;
  order: string;
  /** Only the built-in plans choose nodes. */
  nodes?: NodeChoice;
}

const BUILT_IN_PLANS: Record<Exclude<Descriptor, 'custom'>, readonly Step[]> = {
  renewCertificates: [{ order: '01', step: 'renew-cp', nodes: 'control-plane' }],
  upgrade: [
    { order: '01', step: 'upgrade-cp-1', nodes: 'first-control-plane' },
    { order: '02', step: 'upgrade-cp-n', nodes: 'other-control-plane' },
    // The operator numbers two steps 02.
    { order: '02', step: 'upgrade-w', nodes: 'workers' },
  ],
};

export function descriptorsOf(operation: Json | undefined): Descriptor[] {
  return DESCRIPTORS.filter((descriptor) => !isAbsent(at(operation, ['spec', descriptor])));
}

/** The step that the operator expects a group of this name to be, if it plans one. */
export function plannedStep(operation: Json | undefined, groupName: string | undefined): Step | undefined {
  const [descriptor] = descriptorsOf(operation);
  if (!descriptor || !groupName) return undefined;
  if (descriptor !== 'custom') {
    return BUILT_IN_PLANS[descriptor].find(({ order, step }) => groupName === `${nameOf(operation)}-${order}-${step}`);
  }
  const index = listAt(operation, WORKFLOW).findIndex((entry) => nameOf(entry) === groupName);
  return index < 0 ? undefined : customStep(groupName, index);
}

export function customStep(groupName: string, index: number): Step {
  return { step: groupName, order: String(index + 1).padStart(2, '0') };
}

/** What each planned group takes from its Operation. The operator sets `operation` only where it is absent. */
export function inheritedLabels(operationName: string, operation: Json | undefined): Map<string, string> {
  return new Map([[OPERATION_LABEL, asLabelValue(operationName)], ...textEntriesAt(operation, LABELS)]);
}

/** The step in a name of the form `<operation>-<NN>-<step>`. */
export function stepFromName(operationName: string, groupName: string): Step | undefined {
  if (!groupName.startsWith(`${operationName}-`)) return undefined;
  const [, order, step] = /^(\d\d)-(.+)$/.exec(groupName.slice(operationName.length + 1)) ?? [];
  return order && step ? { order, step } : undefined;
}
