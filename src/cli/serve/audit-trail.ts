import { randomBytes } from 'node:crypto';
import { createWriteStream, openSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Logger } from 'pino';
import { type Sink, streamSink } from '../../audit/sink.ts';
import { createTrail, type Trail } from '../../audit/trail.ts';
import type { Metrics } from '../../server/metrics.ts';
import type { ServeFlags } from './flags.ts';

export async function openTrail({ auditFile }: ServeFlags, metrics: Metrics, log: Logger): Promise<Trail> {
  const sinks: Sink[] = [streamSink('stdout', process.stdout)];
  if (auditFile) sinks.push(streamSink('file', createWriteStream('', { fd: openSync(auditFile, 'a', 0o600) })));
  for (const { name } of sinks) metrics.auditDropped(name, 0);
  return createTrail({
    instance: `${hostname()}/${randomBytes(4).toString('hex')}`,
    sinks,
    onDrop(sink, count, cause) {
      metrics.auditDropped(sink, count);
      log.error({ sink, count, cause: cause.message }, 'audit records were dropped');
    },
  });
}
