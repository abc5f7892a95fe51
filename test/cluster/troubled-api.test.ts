// The webhook reaches a real API server through a proxy that causes faults.

import type { ServerResponse } from 'node:http';
import { Agent } from 'node:https';
import type { Socket } from 'node:net';
import { pino } from 'pino';
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from 'vitest';
import { connect } from '../../src/cluster/api.ts';
import { credentialsFromFiles } from '../../src/cluster/kubeconfig.ts';
import { startReflector } from '../../src/cluster/reflector.ts';
import { nameOf } from '../../src/kube/metadata.ts';
import { create, createNodes, describeCluster } from '../harness/cluster-suite.ts';
import { request } from '../harness/http.ts';
import { collectionPath, job, node, OS, operation, review, taskGroup } from '../harness/objects.ts';
import { NEW } from '../harness/programs.ts';
import { installCrds, type Serving, startWebhook, usher } from '../harness/usher.ts';
import { type Fault, type FaultyProxy, startFaultyProxy } from './faulty-proxy.ts';

const MUTATING = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/kube-usher';

const answering =
  (code: number): Fault =>
  (_, response) =>
    response
      .writeHead(code, { 'content-type': 'application/json', 'retry-after': '1' })
      .end(JSON.stringify({ kind: 'Status', code, message: 'trouble' }));
const FAULTS: Record<string, Fault> = {
  'is slow': (_request, _response, pass) => setTimeout(pass, 1000),
  throttles: answering(429),
  'answers 410': answering(410),
  'answers 500': answering(500),
  'sends garbage': (_, response) => response.writeHead(200).end('<html>'),
  'resets connections': (request) => request.socket.destroy(),
  'goes silent': () => undefined,
};

describeCluster('a troubled API server', NEW, (cluster) => {
  const seen = { paths: [] as string[], sockets: new Set<Socket>(), mostSockets: 0 };
  const watches = new Set<ServerResponse>();
  let fault: Fault | undefined;
  let proxy: FaultyProxy;
  let webhook: Serving;
  const throughProxy = () => cluster.kubeconfigFor(undefined, proxy.url);
  const dryRun = (body) => cluster.call('POST', `${collectionPath(body)}?dryRun=All`, { body });
  const osFor = async (nodeSelector = {}) =>
    (await dryRun(job('a', { pod: { nodeSelector } }))).body.spec.template.spec.nodeSelector?.[OS];
  const dropWatches = () => {
    for (const response of watches) response.destroy();
  };
  function note(path: string, socket: Socket) {
    seen.paths.push(path);
    seen.mostSockets = Math.max(
      seen.mostSockets,
      [...seen.sockets.add(socket)].filter(({ destroyed }) => !destroyed).length,
    );
  }
  async function noticesNewNode(pool: string) {
    await createNodes(cluster, [node(pool, 'linux', { labels: { pool } })]);
    await expect.poll(() => osFor({ pool })).toBe('linux');
  }

  beforeAll(async () => {
    proxy = await startFaultyProxy(cluster, (request, response, pass) => {
      const { url, socket } = request;
      if (url.includes('watch=')) watches.add(response);
      else if (/operations|accessreviews|namespaces\/default/.test(url)) note(url, socket);
      (fault ?? pass)(request, response, pass);
    });
    await installCrds(cluster);
    await create(cluster, operation('up'));
    await createNodes(cluster, [node('linux', 'linux')]);
    webhook = await startWebhook({ ...cluster, kubeconfig: throughProxy() });
  });
  afterEach(() => {
    fault = undefined;
  });
  afterAll(async () => {
    await webhook?.stop('SIGKILL');
    proxy?.close();
  });

  test('a Job that names no owner costs no request', async () => {
    seen.paths.length = 0;
    expect([await osFor(), seen.paths]).toEqual(['linux', []]);
  });

  // Each review is sent once, with the longest timeout there is. The benchmark shows that a burst fits in the usual one.
  test('a burst of 200 groups is filled at the first try, by shared reads over a few connections', async () => {
    const owners = await Promise.all(Array.from({ length: 10 }, (_, index) => create(cluster, operation(`o${index}`))));
    const { body } = await cluster.call('GET', MUTATING);
    const { url, caBundle } = body.webhooks[0].clientConfig;
    const agent = new Agent({ ca: atob(caBundle), keepAlive: true });
    onTestFinished(() => agent.destroy());
    const post = (object) =>
      request(`${url}?timeout=30s`, { agent, body: review(object, { userInfo: { groups: ['system:masters'] } }) });
    // With the connections open beforehand, the reviews arrive together.
    await Promise.all(Array.from({ length: 200 }, () => post(job('a'))));
    fault = (_request, _response, pass) => setTimeout(pass, 100);
    seen.paths.length = 0;

    const wanted = Array.from({ length: 200 }, (_, index) => owners[index % owners.length].metadata);
    const answers = await Promise.all(wanted.map(({ name }) => post(taskGroup('burst', { owner: name }))));
    expect(answers.map(({ body }) => atob(body.response.patch ?? ''))).toEqual(
      wanted.map(({ uid }) => expect.stringContaining(uid)),
    );
    expect(seen.paths.length).toBeLessThan(200);
    expect(seen.mostSockets).toBeLessThanOrEqual(8);
  });

  test('throttling that ends in time is waited out', async () => {
    fault = (request, response, pass) => {
      if (!request.url.includes('accessreviews')) return pass();
      fault = undefined;
      return FAULTS.throttles(request, response, pass);
    };
    expect((await dryRun(taskGroup('patient', { owner: 'up' }))).body.metadata.ownerReferences).toHaveLength(1);
  });

  test('a watch whose history has expired is listed afresh', async () => {
    let expired = false;
    // No watch of nodes ever gets through, so only a list can bring the new one.
    fault = (request, response, pass) => {
      if (!/nodes\?.*watch=/.test(request.url)) return pass();
      expired = true;
      return response.write(`${JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old' } })}\n`);
    };
    dropWatches();
    await expect.poll(() => expired).toBe(true);
    await noticesNewNode('after-expiry');
  });

  test.each(Object.keys(FAULTS))('when it %s, Jobs are unaffected and look-ups give up in time', async (name) => {
    fault = FAULTS[name];
    dropWatches();
    const owned = job('a', { metadata: { annotations: { 'kube-usher.io/owner': 'Operation/up' } } });
    const [group, admitted, os] = await Promise.all([dryRun(taskGroup('a', { owner: 'up' })), dryRun(owned), osFor()]);
    // Had we overrun, the API server would report its own timeout instead of our answer.
    expect([group.status, group.body.message]).toEqual([
      503,
      expect.stringContaining('its Operation could not be looked up'),
    ]);
    expect([admitted.status, admitted.headers.warning, os]).toEqual([
      201,
      expect.stringContaining('could not be looked up'),
      'linux',
    ]);
  });

  test('a watch that goes silent is given up, and the list is read again', async () => {
    const api = connect(credentialsFromFiles([throughProxy()]));
    fault = (request, response, pass) =>
      request.url.includes('watch=') ? response.writeHead(200).flushHeaders() : pass();
    const log = pino({ enabled: false });
    const nodes = await startReflector(api, { path: '/api/v1/nodes', keep: nameOf, log, watchSeconds: 1 });
    onTestFinished(() => [nodes.stop(), api.close()]);
    await createNodes(cluster, [node('unannounced', 'linux')]);
    await expect.poll(() => nodes.items().has('unannounced')).toBe(true);
  });

  test.each([
    ['a 429', (response) => response.writeHead(429, { 'retry-after': '2' }).end()],
    [
      'a 429 event',
      (response) => response.end(`{"type":"ERROR","object":{"code":429,"details":{"retryAfterSeconds":2}}}\n`),
    ],
  ])('a watch that gets %s waits as long as it is told, and lists nothing again', async (_name, throttle) => {
    const api = connect(credentialsFromFiles([throughProxy()]));
    const requests: { isWatch: boolean; at: number }[] = [];
    fault = ({ url }, response, pass) => {
      if (!url.startsWith('/apis/batch/v1/jobs')) return pass();
      requests.push({ isWatch: url.includes('watch='), at: performance.now() });
      return requests.length === 2 ? throttle(response) : pass();
    };
    const jobs = await startReflector(api, {
      path: '/apis/batch/v1/jobs',
      keep: nameOf,
      log: pino({ enabled: false }),
    });
    onTestFinished(() => [jobs.stop(), api.close()]);
    const { metadata } = await create(cluster, job(undefined, { metadata: { generateName: 'meanwhile-' } }));
    await expect.poll(() => [...jobs.items().values()]).toContain(metadata.name);
    expect(requests.map(({ isWatch }) => isWatch)).toEqual([false, true, true]);
    expect(requests[2].at - requests[1].at).toBeGreaterThanOrEqual(2000);
  });

  test('a scan in which every request fails once gives the same report', async () => {
    const scan = () => usher(['scan', '--kubeconfig', throughProxy(), '-o', 'json']);
    const expected = await scan();
    const failed = new Set<string>();
    fault = ({ url, socket }, response, pass) => {
      if (failed.has(url)) return pass();
      return failed.add(url).size % 2 ? response.writeHead(503).end() : socket.destroy();
    };
    const { code, stdout } = await scan();
    expect([code, JSON.parse(stdout).scanned]).toEqual([expected.code, JSON.parse(expected.stdout).scanned]);
    expect([...failed].join()).toContain('/jobs?');
  });

  test('a write that gets a bare 503 is not sent again', async () => {
    const api = connect(credentialsFromFiles([throughProxy()]));
    onTestFinished(api.close);
    let posts = 0;
    fault = ({ url }, response, pass) => (url === '/once' && ++posts ? response.writeHead(503).end() : pass());
    await expect(api.call('POST', '/once', { body: {} })).rejects.toMatchObject({ status: 503 });
    expect(posts).toBe(1);
  });

  test("the API server's time is taken from its answers", async () => {
    const api = connect(credentialsFromFiles([throughProxy()]));
    onTestFinished(api.close);
    const date = 'Tue, 01 Mar 2050 12:00:00 GMT';
    fault = (_request, response) => response.writeHead(200, { date }).end('{}');
    expect(api.serverTime()).toBeUndefined();
    await api.call('GET', '/version');
    expect(new Date(api.serverTime()).toISOString()).toMatch(/^2050-03-01T12:00/);
  });

  test('afterwards, facts and look-ups recover', async () => {
    proxy.dropConnections();
    await noticesNewNode('afterwards');
    expect((await dryRun(taskGroup('a', { owner: 'up' }))).status).toBe(201);
  });
});
