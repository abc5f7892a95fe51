import { randomBytes } from 'node:crypto';
import { fstatSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { createDropLog } from '../audit/sinks/drop-log.ts';
import { descriptorSink, fileSink } from '../audit/sinks/file.ts';
import { type Sink, streamSink } from '../audit/sinks/sink.ts';
import { storeSink } from '../audit/sinks/store.ts';
import { parseLocation } from '../audit/store/location.ts';
import { createTrail, type Trail } from '../audit/trail.ts';
import type { Metrics } from './metrics.ts';
import type { ServeOptions } from './options.ts';

function stdoutSink(): Sink {
  const { fd } = process.stdout;
  return fstatSync(fd).isFile() ? descriptorSink('stdout', fd) : streamSink('stdout', process.stdout);
}

function openStore(store: string, retentionMs: number | undefined, log: Logger): Sink {
  return storeSink({
    location: parseLocation(store),
    workerFile: new URL('audit-store-worker.js', import.meta.url),
    retentionMs,
    onTrouble(cause) {
      if (cause) log.error({ cause }, 'the audit store cannot be written; holding records and trying again');
      else log.info('the audit store works again');
    },
  });
}

export async function openTrail(flags: ServeOptions, metrics: Metrics, log: Logger): Promise<Trail> {
  const { auditFile, auditStore, auditRetention } = flags;
  if (auditRetention && !auditStore) throw new Error('--audit-retention applies to a store, so it needs --audit-store');
  const sinks = [stdoutSink()];
  if (auditFile) {
    const sink = await fileSink(auditFile).catch((error: Error) => {
      throw new Error(`cannot open the --audit-file: ${error.message}`);
    });
    sinks.push(sink);
  }
  if (auditStore) sinks.push(openStore(auditStore, auditRetention, log));
  for (const { name } of sinks) metrics.auditDropped(name, 0);

  const drops = createDropLog(log);
  const trail = createTrail({
    instance: `${hostname()}/${randomBytes(4).toString('hex')}`,
    sinks,
    onDrop(sink, count, cause) {
      metrics.auditDropped(sink, count);
      drops.add(sink, count, cause);
    },
  });
  return { ...trail, close: () => trail.close().then(drops.flush) };
}
