// The records that a replica writes about itself.

import type { EventRecord } from '../audit/record.ts';
import type { Signer } from '../audit/seal/chain.ts';
import type { Trail } from '../audit/trail.ts';
import type { PolicySet } from '../policy/compile.ts';
import type { Live } from './reload.ts';

const DAY_MS = 86_400_000;

export interface RunEventsOptions {
  trail: Trail;
  signer?: Signer;
  policies: Live<PolicySet>;
  version: string;
  retentionMs?: number;
}

export interface RunEvents {
  /** `problem` says why the API server does not call us, and is undefined once it does again. */
  registration(problem: string | undefined): void;
  /** Records the stop, and closes the trail. */
  stop(): Promise<void>;
}

/** Records the start, and from then on each change of settings. */
export async function startRun({
  trail,
  signer,
  policies,
  version,
  retentionMs,
}: RunEventsOptions): Promise<RunEvents> {
  function record(event: EventRecord['event'], more: Partial<EventRecord> = {}): Promise<void> {
    const { hash, settings, failClosed } = policies.current();
    return trail.write({ ...trail.stamp(hash), event, version, failClosed, config: settings, ...more });
  }

  const retentionDays = retentionMs ? retentionMs / DAY_MS : undefined;
  await record('start', signer && { previousRun: await signer.join(trail.instance), retentionDays, pid: process.pid });
  policies.onChange(() => record('settings'));
  return {
    registration: (reason) => void record(reason ? 'unregistered' : 'registered', { reason }),
    stop: () => record('stop').then(trail.close),
  };
}
