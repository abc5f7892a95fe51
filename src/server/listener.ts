import { once } from 'node:events';
import { IncomingMessage, type Server, ServerResponse } from 'node:http';
import https from 'node:https';
import { type AddressInfo, isIPv6 } from 'node:net';
import type { Express } from 'express';
import type { Pair } from '../pki/issue.ts';

/** Above the 90 s for which the API server keeps an idle connection, so that it is the one to close it. */
const KEEP_ALIVE_MS = 120_000;
/** The API server gives up long before this. */
const SLOW_CLIENT_MS = 10_000;
const MAX_CONNECTIONS = 2048;

export interface Address {
  host: string;
  port: number;
}

export function formatAddress({ host, port }: Address): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

export function createTlsServer(app: Express, { cert, key }: Pair): https.Server {
  // express sets the prototype of every request and response, which halves throughput unless it already is that one.
  class AppRequest extends IncomingMessage {}
  class AppResponse<Request extends IncomingMessage = IncomingMessage> extends ServerResponse<Request> {}
  app.request = Object.setPrototypeOf(AppRequest.prototype, app.request);
  app.response = Object.setPrototypeOf(AppResponse.prototype, app.response);

  const server = https.createServer(
    {
      cert,
      key,
      IncomingMessage: AppRequest,
      ServerResponse: AppResponse,
      keepAliveTimeout: KEEP_ALIVE_MS,
      handshakeTimeout: SLOW_CLIENT_MS,
      headersTimeout: SLOW_CLIENT_MS,
      requestTimeout: SLOW_CLIENT_MS,
      connectionsCheckingInterval: 1000,
    },
    app,
  );
  server.maxConnections = MAX_CONNECTIONS;
  return server;
}

/** Gives the address in use, which differs for port 0. `flag` names the option to change when listening fails. */
export async function listen(server: Server, address: Address, flag: string): Promise<Address> {
  try {
    await once(server.listen({ ...address, backlog: MAX_CONNECTIONS }), 'listening');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === 'EADDRINUSE' ? 'the port is in use' : message;
    throw new Error(`cannot listen on ${formatAddress(address)}: ${cause}; choose another address with ${flag}`);
  }
  return { host: address.host, port: (server.address() as AddressInfo).port };
}
