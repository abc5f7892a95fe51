// Stands in for a node's kubelet, to which the API server passes requests for a pod's log.

import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { loopbackPair } from '../harness/serving-pair.ts';

export async function startKubelet() {
  /** By pod, with `/previous` after the name for an earlier container's. */
  const logs = new Map<string, string>();
  const followers = new Map<string, ServerResponse>();
  const server = createServer(await loopbackPair(), (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? '', 'https://127.0.0.1');
    const pod = /^\/containerLogs\/[^/]+\/([^/]+)\/usher$/.exec(pathname)?.[1] ?? '';
    const log = logs.get(searchParams.has('previous') ? `${pod}/previous` : pod);
    if (log === undefined) return void response.writeHead(500).end('the log is gone');
    response.write(log);
    if (searchParams.has('follow')) followers.set(pod, response);
    else response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    logs,
    followers,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}
