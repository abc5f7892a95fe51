import { at, isObject, type Json, listAt } from './json.ts';

const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** A pod that lacks only these is waiting for room, which an autoscaler or a finished pod will make. */
const ORDINARY = ['cpu', 'memory', 'pods'];

/** A quantity such as `500m` or `2Gi`, as a number. One that is malformed is 0. */
function amountOf(quantity: Json | undefined): number {
  if (typeof quantity === 'number') return quantity;
  const [, digits, suffix = ''] =
    (typeof quantity === 'string' && /^([-+\d.]+(?:[eE][-+]?\d+)?)([A-Za-z]*)$/.exec(quantity)) || [];
  const scale = suffix.endsWith('i')
    ? 1024 ** BINARY.indexOf(suffix)
    : 1000 ** (DECIMAL.indexOf(suffix) - DECIMAL.indexOf(''));
  return Number(digits) * scale || 0;
}

/** The amounts in a resource list, such as a node's `allocatable`, but for CPU, memory and pods. */
export function specialResources(list: Json | undefined): Map<string, number> {
  const names = isObject(list) ? Object.keys(list).filter((name) => !ORDINARY.includes(name)) : [];
  return new Map(names.map((name) => [name, amountOf(at(list, [name]))]));
}

/** A limit stands in for a request that is left out. */
function requestsOf(container: Json): Map<string, number> {
  const resources = at(container, ['resources']);
  return new Map([...specialResources(at(resources, ['limits'])), ...specialResources(at(resources, ['requests']))]);
}

/** What a node must offer a pod, but for CPU and memory. Init containers run one at a time, unless they are sidecars. */
export function specialRequests(spec: Json | undefined): Map<string, number> {
  const [running, peak] = [new Map<string, number>(), new Map<string, number>()];
  const start = (container: Json, staysUp: boolean): void => {
    for (const [name, amount] of requestsOf(container)) {
      const total = (running.get(name) ?? 0) + amount;
      if (staysUp) running.set(name, total);
      peak.set(name, Math.max(peak.get(name) ?? 0, total));
    }
  };
  for (const container of listAt(spec, ['initContainers']))
    start(container, at(container, ['restartPolicy']) === 'Always');
  for (const container of listAt(spec, ['containers'])) start(container, true);
  return peak;
}
