// Runs `usher audit serve` without a cluster, and calls it as its clients do.

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { get } from 'node:https';
import { join } from 'node:path';
import { AUDIT_SERVICE, KEY_HEADER, RECORDS_PATH, STATUS_PATH } from '../../src/audit/service/names.ts';
import { remoteSource } from '../../src/audit/service/remote-source.ts';
import { request } from '../harness/http.ts';
import { scratch, USHER } from '../harness/paths.ts';
import { freePort, start, until } from '../harness/processes.ts';
import { jsonLines } from './sample-trail.ts';
import { parseLines } from './trail-files.ts';

interface ServiceOptions {
  args?: string[];
  env?: Record<string, string>;
  /** A command to run it under, such as faketime. */
  under?: string[];
  /** To start again as the same service. */
  place?: { listen: string; keysDir: string };
}

export function metricIn(text: string, name: string) {
  const line = text.split('\n').find((each) => each.startsWith(`${name} `));
  return line === undefined ? undefined : Number(line.slice(name.length));
}

export async function startService(store: string, { args = [], env, under = [], place }: ServiceOptions = {}) {
  const { listen, keysDir } = place ?? { listen: `127.0.0.1:${await freePort()}`, keysDir: join(scratch(), 'keys') };
  const flags = ['--store', store, '--keys-dir', keysDir, '--listen', listen, '--health-listen', '127.0.0.1:0'];
  const [program, ...rest] = [...under, process.execPath, USHER, 'audit', 'serve', ...flags, ...args];
  const server = start(program as string, rest, { env });
  const logs = () => parseLines(server.output.stderr.replace(/[^\n]*$/, ''));
  const ready = await until('usher audit serve', () => logs().find(({ msg }) => msg === 'ready'), server);
  const [writeKey = '', readKey = '', ca] = ['write-key', 'read-key', 'ca.crt'].map((name) =>
    readFileSync(join(keysDir, name), 'utf8'),
  );
  const url = `https://${listen}`;
  const tls = { ca, servername: AUDIT_SERVICE };
  const call = (path: string, key: string, body?: string) =>
    request(url + path, { ...tls, headers: { [KEY_HEADER]: key }, body });

  return {
    ...server,
    place: { listen, keysDir },
    health: `http://${ready.health}`,
    writeKey,
    readKey,
    logs,
    call,
    /** For `usher serve`. */
    webhookArgs: ['--audit-service', url, '--audit-service-keys', keysDir],
    post: (records: readonly object[]) => call(RECORDS_PATH, writeKey, jsonLines(records)),
    status: async () => (await call(STATUS_PATH, readKey)).body,
    metric: async (name: string) => metricIn(await (await fetch(`http://${ready.health}/metrics`)).text(), name),
    source: remoteSource(
      async (path, query) => {
        const sent = get(`${url}${path}?${new URLSearchParams(query)}`, { ...tls, headers: { [KEY_HEADER]: readKey } });
        return (await once(sent, 'response'))[0];
      },
      () => undefined,
    ),
  };
}
