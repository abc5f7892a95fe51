import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import https from 'node:https';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { DAY_MS, issueCa, issueLeaf, issueServingPair } from '../../src/pki/issue.ts';
import { writeTlsDir } from '../../src/pki/tls-dir.ts';
import { request } from '../harness/http.ts';
import { job, review } from '../harness/objects.ts';
import { scratch } from '../harness/paths.ts';
import { until } from '../harness/processes.ts';
import { type ServeOptions, startServe, startStandalone, usher } from '../harness/usher.ts';
import { hasOpenssl, opensslPair, servedCertificate } from './support/tls.ts';

const REVIEW = review(job('one'));

async function serve(options?: ServeOptions) {
  const server = await startStandalone(options);
  onTestFinished(async () => void (await server.stop('SIGKILL')));
  return server;
}

function failToServe(...args: string[]) {
  return usher(['serve', '--listen=127.0.0.1:0', '--health-listen=127.0.0.1:0', ...args], { cwd: scratch() });
}

describe.skipIf(!hasOpenssl())('TLS files', () => {
  test('RSA and EC pairs are reloaded, and a mismatched one leaves the last good pair in force', async () => {
    const server = await serve();
    const dir = join(server.dir, 'certs');
    const [ec, rsa] = [opensslPair('ec'), await issueServingPair(['127.0.0.1'], 5 * DAY_MS)];
    await writeTlsDir(dir, { ...ec, ca: ec.cert });
    await expect.poll(() => servedCertificate(server)).toBe(ec.cert);
    expect((await server.post('/mutate', REVIEW, { ca: ec.cert })).status).toBe(200);

    writeFileSync(join(dir, 'tls.crt'), rsa.cert);
    await expect.poll(() => server.output.stderr).toContain('expected the unencrypted key of tls.crt');
    expect(await servedCertificate(server)).toBe(ec.cert);

    await writeTlsDir(dir, rsa);
    await expect.poll(() => servedCertificate(server)).toBe(rsa.cert);
    const expiry = /expiry_timestamp_seconds{certificate="serving"} (\d+)/.exec(await server.metrics())?.[1];
    expect(Math.round((Number(expiry) * 1000 - Date.now()) / DAY_MS)).toBe(5);
  });

  test('a client certificate is still required after either reload', async () => {
    const [first, second] = [opensslPair('first'), opensslPair('second')];
    const server = await serve({ args: ['--client-ca', first.certFile] });
    const status = (options: object) =>
      server.post('/mutate', REVIEW, { agent: false, ...options }).then(
        (answer) => answer.status,
        () => 'refused',
      );
    expect([await status({}), await status(second), await status(first)]).toEqual(['refused', 'refused', 200]);

    const pair = await issueServingPair(['127.0.0.1']);
    const { ca } = pair;
    await writeTlsDir(join(server.dir, 'certs'), pair);
    writeFileSync(first.certFile, second.cert);
    await until('both reloads', () => server.output.stderr.match(/reloaded the/g)?.length === 2);
    const statuses = [await status({ ca }), await status({ ...first, ca }), await status({ ...second, ca })];
    expect(statuses).toEqual(['refused', 'refused', 200]);
    await expect.poll(() => server.records()).toHaveLength(2);
  });

  test('an intermediate is enough as the client CA, its root is not trusted with it, and refusals are logged', async () => {
    const root = opensslPair('root');
    const intermediate = opensslPair('intermediate', root);
    const server = await serve({ args: ['--client-ca', intermediate.certFile] });
    const client = opensslPair('client', intermediate);
    const statuses = [];
    for (const caller of [
      client,
      { ...client, cert: client.cert + intermediate.cert },
      opensslPair('sibling', root),
      {},
    ]) {
      const answer = await server.post('/mutate', REVIEW, { agent: false, ...caller }).catch(() => undefined);
      statuses.push(answer?.status);
    }
    expect(statuses).toEqual([200, 200, undefined, undefined]);
    await expect
      .poll(() =>
        server
          .logs()
          .filter(({ msg }) => msg.startsWith('refused'))
          .map(({ msg }) => msg),
      )
      .toEqual([
        'refused a caller whose certificate is not from --client-ca',
        'refused a caller with no client certificate',
      ]);
  });
});

describe('starting', () => {
  test("Node's own warnings are lines of JSON too", async () => {
    const hook = 'data:text/javascript,process.on(`SIGHUP`,()=>process.emitWarning(`old`,`DeprecationWarning`))';
    const server = await serve({ env: { NODE_OPTIONS: `--import=${hook}` } });
    server.child.kill('SIGHUP');
    await expect
      .poll(() => server.logs().at(-1))
      .toMatchObject({ level: 'warn', warning: 'DeprecationWarning', msg: 'old' });
    expect(server.output.stderr).not.toContain('(node:');
  });

  test('an expired set of our own is renewed, for the same hosts', async () => {
    const dir = scratch();
    await writeTlsDir(dir, await issueServingPair(['usher.test'], -1000));
    const server = await startServe({ args: ['--tls-dir', dir] });
    onTestFinished(async () => void (await server.stop()));
    const trust = { ca: readFileSync(join(dir, 'ca.crt')), servername: 'usher.test' };
    expect((await request(`${server.url}/mutate`, { ...trust, body: REVIEW })).status).toBe(200);
  });

  test("someone else's expired set, and a partial one, are errors that leave the files alone", async () => {
    const dir = scratch();
    const validity = { now: new Date(), lifetimeMs: -1000 };
    const [ca, otherCa] = await Promise.all([issueCa(validity), issueCa(validity)]);
    const leaf = await issueLeaf(ca, ['127.0.0.1'], validity);
    await writeTlsDir(dir, { ...leaf, ca: otherCa.cert });
    expect(await failToServe('--tls-dir', dir)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('tls.crt expired on'),
    });
    rmSync(join(dir, 'tls.crt'));
    expect((await failToServe('--tls-dir', dir)).stderr).toContain('has no tls.crt; add what is missing');
    expect(readFileSync(join(dir, 'tls.key'), 'utf8')).toBe(leaf.key);
  });

  test('a port in use, a bad client CA and a bad duration are named', async () => {
    const server = await serve();
    const taken = await failToServe('--listen', new URL(server.url).host);
    expect(taken.stderr).toContain('the port is in use; choose another address with --listen');
    expect((await failToServe('--client-ca', server.config)).stderr).toContain('expected certificates in PEM');
    expect((await failToServe('--shutdown-delay', '5s')).stderr).toContain('Expected a number of seconds');
  });
});

describe('connections', () => {
  test('one is kept for longer than the API server keeps it, until it is too old', async () => {
    const [lasting, brief] = await Promise.all([serve(), serve({ args: ['--max-connection-age=1'] })]);
    const agent = new https.Agent({ keepAlive: true, maxSockets: 1 });
    expect((await lasting.post('/mutate', REVIEW, { agent })).headers['keep-alive']).toBe('timeout=120');
    const header = async () => (await brief.post('/mutate', REVIEW, { agent })).headers.connection;
    await expect.poll(header).toBe('close');
    expect(await header()).toBe('keep-alive');
  });

  test('after SIGTERM it is unready, and goes on answering with Connection: close', async () => {
    const server = await serve({ args: ['--shutdown-delay=60'] });
    server.child.kill('SIGTERM');
    await expect.poll(async () => (await fetch(`${server.health}/readyz`)).status).toBe(503);
    const answer = await server.post('/mutate', REVIEW, { agent: new https.Agent({ keepAlive: true }) });
    expect(answer).toMatchObject({ status: 200, headers: { connection: 'close' } });
    expect((await fetch(`${server.health}/healthz`)).status).toBe(200);
  });

  test('a request that is under way at SIGTERM is answered', async () => {
    const server = await serve();
    const headers = { 'content-type': 'application/json', expect: '100-continue' };
    const outgoing = https.request(`${server.url}/mutate`, { method: 'POST', ca: server.ca, headers });
    await once(outgoing, 'continue');
    const exited = server.stop();
    await until('the shutdown', () => server.output.stderr.includes('stopping'));
    const [response] = await once(outgoing.end(JSON.stringify(REVIEW)), 'response');
    expect(response.resume().statusCode).toBe(200);
    expect((await exited).code).toBe(0);
    expect([server.records().length, server.events().at(-1).event]).toEqual([1, 'stop']);
  });
});
