import { setTimeout as sleep } from 'node:timers/promises';
import { type Batch, BUFFER_FULL, type Done, MAX_BUFFERED, type Sink } from './sink.ts';

/** A delivery that failed after its first `delivered` records had arrived. */
export class PartlyDelivered extends Error {
  constructor(
    cause: Error,
    readonly delivered: number,
  ) {
    super(cause.message);
  }
}

export interface Destination extends Pick<Sink, 'name' | 'blocking' | 'close'> {
  /** Never called again before it has settled. */
  deliver(text: string, count: number): Promise<void>;
}

/** Sizes are in characters. */
export interface QueueLimits {
  /** Past this, new records are dropped. */
  maxBuffered?: number;
  /** A delivery takes no further batch once it is this large. */
  maxDelivery?: number;
  /** How long records gather before a delivery that is not full. */
  gatherMs?: number;
}

type Waiting = Batch & { done: Done };

function settle(batches: readonly Waiting[], error: Error | undefined): void {
  let delivered = error instanceof PartlyDelivered ? error.delivered : 0;
  for (const { count, done } of batches) {
    if (!error || delivered >= count) done();
    else done(error, count - delivered);
    delivered = Math.max(0, delivered - count);
  }
}

/** One delivery at a time, which takes what has gathered since the last. */
export function queuedSink({ name, blocking, deliver, close }: Destination, limits: QueueLimits = {}): Sink {
  const { maxBuffered = MAX_BUFFERED, maxDelivery = Number.POSITIVE_INFINITY, gatherMs } = limits;
  const queue: Waiting[] = [];
  let buffered = 0;
  let draining: Promise<void> | undefined;

  function takeDelivery(): Waiting[] {
    let size = 0;
    const last = queue.findIndex(({ text }) => {
      size += text.length;
      return size >= maxDelivery;
    });
    return queue.splice(0, last + 1 || queue.length);
  }

  async function drain(): Promise<void> {
    while (queue.length) {
      if (gatherMs && buffered < maxDelivery) await sleep(gatherMs);
      const batches = takeDelivery();
      const count = batches.reduce((sum, batch) => sum + batch.count, 0);
      const text = batches.map((batch) => batch.text).join('');
      const error = await deliver(text, count).catch((cause: Error) => cause);
      buffered -= text.length;
      settle(batches, error ?? undefined);
    }
    draining = undefined;
  }

  return {
    name,
    blocking,
    write({ text, count }, done) {
      if (buffered > maxBuffered) return done(BUFFER_FULL);
      buffered += text.length;
      queue.push({ text, count, done });
      draining ??= drain();
    },
    async close() {
      await draining;
      await close();
    },
  };
}
