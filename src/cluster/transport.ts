// Sends one request to the API server, over kept-alive connections and through any proxy.

import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { HttpProxyAgent, HttpsProxyAgent } from 'hpagent';
import { SocksProxyAgent } from 'socks-proxy-agent';
import type { Credentials } from './credentials.ts';

const MAX_CONNECTIONS = 8;

export interface Outgoing {
  /** With its query. */
  path: string;
  options: https.RequestOptions & { signal: AbortSignal };
  payload: Buffer;
  /** A watch or a log holds its connection for long, so it gets one outside the pool. */
  isStream: boolean;
}

export interface Transport {
  send(outgoing: Outgoing): Promise<IncomingMessage>;
  close(): void;
}

function createAgent({ server, proxy }: Credentials, options: http.AgentOptions): http.Agent {
  const isTls = server.startsWith('https:');
  if (!proxy) return new (isTls ? https : http).Agent(options);
  // Go lets a SOCKS proxy resolve the name, which this library calls socks5h.
  if (proxy.url.protocol.startsWith('socks'))
    return new SocksProxyAgent(proxy.url.href.replace('socks5:', 'socks5h:'), options);
  const Agent = isTls ? HttpsProxyAgent : HttpProxyAgent;
  return new Agent({ ...options, proxy: proxy.url, proxyRequestOptions: { ca: proxy.ca } });
}

export function createTransport(credentials: Credentials): Transport {
  const { request: open } = credentials.server.startsWith('https:') ? https : http;
  const pool = createAgent(credentials, { keepAlive: true, maxSockets: MAX_CONNECTIONS });
  const streams = createAgent(credentials, { keepAlive: true });

  async function send(outgoing: Outgoing): Promise<IncomingMessage> {
    const { path, options, payload, isStream } = outgoing;
    // Go trusts whatever the CA file holds. Node would insist on a root, and Rancher's CA is an intermediate.
    const settings = { ...options, agent: isStream ? streams : pool, allowPartialTrustChain: true };
    const request = open(credentials.server + path, settings);
    // A request that is aborted while it waits for a connection reports that only once it gets one.
    request.on('error', () => undefined).end(payload);
    try {
      const [response] = (await once(request, 'response', { signal: options.signal })) as [IncomingMessage];
      return response;
    } catch (error) {
      const closedWhileIdle = request.reusedSocket && (error as NodeJS.ErrnoException).code === 'ECONNRESET';
      if (closedWhileIdle) return send(outgoing);
      throw error;
    }
  }

  return {
    send,
    close() {
      pool.destroy();
      streams.destroy();
    },
  };
}
