import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import type { ControlPlane } from '../../harness/control-plane.ts';
import { collectionPath, job, OS } from '../../harness/objects.ts';
import { scratch } from '../../harness/paths.ts';
import { until } from '../../harness/processes.ts';
import { type Serving, usher } from '../../harness/usher.ts';
import { succeeds } from './installation.ts';

/**
 * Creates Jobs before, during and after `disturb`, which gets a function that waits for some more of them. Every one
 * must be stored with an OS. Returns their names.
 */
export async function underSteadyWrites(
  cluster: ControlPlane,
  disturb: (moreWrites: () => Promise<unknown>) => Promise<unknown>,
  alsoWrite?: (name: string) => Promise<unknown>,
) {
  const prefix = `steady-${randomBytes(3).toString('hex')}`;
  const names: string[] = [];
  const complaints: string[] = [];
  let isDone = false;

  async function write(name: string) {
    const body = job(name);
    const created = await cluster.call('POST', collectionPath(body), { body });
    if (created.status !== 201) throw new Error(created.text);
    if (!JSON.stringify(created.body.spec.template.spec.nodeSelector ?? {}).includes(OS)) throw new Error('no OS');
    await alsoWrite?.(name);
  }
  const writer = (async () => {
    while (!isDone) {
      const name = `${prefix}-${names.length}`;
      await write(name).catch((error) => complaints.push(`${name}: ${error.message}`));
      names.push(name);
      await sleep(50);
    }
  })();
  function moreWrites() {
    const target = names.length + 5;
    return until('more writes', () => names.length >= target);
  }

  try {
    await moreWrites();
    await disturb(moreWrites);
    await moreWrites();
  } finally {
    isDone = true;
    await writer;
  }
  expect(complaints).toEqual([]);
  return names;
}

/** The lines of every call that these pods answered, and of their starts and stops. */
export function linesWrittenBy(pods: Serving[]) {
  return pods
    .flatMap((pod) => pod.output.stdout.split('\n').slice(0, -1))
    .filter((line) => JSON.parse(line).event !== 'seal');
}

/** `source` holds the flags that name a trail. It must come to hold these lines, unchanged, once each, and no others. */
export async function expectTrail(source: string[], lines: string[]) {
  async function differences() {
    const listed = await succeeds(usher(['audit', 'list', '--events', '--dry-runs', '--output', 'json', ...source]));
    const stored = listed.split('\n').filter((line) => line && JSON.parse(line).event !== 'seal');
    const [wanted, found] = [new Set(lines), new Set(stored)];
    return {
      missing: lines.filter((line) => !found.has(line)),
      unknown: stored.filter((line) => !wanted.has(line)),
      repeated: stored.length - found.size,
    };
  }
  expect(lines.length).toBeGreaterThan(0);
  await expect.poll(differences, { timeout: 60_000, interval: 500 }).toEqual({ missing: [], unknown: [], repeated: 0 });
}

/** The cluster's public keys, for `audit verify --key`. */
export async function keyringFile(cluster: ControlPlane) {
  const file = join(scratch(), 'keyring.pem');
  writeFileSync(file, await succeeds(usher(['audit', 'key', '--kubeconfig', cluster.kubeconfig])));
  return file;
}
