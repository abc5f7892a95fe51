// A sink for a store or the audit service: it holds records until they are acknowledged, and no answer waits for it.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Stored } from '../store/stored.ts';
import { PartlyDelivered, type QueueLimits, queuedSink } from './queued.ts';
import type { Sink } from './sink.ts';

const RETRY_MS = 1000;

export interface Receiver {
  /** Rejects if the lines should be sent again. A repeat adds nothing twice. */
  add(text: string): Promise<Stored>;
  close(): Promise<void>;
}

export function acknowledgedSink(name: string, receiver: Receiver, limits: QueueLimits): Sink {
  async function deliver(text: string, count: number): Promise<void> {
    let stored: Stored | undefined;
    while (!stored) stored = await receiver.add(text).catch(() => sleep(RETRY_MS, undefined));
    const lost = stored.refused + stored.conflicts;
    if (!lost) return;
    throw new PartlyDelivered(new Error(stored.refusal ?? 'the store has another record in its place'), count - lost);
  }
  return queuedSink({ name, blocking: false, deliver, close: receiver.close }, limits);
}
