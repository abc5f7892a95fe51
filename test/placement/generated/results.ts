// Compares what became of a generated workload with and without the webhook.

import { BETA_OS, OS } from '../../harness/objects.ts';
import { OLD } from '../../harness/programs.ts';
import type { Outcome } from '../outcomes.ts';
import type { Stage } from '../stage.ts';
import { requiredOs } from '../workloads.ts';
import { RUNS } from './clusters.ts';
import { onLinuxOnly, type Plan, sendAll, TRAITS } from './plans.ts';
import { NAMESPACES, OS_TRAITS, type Trait } from './traits.ts';

interface Trial {
  plan: Plan;
  nodes;
  settings: object;
  withUs: Outcome;
  withoutUs: Outcome;
}

const runs = (nodes, name: string) => nodes.find(({ metadata }) => metadata.name === name)?.metadata.labels[RUNS];
const isOnWindows = ({ nodes }: Outcome, all) => nodes.some((name) => runs(all, name) === 'windows');
const traitsOf = ({ traits, namespace }: Plan): Trait[] => [
  ...traits.map((name) => TRAITS[name]),
  NAMESPACES[namespace] ?? {},
];

/** Asks the scheduler, with the webhook stopped, whether a Linux node would take such a pod. */
async function fitsLinux(stage: Stage, plan: Plan, key = RUNS) {
  const [{ nodes }] = await stage.outcomes(
    await sendAll(stage, [{ ...plan, way: 'Pod' }], (parts) => onLinuxOnly(parts, key)),
  );
  return nodes.length > 0;
}

async function whyStranded(stage: Stage, { plan, withUs, withoutUs }: Trial) {
  const added = withUs.pod && requiredOs(withUs.pod).filter((os) => !requiredOs(withoutUs.pod).includes(os));
  // A DaemonSet that fits no node has no pod to show its choice.
  const asked = traitsOf(plan).some(({ asks }) => asks && (added?.includes(asks) ?? plan.way === 'DaemonSet'));
  if (asked && !withUs.refused) return 'waits for the OS that it asked for';
  const needs = traitsOf(plan).flatMap((trait) => trait.needs ?? []);
  const modest = { ...plan, traits: plan.traits.filter((name) => !TRAITS[name].needs) };
  if (needs.length && added?.includes('linux') && (await fitsLinux(stage, modest)))
    return `waits for ${needs.includes('distance') ? 'distance from other pods' : 'CPU or memory'} on Linux`;
  return withUs.refused ? 'FAULT: refused' : 'FAULT: unschedulable';
}

const hasRuleOn = ({ plan, settings }: Trial) => 'rules' in settings || plan.way.endsWith('Job');

/** Whether it states one OS, says nothing else of the matter, and yet runs on the other. */
function isOverruled(trial: Trial) {
  const { plan, nodes, withUs } = trial;
  const [{ asks } = {} as Trait, ...more] = plan.traits.flatMap((name) => OS_TRAITS[name] ?? []);
  const isPinned = plan.traits.includes('names node b0') || /pinned-to-windows|none/.test(plan.namespace);
  const lacksLabel = nodes.some(({ metadata }) => !metadata.labels[OS] || !metadata.labels[BETA_OS]);
  if (!asks || more.length || isPinned || lacksLabel || !hasRuleOn(trial)) return false;
  return withUs.nodes.some((name) => runs(nodes, name) !== asks);
}

async function whyOnWindows(stage: Stage, trial: Trial) {
  const { plan, nodes } = trial;
  if (traitsOf(plan).some(({ excuses }) => (typeof excuses === 'function' ? excuses(nodes) : excuses)))
    return 'on Windows, with a sign or a doubt';
  if (!hasRuleOn(trial)) return 'on Windows, with its rule off';
  if (!(await fitsLinux(stage, plan))) return 'on Windows, since no Linux node fits';
  const isLabelled = await fitsLinux(stage, plan, stage.cluster.version === OLD ? BETA_OS : OS);
  return isLabelled ? 'FAULT: on Windows' : "on Windows, since the Linux nodes that fit lack the version's OS label";
}

/** A result that breaks a promise starts with FAULT. */
export async function resultOf(stage: Stage, trial: Trial) {
  const { plan, nodes, withUs, withoutUs } = trial;
  if (!withoutUs.nodes.length) return withoutUs.refused ? 'refused without us too' : 'unschedulable without us';
  if (!withUs.nodes.length) return whyStranded(stage, trial);
  // The kubelet refuses a pod that names its node and requires another OS.
  const added = requiredOs(withUs.pod).filter((os) => !requiredOs(withoutUs.pod).includes(os));
  const isWrong = added.some(
    (os) => os !== runs(nodes, withUs.nodes[0]) && !traitsOf(plan).some(({ asks }) => asks === os),
  );
  if (plan.traits.includes('names node b0') && isWrong) return 'FAULT: contradicts its node';
  if (isOverruled(trial)) return 'FAULT: not on the OS that it states';
  if (isOnWindows(withUs, nodes)) return whyOnWindows(stage, trial);
  return isOnWindows(withoutUs, nodes) ? 'on Linux, and on Windows without us' : 'on Linux either way';
}
