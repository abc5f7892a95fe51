import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import https from 'node:https';
import { text } from 'node:stream/consumers';

/** One HTTPS request. A body that is neither text nor bytes is sent as JSON, and a JSON answer is parsed. */
export async function request(url: string, { body, ...options }: https.RequestOptions & { body?: unknown } = {}) {
  const headers = { 'content-type': 'application/json', ...options.headers };
  const outgoing = https.request(url, { method: body === undefined ? 'GET' : 'POST', ...options, headers });
  outgoing.end(typeof body === 'string' || Buffer.isBuffer(body) ? body : JSON.stringify(body));
  const [response] = (await once(outgoing, 'response')) as [IncomingMessage];
  outgoing.on('error', () => undefined);
  const raw = await text(response);
  const isJson = response.headers['content-type']?.startsWith('application/json');
  return {
    status: response.statusCode,
    headers: response.headers,
    text: raw,
    body: isJson ? JSON.parse(raw) : undefined,
  };
}
