import { once } from 'node:events';
import { Agent } from 'node:https';
import { connect as connectTcp } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import fc from 'fast-check';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import { objects } from '../fixtures/generated-objects.ts';
import { job, nodeGroup, OS, review, taskGroup } from '../harness/objects.ts';
import { startStandalone } from '../harness/usher.ts';

const MIB = 1024 * 1024;
const SECRET = 'hunter2-planted';
const good = review(job('good'));
const withRequest = (fields: object) => ({ ...good, request: { ...good.request, ...fields } });
/** A review with this JSON text as an unknown field of its object. */
const carrying = (json: string) =>
  JSON.stringify(review(job('good', { spec: { extra: 'HERE' } }))).replace('"HERE"', json);

let server: Awaited<ReturnType<typeof startStandalone>>;
beforeAll(async () => {
  server = await startStandalone();
});
afterEach(async () => {
  expect((await server.post('/mutate', good)).body.response.allowed).toBe(true);
});
afterAll(async () => {
  const metrics = await server.metrics();
  const { stdout, stderr, code } = await server.stop();
  expect(stdout + stderr + metrics).not.toContain(SECRET);
  expect([code, server.logs().filter(({ level }) => level === 'error')]).toEqual([0, []]);
});

test('a Job gets a patch, audit annotations and a record', async () => {
  const env = [{ name: 'PASSWORD', value: SECRET }];
  const ownerReferences = [{ kind: 'CronJob', name: 'nightly', uid: 'u', controller: true }];
  const object = job(undefined, {
    metadata: { generateName: 'migrate-', namespace: 'shop', ownerReferences },
    pod: { containers: [{ env }] },
  });
  const { body, headers } = await server.post('/mutate?timeout=3s', review(object));
  const path = '/spec/template/spec/nodeSelector/kubernetes.io~1os';
  const { id } = body.response.auditAnnotations;

  expect(headers['content-type']).toBe('application/json');
  expect(body).toEqual({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: {
      uid: good.request.uid,
      allowed: true,
      patchType: 'JSONPatch',
      patch: expect.any(String),
      auditAnnotations: { id, outcome: 'mutated', rules: 'job-os-label', paths: path },
    },
  });
  expect(JSON.parse(atob(body.response.patch))[0]).toEqual({
    op: 'add',
    path: '/spec/template/spec/nodeSelector',
    value: { [OS]: 'linux' },
  });
  await expect
    .poll(() => server.records()[0])
    .toEqual({
      v: 1,
      id,
      time: expect.stringMatching(/^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{3}Z$/),
      instance: server.events()[0].instance,
      seq: 2,
      settings: server.events()[0].settings,
      phase: 'mutate',
      requestUid: good.request.uid,
      user: { username: 'jane', groups: ['devs'] },
      operation: 'CREATE',
      dryRun: false,
      group: 'batch',
      kind: 'Job',
      namespace: 'shop',
      generateName: 'migrate-',
      owner: { kind: 'CronJob', name: 'nightly', uid: 'u' },
      clusterVersion: '1.34.3',
      outcome: 'mutated',
      allowed: true,
      findings: [
        {
          rule: 'job-os-label',
          mode: 'enforce',
          outcome: 'mutated',
          reason: `no OS chosen; 1.34.3 uses ${OS}`,
          evidence: 'default',
          images: [],
        },
      ],
      changes: [{ rule: 'job-os-label', path, after: 'linux' }],
    });
});

test.each([
  ['/validate', review(nodeGroup('fine'))],
  ['/mutate', withRequest({ kind: { group: '', kind: SECRET } })],
  ['/mutate', withRequest({ operation: 'DELETE', object: null })],
])('a request with nothing to say gets a bare answer: %#', async (path, body) => {
  expect((await server.post(path, body)).body.response).toEqual({ uid: good.request.uid, allowed: true });
});

test.each([
  ['', 'the body is empty'],
  [`{"password": ${SECRET}}`, 'the body is not valid JSON'],
  [JSON.stringify(good).slice(0, -9), 'the body is not valid JSON'],
  ['null', 'not an AdmissionReview v1: the body: expected an object'],
  [{ ...good, apiVersion: 'admission.k8s.io/v1beta1' }, 'apiVersion: expected "admission.k8s.io/v1"'],
  [{ ...good, kind: SECRET }, 'kind: expected "AdmissionReview"'],
  [{ ...good, request: undefined }, 'request: expected an object'],
  [withRequest({ uid: 7 }), 'request.uid: expected a string'],
  [withRequest({ operation: SECRET }), 'request.operation: expected CREATE, UPDATE, DELETE or CONNECT'],
  [withRequest({ object: SECRET }), 'request.object: expected an object'],
  [withRequest({ object: null }), 'request.object: expected an object in a CREATE request'],
  [withRequest({ operation: 'UPDATE' }), 'request.oldObject: expected an object'],
  [carrying('['.repeat(10_020) + ']'.repeat(10_020)), 'nests deeper than 10010 levels'],
  ['{"a":'.repeat(MIB), 'nests deeper than 10010 levels'],
])('a malformed body gets 400 and its cause: %#', async (body, cause) => {
  const answer = await server.post('/mutate', body);
  expect([answer.status, answer.text]).toEqual([400, expect.stringContaining(cause)]);
  expect(answer.text).not.toContain(SECRET);
});

test.each([
  [{ 'content-type': 'text/plain' }, 415],
  [{ 'content-type': 'application/jsonl' }, 415],
  [{ 'content-encoding': 'gzip' }, 415],
  [{ 'content-type': 'Application/JSON; charset=utf-8' }, 200],
])('headers %j give %i', async (headers, status) => {
  expect((await server.post('/validate', good, { headers })).status).toBe(status);
});

test.each(['/', '/mutate/token', '/mutate/%zz', '/metrics'])('%s is not found', async (path) => {
  expect((await server.post(path, good)).status).toBe(404);
});

describe('limits', () => {
  const sized = (bytes: number) => carrying(`"${'['.repeat(bytes - carrying('""').length)}"`);

  test.each([{}, { 'transfer-encoding': 'chunked' }])(
    '8 MiB is answered, and one byte more is not, with headers %j',
    async (headers) => {
      expect((await server.post('/mutate', sized(8 * MIB), { headers })).status).toBe(200);
      expect(await server.post('/mutate', sized(8 * MIB + 1), { headers })).toMatchObject({
        status: 413,
        text: 'the body is larger than 8 MiB\n',
      });
    },
  );

  test('millions of tiny values are refused', async () => {
    expect(await server.post('/mutate', carrying(`[${'{},'.repeat(2 * MIB)}{}]`))).toMatchObject({
      status: 413,
      text: 'the body has more than 600000 values\n',
    });
  });

  test('nesting that the API server allows is judged, even in a field that is compared', async () => {
    const group = (error: string) => ({ ...nodeGroup('deep'), status: { error } });
    const deep = '['.repeat(9000) + ']'.repeat(9000);
    const body = JSON.stringify(review(group('NEW'), { subResource: 'status', oldObject: group('OLD') }));
    const judged = async (old: string) =>
      (await server.post('/validate', body.replace('"NEW"', deep).replace('"OLD"', old))).body.response;
    expect([(await judged('1')).status?.code, (await judged(deep)).auditAnnotations]).toEqual([403, undefined]);
  });
});

test('a forged marker cannot make us send back a value that is too deep to write', async () => {
  const metadata = { annotations: { 'kube-usher.io/added': '/spec/nodeFilter' } };
  const body = JSON.stringify(
    review(taskGroup('a', { metadata }), { oldObject: taskGroup('a', { metadata, spec: { nodeFilter: 'DEEP' } }) }),
  );
  const answer = await server.post('/mutate', body.replace('"DEEP"', '['.repeat(9000) + ']'.repeat(9000)));
  expect(answer.body.response).toEqual({ uid: good.request.uid, allowed: true });
});

describe('clients that misbehave', () => {
  const address = () => ({ host: '127.0.0.1', port: Number(new URL(server.url).port) });
  const head = (length: number) =>
    `POST /mutate HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: ${length}\r\n\r\n`;
  async function open(written: string) {
    const socket = connect({ ...address(), ca: server.ca }).on('error', () => undefined);
    await once(socket, 'secureConnect');
    socket.write(written);
    return socket;
  }

  test('large bodies past the shared budget get 429 while small ones pass, until the senders leave', async () => {
    const hoarders = await Promise.all(Array.from({ length: 4 }, () => open(head(8 * MIB))));
    const large = async () => (await server.post('/mutate', carrying(`"${'x'.repeat(MIB)}"`))).status;
    await expect.poll(large).toBe(429);
    expect((await server.post('/mutate', good)).status).toBe(200);
    for (const socket of hoarders) socket.destroy();
    await expect.poll(large).toBe(200);
  });

  test('failed handshakes and half-closed connections are dropped', async () => {
    const plain = connectTcp(address())
      .on('error', () => undefined)
      .end('GET / HTTP/1.1\r\n\r\n')
      .resume();
    const distrusted = once(connect(address()), 'error');
    const halfClosed = (await open(`${head(100)}{"a"`)).end();
    const [[error], answer] = await Promise.all([
      distrusted,
      text(halfClosed),
      plain.destroyed || once(plain, 'close'),
    ]);
    expect([error.code, answer.slice(0, 12)]).toEqual(['UNABLE_TO_VERIFY_LEAF_SIGNATURE', 'HTTP/1.1 400']);
  });

  test('slow ones are cut off, and hold up nobody', async () => {
    const slow = await Promise.all([open('POST /mutate HTTP/1.1\r\n'), open(`${head(100)}{`)]);
    const silent = connectTcp(address())
      .on('error', () => undefined)
      .resume();
    const ended = Promise.all([...slow.map((socket) => text(socket)), once(silent, 'close')]);
    const agent = new Agent({ keepAlive: true });
    const answers = await Promise.all(Array.from({ length: 200 }, () => server.post('/mutate', good, { agent })));
    agent.destroy();
    expect(new Set(answers.map(({ status }) => status))).toEqual(new Set([200]));
    expect((await ended).slice(0, 2).map((answer) => answer.slice(0, 12))).toEqual(['HTTP/1.1 408', 'HTTP/1.1 408']);
  });
});

test('mutated and truncated reviews get a decision or a 400, never an error', async () => {
  const agent = new Agent({ keepAlive: true });
  const piece = fc.constantFrom(
    '',
    '',
    'null',
    '"',
    '{',
    '}',
    '[]',
    ',',
    '\\',
    '0',
    '\u0000',
    '\ud800',
    '"__proto__":{},',
  );
  const splices = fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 1, 1, 5, 10_000), piece), { maxLength: 2 });
  const statuses = new Set();
  await fc.assert(
    fc.asyncProperty(
      objects,
      fc.boolean(),
      fc.constantFrom('/mutate', '/validate'),
      splices,
      async (object, isUpdate, path, edits) => {
        const whole = JSON.stringify(review(object, isUpdate ? { oldObject: object } : {}));
        const body = edits.reduce(
          (json, [at, length, put]) =>
            json.slice(0, at % (json.length + 1)) + put + json.slice((at % (json.length + 1)) + length),
          whole,
        );
        const answer = await server.post(path, body, { agent });
        statuses.add(answer.status);
        expect(answer.body?.response.auditAnnotations?.outcome).not.toBe('error');
      },
    ),
    { seed: 7, numRuns: 1500 },
  );
  agent.destroy();
  expect(statuses).toEqual(new Set([200, 400]));
});
