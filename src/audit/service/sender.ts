// The webhook's end: posts records to the audit service.

import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { json } from 'node:stream/consumers';
import type { Logger } from 'pino';
import type { Receiver } from '../sinks/acknowledged.ts';
import { NOTHING_STORED, type Stored, sumStored } from '../store/stored.ts';
import type { KeyExchange } from './keys.ts';
import { AUDIT_SERVICE, KEY_HEADER, MAX_BODY_BYTES, RECORDS_PATH } from './names.ts';

/** The service's address may lead nowhere for a while after its pod is gone. */
const CONNECT_TIMEOUT_MS = 3000;
const ANSWER_TIMEOUT_MS = 15_000;

export function serviceReceiver(url: string, keys: KeyExchange, log: Logger): Receiver {
  let connection: { agent: Agent; key: string } | undefined;
  let trouble: string | undefined;

  async function post(body: Buffer): Promise<Stored> {
    if (!connection) {
      const { write, ca } = await keys.forWriting();
      // The CA signed this one certificate and no other, so the URL's host need not be in it.
      const agent = new Agent({ ca, servername: AUDIT_SERVICE, keepAlive: true, timeout: CONNECT_TIMEOUT_MS });
      connection = { agent, key: write };
    }
    const headers = { [KEY_HEADER]: connection.key, 'content-type': 'application/x-ndjson' };
    const sent = request(url + RECORDS_PATH, { method: 'POST', agent: connection.agent, headers });
    sent.setTimeout(ANSWER_TIMEOUT_MS, () => sent.destroy(new Error('it does not answer')));
    sent.on('error', () => undefined).end(body);
    const [response] = (await once(sent, 'response')) as [IncomingMessage];
    const answer = (await json(response)) as Stored & { message?: string };
    if (response.statusCode !== 200) throw new Error(answer.message);
    return answer;
  }

  async function send(text: string): Promise<Stored> {
    const body = Buffer.from(text);
    if (body.length <= MAX_BODY_BYTES) return post(body);
    const lines = text.split(/(?<=\n)/);
    if (lines.length === 1) return { ...NOTHING_STORED, refused: 1, refusal: 'a record is too large for the service' };
    const half = lines.length >> 1;
    return sumStored(await send(lines.slice(0, half).join('')), await send(lines.slice(half).join('')));
  }

  async function close(): Promise<void> {
    connection?.agent.destroy();
    connection = undefined;
  }

  return {
    async add(text) {
      try {
        const stored = await send(text);
        if (trouble) log.info('the audit service takes records again');
        trouble = undefined;
        return stored;
      } catch (error) {
        const { message, code } = error as NodeJS.ErrnoException;
        const cause = message || code;
        if (cause !== trouble) log.error({ cause }, 'the audit service does not take records; holding them');
        trouble = cause;
        // A service that has restarted has other keys.
        await close();
        throw error;
      }
    },
    close,
  };
}
