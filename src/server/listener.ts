import { once } from 'node:events';
import { IncomingMessage, type Server, ServerResponse } from 'node:http';
import https from 'node:https';
import { type AddressInfo, isIPv6, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SecureContextOptions } from 'node:tls';
import type { Express } from 'express';
import type { KeyPair } from '../pki/issue.ts';
import type { Live } from './reload.ts';

/** Above the 90 s for which the API server keeps an idle connection, so that it is the one to close it. */
const KEEP_ALIVE_MS = 120_000;
/** The API server gives up long before this. */
const SLOW_CLIENT_MS = 10_000;
/** By then the API server has given up on any call that was under way. */
const MAX_DRAIN_MS = 5000;
const MAX_CONNECTIONS = 2048;

export interface Address {
  host: string;
  port: number;
}

export function formatAddress({ host, port }: Address): string {
  return `${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

export interface TlsServerOptions {
  pair: Live<KeyPair>;
  /** When set, a caller without a certificate from this CA does not get past the handshake. */
  clientCa?: Live<string>;
  maxConnectionAgeMs: number;
  /** While true, each answer closes its connection, so that the caller finds another replica. */
  isLeaving?(): boolean;
}

export interface TlsServer {
  server: https.Server;
  /** Goes on answering for `delayMs`, closing each connection after its answer, then finishes what is under way. */
  drain(delayMs: number): Promise<void>;
}

export function createTlsServer(app: Express, options: TlsServerOptions): TlsServer {
  const { pair, clientCa, maxConnectionAgeMs, isLeaving } = options;
  // express sets the prototype of every request and response, which halves throughput unless it already is that one.
  class AppRequest extends IncomingMessage {}
  class AppResponse<Request extends IncomingMessage = IncomingMessage> extends ServerResponse<Request> {}
  app.request = Object.setPrototypeOf(AppRequest.prototype, app.request);
  app.response = Object.setPrototypeOf(AppResponse.prototype, app.response);

  const context = (): SecureContextOptions => {
    const { cert, key } = pair.current();
    return { cert, key, ca: clientCa?.current() };
  };
  const aged = new WeakSet<Socket>();
  let draining = false;

  const server = https.createServer(
    {
      ...context(),
      requestCert: clientCa !== undefined,
      IncomingMessage: AppRequest,
      ServerResponse: AppResponse,
      keepAliveTimeout: KEEP_ALIVE_MS,
      handshakeTimeout: SLOW_CLIENT_MS,
      headersTimeout: SLOW_CLIENT_MS,
      requestTimeout: SLOW_CLIENT_MS,
      connectionsCheckingInterval: 1000,
    },
    (request, response) => {
      // Closing a connection unannounced would race with the caller's next request.
      if (draining || aged.has(request.socket) || isLeaving?.()) response.setHeader('connection', 'close');
      app(request, response);
    },
  );
  server.maxConnections = MAX_CONNECTIONS;
  for (const each of [pair, clientCa]) each?.onChange(() => server.setSecureContext(context()));
  // The API server keeps a busy connection for ever, so a new replica would get none of the load.
  server.on('secureConnection', (socket) => {
    const timer = setTimeout(() => aged.add(socket), maxConnectionAgeMs * (0.75 + Math.random() / 4)).unref();
    socket.once('close', () => clearTimeout(timer));
  });

  async function drain(delayMs: number): Promise<void> {
    draining = true;
    await sleep(delayMs);
    const sweep = setInterval(() => server.closeIdleConnections(), 50);
    await Promise.race([once(server.close(), 'close'), sleep(MAX_DRAIN_MS, undefined, { ref: false })]);
    clearInterval(sweep);
    server.closeAllConnections();
  }
  return { server, drain };
}

/** Returns the address in use, which differs for port 0. `flag` names the option to change when listening fails. */
export async function listen(server: Server, address: Address, flag: string): Promise<Address> {
  // With no host, Node takes every address of both families, and does without IPv6 where there is none.
  const host = address.host === '::' ? undefined : address.host;
  try {
    await once(server.listen({ host, port: address.port, backlog: MAX_CONNECTIONS }), 'listening');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === 'EADDRINUSE' ? 'the port is in use' : message;
    throw new Error(`cannot listen on ${formatAddress(address)}: ${cause}; choose another address with ${flag}`);
  }
  return { host: address.host, port: (server.address() as AddressInfo).port };
}
