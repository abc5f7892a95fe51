import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import { connect } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { createBodyReader } from '../../src/server/body.ts';

const LIMIT = 8 * 1024 * 1024;
const HEAD = `POST / HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: ${LIMIT}\r\n\r\n`;
const body = JSON.stringify('x'.repeat(LIMIT - 2));

/** Leaves each request unanswered once its body is read, as a slow look-up does. */
async function stalledServer(beforeReading = async (_: ServerResponse): Promise<unknown> => undefined) {
  const readBody = createBodyReader();
  const [waiting, refusals]: [ServerResponse[], number[]] = [[], []];
  const server = createServer(async (request, response) => {
    try {
      await beforeReading(response);
      await readBody(request, response);
      waiting.push(response);
    } catch ({ status }) {
      refusals.push(status);
      response.writeHead(status).end();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address();
  function send(text: string) {
    const socket = connect(port, '127.0.0.1').on('error', () => undefined);
    socket.write(HEAD + text);
    return socket;
  }
  return { waiting, refusals, send };
}

test('a large body keeps its share of the budget until it is answered', async () => {
  const { waiting, refusals, send } = await stalledServer();
  for (let count = 0; count < 5; count++) send(body);
  await expect.poll(() => [waiting.length, refusals]).toEqual([4, [429]]);
  await once(waiting[0].end(), 'close');
  send(body);
  await expect.poll(() => [waiting.length, refusals]).toEqual([5, [429]]);
});

test('a caller that has left before its body is read takes no share', async () => {
  const { refusals, send } = await stalledServer((response) => once(response, 'close'));
  for (let count = 0; count < 5; count++) send('').end();
  await expect.poll(() => refusals).toEqual([400, 400, 400, 400, 400]);
});

test('pipelined requests give their shares back when the connection ends', async () => {
  const { waiting, refusals, send } = await stalledServer();
  const socket = send(`${body}${HEAD}${body}`);
  await expect.poll(() => waiting.length).toBe(2);
  socket.destroy();
  await once(waiting[0], 'close');
  for (let count = 0; count < 4; count++) send(body);
  await expect.poll(() => [waiting.length, refusals]).toEqual([6, []]);
});
