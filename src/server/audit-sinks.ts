// Where a webhook's records go, and the metrics that say whether they arrive.

import { fstatSync } from 'node:fs';
import type { Logger } from 'pino';
import { Gauge, type Registry } from 'prom-client';
import { keysInFolder, keysInSecrets } from '../audit/service/keys.ts';
import { reportStore } from '../audit/service/metrics.ts';
import { serviceReceiver } from '../audit/service/sender.ts';
import { acknowledgedSink } from '../audit/sinks/acknowledged.ts';
import { createDropLog } from '../audit/sinks/drop-log.ts';
import { descriptorSink, fileSink } from '../audit/sinks/file.ts';
import { type Sink, streamSink } from '../audit/sinks/sink.ts';
import { unblockTerminal } from '../audit/sinks/terminal.ts';
import type { StoreLocation } from '../audit/store/location.ts';
import { startWriter } from '../audit/store/writer-thread.ts';
import type { TrailOptions } from '../audit/trail.ts';
import type { Api } from '../cluster/api.ts';
import type { Metrics } from './metrics.ts';

const MIB = 1024 * 1024;
const STORE_LIMITS = { maxDelivery: 2 * MIB, gatherMs: 100 };
/** About 40,000 records are held while the service is away. */
const SERVICE_LIMITS = { maxBuffered: 32 * MIB, maxDelivery: 2 * MIB, gatherMs: 250 };

export interface AuditSinkOptions {
  auditFile?: string;
  auditStore?: StoreLocation;
  /** In milliseconds. 0 keeps everything. */
  auditRetention?: number;
  auditService?: string;
  auditServiceKeys?: string;
  /** In seconds. */
  auditWait: number;
}

export interface SinkInputs {
  metrics: Metrics;
  log: Logger;
  secrets?: { api: Api; namespace: string };
}

function stdoutSink(): Sink {
  const { fd } = process.stdout;
  return fstatSync(fd).isFile() ? descriptorSink('stdout', fd) : streamSink('stdout', process.stdout);
}

function serviceSink(url: string, keysDir: string | undefined, { secrets, log }: SinkInputs): Sink {
  const keys = keysDir ? keysInFolder(keysDir) : secrets && keysInSecrets(secrets.api, secrets.namespace);
  if (!keys) throw new Error('outside a cluster, --audit-service needs --audit-service-keys');
  return acknowledgedSink('service', serviceReceiver(url, keys, log), SERVICE_LIMITS);
}

function storeSink(location: StoreLocation, retentionMs: number | undefined, { metrics, log }: SinkInputs): Sink {
  const writer = startWriter({ location, retentionMs, log });
  reportStore(metrics.registry, writer.status);
  return acknowledgedSink('store', writer, STORE_LIMITS);
}

/** Returns the same sinks, with what each has yet to take counted in the metrics. */
function withPendingMetrics(sinks: readonly Sink[], registry: Registry): Sink[] {
  const tracked = sinks.map((sink) => ({ sink, pending: new Set<{ count: number; since: number }>() }));
  const gauge = (name: string, help: string, read: (batches: { count: number; since: number }[]) => number): unknown =>
    new Gauge({
      name,
      help,
      labelNames: ['sink'],
      registers: [registry],
      collect() {
        for (const { sink, pending } of tracked) this.set({ sink: sink.name }, read([...pending]));
      },
    });
  gauge('usher_audit_pending_records', 'Audit records that a sink has yet to take.', (batches) =>
    batches.reduce((sum, { count }) => sum + count, 0),
  );
  gauge('usher_audit_pending_age_seconds', 'How long the oldest of them has waited.', ([oldest]) =>
    oldest ? (performance.now() - oldest.since) / 1000 : 0,
  );

  return tracked.map(({ sink, pending }) => ({
    ...sink,
    write(batch, done) {
      const entry = { count: batch.count, since: performance.now() };
      pending.add(entry);
      sink.write(batch, (error, lost) => {
        pending.delete(entry);
        done(error, lost);
      });
    },
  }));
}

export async function openSinks(
  options: AuditSinkOptions,
  inputs: SinkInputs,
): Promise<Pick<TrailOptions, 'sinks' | 'onDrop' | 'closeTimeoutMs'> & { flushDrops(): void }> {
  const { auditFile, auditStore, auditRetention, auditService, auditServiceKeys, auditWait } = options;
  const { metrics, log } = inputs;
  for (const stream of [process.stdout, process.stderr]) unblockTerminal(stream);
  if (auditRetention && !auditStore && !auditService) {
    throw new Error('--audit-retention applies to a store, so it needs --audit-store or --audit-service');
  }
  const sinks = [stdoutSink()];
  if (auditFile) {
    const sink = await fileSink(auditFile).catch((error: Error) => {
      throw new Error(`cannot open the --audit-file: ${error.message}`);
    });
    sinks.push(sink);
  }
  if (auditStore) sinks.push(storeSink(auditStore, auditRetention, inputs));
  if (auditService) sinks.push(serviceSink(auditService, auditServiceKeys, inputs));
  for (const { name } of sinks) metrics.auditDropped(name, 0);

  const drops = createDropLog(log);
  return {
    sinks: withPendingMetrics(sinks, metrics.registry),
    onDrop(sink, count, cause) {
      metrics.auditDropped(sink, count);
      drops.add(sink, count, cause);
    },
    closeTimeoutMs: auditWait * 1000,
    flushDrops: drops.flush,
  };
}
