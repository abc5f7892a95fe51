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
  deliver(text: string): Promise<void>;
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

/** One delivery at a time, which takes all that has gathered since the last. */
export function queuedSink({ name, blocking, deliver, close }: Destination): Sink {
  const queue: Waiting[] = [];
  let buffered = 0;
  let draining: Promise<void> | undefined;

  async function drain(): Promise<void> {
    while (queue.length) {
      const batches = queue.splice(0);
      const text = batches.map((batch) => batch.text).join('');
      const error = await deliver(text).catch((cause: Error) => cause);
      buffered -= text.length;
      settle(batches, error ?? undefined);
    }
    draining = undefined;
  }

  return {
    name,
    blocking,
    write({ text, count }, done) {
      if (buffered > MAX_BUFFERED) return done(BUFFER_FULL);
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
