// Creates each generated workload with and without the webhook, and lets the real scheduler judge.

import fc from 'fast-check';
import { create } from '../../harness/cluster-suite.ts';
import { OLD } from '../../harness/programs.ts';
import { EVERY_KIND, PODS_ONLY, type Stage } from '../stage.ts';
import { requiredOs, workload } from '../workloads.ts';
import { nodesOf, pools } from './clusters.ts';
import { plans, sendAll } from './plans.ts';
import { resultOf } from './results.ts';
import { SHARED_OBJECTS } from './traits.ts';

const SETTINGS = [EVERY_KIND, {}, EVERY_KIND, PODS_ONLY];

async function runCluster(stage: Stage, seed: number, size: number) {
  const [layout] = fc.sample(pools, { seed, numRuns: 1, unbiased: true });
  // The oldest API server has no spec.os, and drops it before any webhook is called.
  const exists = (trait: string) => stage.cluster.version !== OLD || !trait.includes('spec.os');
  const all = fc
    .sample(plans, { seed, numRuns: size, unbiased: true })
    .map((plan) => ({ ...plan, traits: plan.traits.filter(exists) }));
  const [nodes, settings] = [nodesOf(layout), SETTINGS[seed % SETTINGS.length]];
  await stage.reset(nodes);
  for (const { metadata } of nodes) {
    const peer = { pod: { nodeName: metadata.name }, template: { labels: { peer: metadata.labels.pool } } };
    await create(stage.cluster, workload('Pod', stage.uniqueName(), peer));
  }
  const webhook = await stage.webhook(settings);
  const sent = await sendAll(stage, all);
  await stage.outcomes(sent);
  await stage.stopWebhook();
  const withoutUs = await stage.outcomes(await sendAll(stage, all));
  // Read again, since a pod may have been unschedulable only until the scheduler saw its volume.
  const withUs = await stage.outcomes(sent);
  const records = webhook.records();
  return Promise.all(
    all.map(async (plan, index) => {
      const trial = { plan, nodes, settings, withUs: withUs[index], withoutUs: withoutUs[index] };
      const { why, nodes: bound, pod } = trial.withUs;
      const findings = records
        .filter((record) => (record.name ?? record.generateName)?.startsWith(sent[index].manifest.metadata.name))
        .flatMap((record) => record.findings);
      const details = {
        seed,
        ...plan,
        settings,
        bound,
        required: pod && requiredOs(pod),
        why,
        findings,
        pools: layout,
      };
      return { result: await resultOf(stage, trial), details };
    }),
  );
}

/** One cluster for each seed, with `size` workloads in each. A fault names its seed, which reproduces it alone. */
export async function runDifferential(stage: Stage, seeds: number[], size: number) {
  for (const object of SHARED_OBJECTS) await create(stage.cluster, object);
  const counts: Record<string, number> = {};
  const faults: string[] = [];
  for (const seed of seeds) {
    for (const { result, details } of await runCluster(stage, seed, size)) {
      counts[result] = (counts[result] ?? 0) + 1;
      if (result.startsWith('FAULT')) faults.push(`${result} ${JSON.stringify(details)}`);
    }
  }
  return { counts, faults };
}
