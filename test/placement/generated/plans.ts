// Generated workloads: a way to create it, a namespace and a few traits.

import fc from 'fast-check';
import { create } from '../../harness/cluster-suite.ts';
import type { Stage } from '../stage.ts';
import { merged, oneOf, requiredTerms, WAYS, type Way } from '../workloads.ts';
import { FIT_TRAITS, NAMESPACES, OS_TRAITS, TOLERATIONS } from './traits.ts';

export const TRAITS = { ...OS_TRAITS, ...FIT_TRAITS, ...TOLERATIONS };
const CONCURRENT_CREATES = 5;

const some = (table: object, ...counts: number[]) =>
  fc
    .constantFrom(...counts)
    .chain((count) => fc.shuffledSubarray(Object.keys(table), { minLength: count, maxLength: count }));

export const plans = fc.record({
  way: fc.constantFrom('Job', ...Object.keys(WAYS)) as fc.Arbitrary<Way>,
  namespace: some(NAMESPACES, 0, 0, 0, 1).map(([name = 'default']) => name),
  traits: fc
    .tuple(some(OS_TRAITS, 0, 0, 0, 0, 1, 1, 2), some(FIT_TRAITS, 0, 1, 1, 1, 2), some(TOLERATIONS, 0, 0, 1))
    .map((groups) => groups.flat()),
});

export type Plan = typeof plans extends fc.Arbitrary<infer T> ? T : never;

/** The same pod, for nodes on which `key` is linux. */
export function onLinuxOnly(parts, key: string) {
  const terms = (requiredTerms(parts.pod ?? {}) ?? [{ matchExpressions: [] }])
    .filter((term) => Object.keys(term).length)
    .map((term) => merged(term, { matchExpressions: [oneOf(key, 'linux')] }));
  const required = { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: terms } };
  const { affinity = {} } = parts.pod ?? {};
  return { ...parts, pod: { ...parts.pod, affinity: { ...affinity, nodeAffinity: required } } };
}

async function send(stage: Stage, { way, namespace, traits }: Plan, change = (parts) => parts) {
  const name = stage.uniqueName();
  const chosen = traits.map((trait, index) => ({ ...TRAITS[trait], id: `${name}${index}` }));
  const createObjects = async (late: boolean) => {
    for (const { objects, id } of chosen.filter((trait) => Boolean(trait.late) === late)) {
      for (const object of objects?.(id, namespace) ?? []) await create(stage.cluster, object as never);
    }
  };
  const all = chosen.map(({ parts, id }) => (typeof parts === 'function' ? parts(id) : parts));
  await createObjects(false);
  const sent = await stage.send(way, change(merged({ metadata: { namespace } }, ...all)), name);
  await createObjects(true);
  return sent;
}

export async function sendAll(stage: Stage, all: Plan[], change?) {
  const sent = [];
  for (let start = 0; start < all.length; start += CONCURRENT_CREATES) {
    const batch = all.slice(start, start + CONCURRENT_CREATES);
    sent.push(...(await Promise.all(batch.map((plan) => send(stage, plan, change)))));
  }
  return sent;
}
