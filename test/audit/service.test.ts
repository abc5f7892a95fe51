import { existsSync, readdirSync, readlinkSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Readable } from 'node:stream';
import { describe, expect, onTestFinished, test } from 'vitest';
import { MAX_BODY_BYTES, QUERY_PATH, RECORDS_PATH, STATUS_PATH } from '../../src/audit/service/names.ts';
import { remoteSource } from '../../src/audit/service/remote-source.ts';
import { storeSource } from '../../src/audit/store/store-source.ts';
import { scratch } from '../harness/paths.ts';
import { startStandalone } from '../harness/usher.ts';
import { dropped, mutateJobs } from './load.ts';
import { call, jsonLines, sampleTrail } from './sample-trail.ts';
import { metricIn, startService } from './service.ts';
import { listed, open, useDatabases } from './sources.ts';

const newFile = () => join(scratch(), 'audit.db');

async function serve(...args: Parameters<typeof startService>) {
  const service = await startService(...args);
  onTestFinished(async () => void (await service.stop('SIGKILL')));
  return service;
}

async function webhook(args: string[]) {
  const server = await startStandalone({ args });
  onTestFinished(async () => void (await server.stop('SIGKILL')));
  return server;
}

describe.each(useDatabases())('the audit service on %s', (_name, newStore) => {
  test('stores each record once, and answers every query as the store itself does', async () => {
    const store = await newStore();
    const service = await serve(store);
    const records = [...sampleTrail(2500)];
    expect((await service.post(records.slice(0, 1500))).body).toMatchObject({ added: 1500, duplicates: 0 });
    expect((await service.post(records)).body).toMatchObject({ added: 1002, duplicates: 1500, conflicts: 0 });
    expect(await service.metric('usher_audit_store_records_total{result="stored"}')).toBe(2502);

    const local = storeSource(await open(store, 'read'));
    const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));
    const filter = { namespace: ['shop'], since: undefined };
    expect(await listed(service.source, { events: true, dryRuns: true })).toEqual(asJson(records));
    expect(await listed(service.source, { name: ['no-such-job'] })).toEqual([]);
    expect(await service.source.stats(filter)).toEqual(asJson(await local.stats(filter)));
    expect(await service.source.reconcile(filter)).toBeUndefined();
    await expect(service.source.stats(null as never)).rejects.toThrow('the audit service cannot read');
  });
});

test('a caller needs the right key, and a bad body or line costs nothing else', async () => {
  const service = await serve(newFile());
  const { readKey, writeKey } = service;
  const body = jsonLines([call(1)]);
  const refused = await Promise.all([
    ...['', 'wrong', readKey].map((key) => service.call(RECORDS_PATH, key, body)),
    ...['', writeKey].flatMap((key) => [STATUS_PATH, `${QUERY_PATH}/entries`].map((path) => service.call(path, key))),
  ]);
  expect(refused.map(({ status }) => status)).toEqual(Array(7).fill(401));
  expect(await service.metric('usher_audit_unauthorized_total')).toBe(7);
  for (const name of ['close', 'constructor']) {
    expect((await service.call(`${QUERY_PATH}/${name}`, readKey)).status).toBe(404);
  }
  expect((await service.call(`${QUERY_PATH}/stats?args=%7B`, readKey)).status).toBe(400);
  expect((await service.call(RECORDS_PATH, writeKey, body.padEnd(MAX_BODY_BYTES + 1))).status).toBe(413);
  expect(await listed(service.source)).toEqual([]);

  const bad = [{ ...call(2), time: 'noon' }, { ...call(3), seq: 0.5 }, { ...call(4), user: undefined }, [], { v: 1 }];
  const mixed = await service.call(RECORDS_PATH, writeKey, `{"cut\nnull\n${jsonLines(bad)}${body}`);
  expect(mixed.body).toMatchObject({ added: 1, refused: 7 });
  expect(service.output.stderr).not.toMatch(new RegExp(`${readKey}|${writeKey}`));
});

test('records are held while the service is killed, and a stopping webhook waits for it', async () => {
  const store = newFile();
  const first = await serve(store);
  const server = await webhook([...first.webhookArgs, '--audit-wait', '80']);
  const pending = async () => metricIn(await server.metrics(), 'usher_audit_pending_records{sink="service"}');
  const early = await mutateJobs(server, 50);
  await expect.poll(pending).toBe(0);

  const onAnswer = (answered: number) => void (answered === 100 && first.child.kill('SIGKILL'));
  const late = await mutateJobs(server, 300, { onAnswer });
  expect(await pending()).toBeGreaterThanOrEqual(200);
  expect(metricIn(await server.metrics(), 'usher_audit_pending_age_seconds{sink="service"}')).toBeGreaterThan(0);
  expect(await dropped(server, 'service')).toBe(0);
  const stopped = server.stop();
  await expect.poll(() => server.events().at(-1).event).toBe('stop');

  const second = await serve(store, { place: first.place });
  expect(second.writeKey).not.toBe(first.writeKey);
  expect((await stopped).code).toBe(0);
  expect((await listed(second.source)).map(({ id }) => id).sort()).toEqual([...early, ...late].sort());
  expect(await second.source.continuity({})).toMatchObject({ gaps: [], unstopped: [] });
});

test('a webhook sends nothing to a service whose certificate is not the one it was given', async () => {
  const [known, other] = await Promise.all([serve(newFile()), serve(newFile())]);
  const server = await webhook([...other.webhookArgs, '--audit-service-keys', known.place.keysDir]);
  await expect.poll(() => server.logs().find(({ level }) => level === 'error')?.cause).toMatch(/certificate/);
  expect(await other.metric('usher_audit_unauthorized_total')).toBe(0);
});

test.each([[['']], [['', '-wal', '-shm']]])(
  'goes on under the same name when %j of its file are deleted',
  async (suffixes) => {
    const store = newFile();
    const service = await serve(store);
    await service.post([call(1)]);
    expect(await listed(service.source)).toHaveLength(1);
    for (const suffix of suffixes) rmSync(store + suffix);

    expect((await service.post([call(2)])).body).toMatchObject({ added: 1 });
    expect((await listed(service.source)).map(({ seq }) => seq)).toEqual([2]);
    await expect.poll(() => service.output.stderr).toContain('deleted or replaced');
    // A deleted file takes up its space for as long as it is open.
    const descriptors = `/proc/${service.child.pid}/fd`;
    const held = () => readdirSync(descriptors).map((fd) => readlinkSync(join(descriptors, fd)));
    if (existsSync(descriptors))
      await expect.poll(() => held().filter((name) => name.endsWith('(deleted)'))).toEqual([]);
    await service.post([call(3)]);
    await service.stop();
    expect((await listed(storeSource(await open(store, 'read')))).map(({ seq }) => seq)).toEqual([2, 3]);
  },
);

test.each(['', '{"item":[]}\n', '{"item":[]}\n{"end":tr'])(
  'the answer %j is not taken for a whole one',
  async (text) => {
    const source = remoteSource(
      async () => Readable.from([Buffer.from(text)], { objectMode: false }),
      () => undefined,
    );
    await expect(listed(source)).rejects.toThrow("the audit service's answer is incomplete");
  },
);
