// An HTTPS proxy in front of a real API server, which lets a test hold, answer or break each request.

import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { ControlPlane } from '../harness/control-plane.ts';

/** Calls `pass` to hand the request on to the API server. */
export type Fault = (request: IncomingMessage, response: ServerResponse, pass: () => void) => void;

export async function startFaultyProxy(cluster: ControlPlane, fault: Fault, tls: https.ServerOptions = {}) {
  const [ca, cert, key] = ['ca.crt', 'tls.crt', 'tls.key'].map((name) => readFileSync(join(cluster.dir, name)));
  const agent = new https.Agent({ keepAlive: true, ca });
  const server = https.createServer({ cert, key, ...tls }, (request, response) => {
    const { url, method, headers } = request;
    fault(request, response, () => {
      const outgoing = https.request(cluster.url + url, { method, headers, agent, servername: '' }, (answer) => {
        response.writeHead(answer.statusCode, answer.headers).flushHeaders();
        answer.on('error', () => response.destroy()).pipe(response);
      });
      request.pipe(outgoing).on('error', () => response.destroy());
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return {
    port,
    url: `https://127.0.0.1:${port}`,
    dropConnections: () => server.closeAllConnections(),
    close() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}

export type FaultyProxy = Awaited<ReturnType<typeof startFaultyProxy>>;
