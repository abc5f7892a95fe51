import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type AuditRecord, RECORD_VERSION, type RecordHeader } from './record.ts';
import { createChain, HEARTBEAT_MS, SEAL_INTERVAL_MS, type Signer } from './seal/chain.ts';
import type { Batch, Sink } from './sinks/sink.ts';

/** The longest that an answer waits for its record. */
const MAX_WAIT_MS = 50;
/** The longest that a batch stays open while records keep coming. */
const MAX_GATHER_MS = 1;

export interface TrailOptions {
  instance: string;
  sinks: readonly Sink[];
  onDrop(sink: string, count: number, cause: Error): void;
  /** The longest that `close` waits for the sinks. */
  closeTimeoutMs?: number;
  /** Without it, records are neither chained nor signed. */
  signer?: Signer;
  clusterName?(): string | undefined;
  now?(): Date;
}

export interface Trail {
  instance: string;
  /** Takes the next number. Write the record at once, or it shows as a gap. */
  stamp(settingsHash: string): RecordHeader;
  /** Resolves when the operating system has the record, so that a killed process loses nothing that it answered. */
  write(record: AuditRecord): Promise<void>;
  close(): Promise<void>;
}

interface Delivery {
  /** Resolves when every blocking sink has the batch, or after `MAX_WAIT_MS`. */
  send(batch: Batch): Promise<void>;
  close(): Promise<void>;
}

function createDelivery({ sinks, onDrop, closeTimeoutMs = 3000 }: TrailOptions): Delivery {
  // A sink that has overrun the wait is not waited for again until it catches up.
  const stalled = new Set<Sink>();
  const undelivered = new Map(sinks.map((sink) => [sink, 0]));
  const owe = (sink: Sink, count: number): unknown => undelivered.set(sink, (undelivered.get(sink) ?? 0) + count);

  function send(batch: Batch, release: () => void): void {
    const awaited = new Set(sinks.filter((sink) => sink.blocking && !stalled.has(sink)));
    let timer: NodeJS.Timeout | undefined;
    for (const sink of sinks) {
      owe(sink, batch.count);
      sink.write(batch, (error, lost = batch.count) => {
        owe(sink, -batch.count);
        if (error) onDrop(sink.name, lost, error);
        else stalled.delete(sink);
        awaited.delete(sink);
        if (awaited.size) return;
        clearTimeout(timer);
        release();
      });
    }
    const giveUp = (): void => {
      for (const sink of awaited) stalled.add(sink);
      release();
    };
    if (awaited.size) timer = setTimeout(giveUp, MAX_WAIT_MS);
    else release();
  }

  return {
    send: (batch) => new Promise((release) => send(batch, release)),
    async close() {
      const deadline = new AbortController();
      const closed = Promise.allSettled(sinks.map((sink) => sink.close()));
      await Promise.race([closed, sleep(closeTimeoutMs, undefined, { signal: deadline.signal })]);
      deadline.abort();
      for (const [{ name }, count] of undelivered) {
        if (count) onDrop(name, count, new Error('it had not taken them by shutdown'));
      }
    },
  };
}

/** Sends a lone line at once. Under load, one write serves all the lines until a turn of the event loop brings none. */
function batching(send: Delivery['send']): (line: string) => Promise<void> {
  let open: { batch: Batch; written: Promise<void> } | undefined;
  let lastLineAt = Number.NEGATIVE_INFINITY;

  function openBatch(latest: number): NonNullable<typeof open> {
    const batch = { text: '', count: 0 };
    const written = new Promise<void>((resolve) => {
      const sendIfQuiet = (earlierCount: number): void => {
        if (batch.count > earlierCount && performance.now() < latest) {
          setImmediate(sendIfQuiet, batch.count);
          return;
        }
        open = undefined;
        resolve(send(batch));
      };
      setImmediate(sendIfQuiet, 1);
    });
    return { batch, written };
  }

  return (line) => {
    const now = performance.now();
    const isAlone = !open && now - lastLineAt > MAX_GATHER_MS;
    lastLineAt = now;
    if (isAlone) return send({ text: `${line}\n`, count: 1 });
    open ??= openBatch(now + MAX_GATHER_MS);
    open.batch.text += `${line}\n`;
    open.batch.count++;
    return open.written;
  };
}

export function createTrail(options: TrailOptions): Trail {
  const { instance, signer, clusterName, now = () => new Date() } = options;
  const delivery = createDelivery(options);
  const writeLine = batching(delivery.send);
  const lineOf = signer ? createChain(signer) : JSON.stringify;
  let seq = 0;
  let latest: { settings: string; isSigned: boolean; written: Promise<void> } | undefined;
  let sealTimer: NodeJS.Timeout | undefined;

  function stamp(settings: string): RecordHeader {
    const time = now().toISOString();
    return { v: RECORD_VERSION, id: randomUUID(), time, instance, seq: ++seq, settings, cluster: clusterName?.() };
  }

  function seal(): void {
    if (latest) void write({ ...stamp(latest.settings), event: 'seal' });
  }

  function write(record: AuditRecord): Promise<void> {
    const isSigned = 'event' in record;
    if (signer && (isSigned || latest?.isSigned !== false)) {
      clearTimeout(sealTimer);
      sealTimer = setTimeout(seal, isSigned ? HEARTBEAT_MS : SEAL_INTERVAL_MS).unref();
    }
    latest = { settings: record.settings, isSigned, written: writeLine(lineOf(record)) };
    return latest.written;
  }

  return {
    instance,
    stamp,
    write,
    async close() {
      if (signer && !latest?.isSigned) seal();
      clearTimeout(sealTimer);
      await latest?.written;
      await delivery.close();
    },
  };
}
