// `usher audit serve`: the one process that keeps a cluster's audit trail.

import { createServer } from 'node:http';
import type { Logger } from 'pino';
import { Registry } from 'prom-client';
import { createServiceApp } from '../audit/service/app.ts';
import { type KeyExchange, newKeys } from '../audit/service/keys.ts';
import { createServiceMetrics, reportStore } from '../audit/service/metrics.ts';
import { AUDIT_SERVICE } from '../audit/service/names.ts';
import { readerBeside } from '../audit/service/reader.ts';
import { unblockTerminal } from '../audit/sinks/terminal.ts';
import { keepHeapSmall } from '../audit/store/small-heap.ts';
import type { WriterOptions } from '../audit/store/writer.ts';
import { startWriter } from '../audit/store/writer-thread.ts';
import { CA_LIFETIME_MS, issueServingPair } from '../pki/issue.ts';
import { createHealthApp } from './health-app.ts';
import { type Address, createTlsServer, formatAddress, listen } from './listener.ts';

/** A Secret that was emptied, such as by `helm upgrade --force`, is filled again this soon. */
const REPUBLISH_MS = 10_000;
const MAX_CONNECTION_AGE_MS = 3_600_000;
/** A query's arguments are in its URL. */
const MAX_HEADER_BYTES = 128 * 1024;

export interface AuditServiceOptions extends WriterOptions {
  listen: Address;
  healthListen: Address;
  exchange: KeyExchange;
  log: Logger;
}

/** Resolves, once it is ready, to the function that stops it. It is ready even if the store is not, so it can say why. */
export async function startAuditService(options: AuditServiceOptions): Promise<() => Promise<void>> {
  const { location, retentionMs, exchange, log } = options;
  unblockTerminal(process.stderr);
  keepHeapSmall();
  const writer = startWriter({ location, retentionMs, log });
  const registry = new Registry();
  reportStore(registry, writer.status);
  let ready = false;
  const health = await listen(
    createServer(createHealthApp(registry, () => ready)),
    options.healthListen,
    '--health-listen',
  );

  const pair = await issueServingPair([AUDIT_SERVICE], CA_LIFETIME_MS);
  const keys = newKeys(pair.ca);
  const reader = readerBeside(writer, location);
  const app = createServiceApp({
    keys,
    label: location.label,
    writer,
    reader,
    metrics: createServiceMetrics(registry),
  });
  const { server, drain } = createTlsServer(app, {
    pair: { current: () => pair, onChange: () => undefined },
    maxConnectionAgeMs: MAX_CONNECTION_AGE_MS,
  });
  const address = await listen(Object.assign(server, { maxHeaderSize: MAX_HEADER_BYTES }), options.listen, '--listen');

  await exchange.publish(keys).catch(({ message }: Error) => {
    throw new Error(`cannot hand out the keys: ${message}; the chart makes two empty Secrets, and a Role to fill them`);
  });
  const republishing = setInterval(() => {
    exchange.publish(keys).catch(({ message }: Error) => log.error({ cause: message }, 'cannot hand out the keys'));
  }, REPUBLISH_MS);
  ready = true;
  log.info({ listen: formatAddress(address), health: formatAddress(health), store: location.label }, 'ready');

  return async () => {
    log.info('stopping');
    ready = false;
    clearInterval(republishing);
    await drain(0);
    await writer.close();
  };
}
