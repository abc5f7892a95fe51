import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { csvOf } from '../../src/audit/query/csv.ts';
import type { AuditEntry } from '../../src/audit/query/entry.ts';
import { logSource } from '../../src/audit/query/log-source.ts';
import type { ApiRequest } from '../../src/audit/read/api-event.ts';
import { unpacked } from '../../src/audit/read/gzip.ts';
import { MAX_JSON_LENGTH } from '../../src/audit/read/json-splitter.ts';
import { readLog } from '../../src/audit/read/log.ts';
import { newReading } from '../../src/audit/read/reading.ts';
import { aksRow, EXACT_FORMS, gkeEntry, PARSED_FORMS, TIME } from './exports.ts';
import { call, event, jsonLines, sampleTrail, seeded } from './sample-trail.ts';

const RECORDS = [event(1, 'start'), call(2, { name: 'größe-日本' }), call(3)];
const LINES = RECORDS.map((record) => JSON.stringify(record));
const DIAGNOSTIC = '{"level":"info","time":"2026-03-02T10:00:00.000Z","settings":"9f2c01ab","msg":"ready"}';

async function read(content: string | Buffer, chunkSize = 61) {
  const bytes = Buffer.from(content);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, index) =>
    bytes.subarray(index * chunkSize, (index + 1) * chunkSize),
  );
  const reading = newReading('log');
  const entries: AuditEntry[] = [];
  const requests: ApiRequest[] = [];
  let largestBatch = 0;
  for await (const found of readLog(unpacked(Readable.from(chunks)), reading)) {
    entries.push(...found.entries);
    requests.push(...found.requests);
    largestBatch = Math.max(largestBatch, found.entries.length);
  }
  return { ...reading, entries, requests, largestBatch, texts: entries.map(({ text }) => text) };
}

const each = (wrap: (line: string) => string) => LINES.map(wrap).join('');
const docker = (log: string) => `${JSON.stringify({ log, stream: 'stdout', time: TIME })}\n`;
const criParts = (end: string) =>
  each((line) =>
    [`stdout P ${line.slice(0, 100)}`, `stderr F ${DIAGNOSTIC}`, `stdout F ${line.slice(100)}`]
      .map((part) => `${TIME} ${part}${end}`)
      .join(''),
  );

test.each([
  ['diagnostics mixed in', each((line) => `${DIAGNOSTIC}\n(node:1) Warning: {odd}\n\n${line}\n`)],
  ["kubectl's --prefix and --timestamps", each((line) => `[pod/kube-usher-7d9c-x2/usher] ${TIME} ${line}\n`)],
  ["the container runtime's prefix", each((line) => `${TIME} stdout F ${line}\n`)],
  ['lines that the runtime has split', criParts('\n')],
  ['split lines with CRLF', criParts('\r\n')],
  ["Docker's JSON wrapping", each((line) => docker(`${line}\n`))],
  ['CRLF and a byte order mark', `\ufeff${each((line) => `${line}\r\n`)}`],
  ['no last line end', LINES.join('\n')],
  ['gzip, in several members', Buffer.concat(LINES.map((line) => gzipSync(`${line}\n`)))],
])('a log with %s reads as a clean one', async (_form, content) => {
  const { texts, unreadable, failure } = await read(content);
  expect({ texts, unreadable, failure }).toEqual({ texts: LINES, unreadable: 0 });
});

test.each(Object.entries(EXACT_FORMS))('%s gives each record byte for byte', async (_form, wrap) => {
  const { entries, unreadable } = await read(wrap([LINES[0], DIAGNOSTIC, ...LINES.slice(1)]));
  expect([entries, unreadable]).toEqual([RECORDS.map((record, index) => ({ record, text: LINES[index] })), 0]);
});

test.each(Object.entries(PARSED_FORMS))('%s gives each record, marked as rewritten', async (form, wrap) => {
  const { entries, texts, unreadable } = await read(wrap([LINES[0], DIAGNOSTIC, ...LINES.slice(1)]));
  expect([entries, unreadable]).toEqual([
    RECORDS.map((record) => ({ record, text: expect.any(String), rewritten: true })),
    0,
  ]);
  expect(texts.map((text) => JSON.parse(text))).toEqual(RECORDS);
  if (!/-cS|gcloud/.test(form)) expect(texts).toEqual(LINES);
});

test.each(['aws logs filter-log-events', "Loki's API", 'jq -sc', 'Elasticsearch'])(
  'a large export of %s is read as it comes, not held whole',
  async (form) => {
    const records = [...sampleTrail(6000)];
    const wrap = EXACT_FORMS[form] ?? PARSED_FORMS[form];
    const { texts, unreadable, largestBatch } = await read(wrap(records.map((each) => JSON.stringify(each))), 65_536);
    expect([jsonLines(records) === `${texts.join('\n')}\n`, unreadable]).toEqual([true, 0]);
    expect(largestBatch).toBeLessThan(3000);
  },
);

test("a long record is joined from Docker's parts, and left alone in Fluent Bit's look-alike", async () => {
  const long = JSON.stringify(call(4, { uid: 'x'.repeat(40_000) }));
  const parts = [long.slice(0, 16_384), long.slice(16_384, 32_768), `${long.slice(32_768)}\n`];
  expect((await read(parts.map(docker).join('') + docker(long) + docker(LINES[1]), 4096)).texts).toEqual([
    long,
    long,
    LINES[1],
  ]);
});

test('an export that broke off gives the records before the break, and says so', async () => {
  const whole = EXACT_FORMS['aws logs filter-log-events'](LINES);
  for (const end of [whole.lastIndexOf('requestUid'), whole.lastIndexOf('    {')]) {
    expect(await read(whole.slice(0, end))).toMatchObject({ texts: LINES.slice(0, 2), unreadable: 1 });
  }
});

test('a torn record, in any layout, costs no other', async () => {
  const indented = JSON.stringify(call(9), null, 2);
  for (const torn of ['{', '{"v":1,"user":{', indented.slice(0, 150), indented.slice(0, -1)]) {
    const found = await read(
      `${torn}\n${LINES[0]}\n${torn}\n[pod/a] ${LINES[1]}\n${torn}\n${PARSED_FORMS.jq([LINES[2]])}`,
    );
    expect(found, torn).toMatchObject({ texts: LINES, unreadable: 3, firstUnreadable: { line: 1 } });
  }
});

describe("the API server's events", () => {
  const logged = (value: object) => JSON.stringify({ configuration: 'mesh', webhook: 'inject.example.com', ...value });
  const created = {
    kind: 'Event',
    apiVersion: 'audit.k8s.io/v1',
    auditID: 'a1',
    stage: 'ResponseComplete',
    requestURI: '/apis/batch/v1/namespaces/shop/jobs',
    verb: 'create',
    user: { username: 'alice', groups: [] },
    objectRef: { resource: 'jobs', namespace: 'shop', name: 'migrate', apiGroup: 'batch' },
    responseStatus: { code: 200 },
    // Whoever may create an object can put a record's imitation in it.
    requestObject: { metadata: { annotations: { note: LINES[1] } }, spec: RECORDS[1] },
    requestReceivedTimestamp: TIME,
    stageTimestamp: TIME,
    annotations: {
      'widgets.mutate.kube-usher.io/id': 'r1',
      'notkube-usher.io/id': 'foreign',
      'failed-open.validating.webhook.admission.k8s.io/round_0_index_0': 'widgets.validate.kube-usher.io',
      'mutation.webhook.admission.k8s.io/round_1_index_2': logged({ mutated: false }),
      'patch.webhook.admission.k8s.io/round_1_index_2': logged({ patch: [{ op: 'add', path: '/a', value: 'hidden' }] }),
      'mutation.webhook.admission.k8s.io/round_0_index_10': logged({ webhook: 'late.example.com', mutated: true }),
      'patch.webhook.admission.k8s.io/round_0_index_10': '{"patch":[{"op":"add","path":"/b","value":"hidden and trunc',
      'mutation.webhook.admission.k8s.io/round_0_index_2': logged({ mutated: true }),
      'patch.webhook.admission.k8s.io/round_0_index_2': logged({ patch: [{ op: 'add', path: '/a', value: 'hidden' }] }),
    },
  };
  const events = [
    { ...created, stage: 'RequestReceived', responseStatus: undefined },
    created,
    { ...created, auditID: 'a2', requestURI: `${created.requestURI}?dryRun=All` },
    {
      ...created,
      auditID: 'a3',
      responseStatus: { code: 400, message: 'admission webhook "no.example.com" denied the request: hidden' },
    },
    { ...created, auditID: 'a4', verb: 'get' },
  ];
  const lines = events.map((each) => JSON.stringify(each));

  test.each([
    ['JSON lines', lines.join('\n')],
    ['an EventList', JSON.stringify({ kind: 'EventList', items: events.map(({ kind, apiVersion, ...rest }) => rest) })],
    ["EKS's CloudWatch group", EXACT_FORMS['aws logs filter-log-events'](lines)],
    ["AKS's diagnostic logs", EXACT_FORMS['Azure diagnostic logs'](lines)],
    ["AKS's own table", JSON.stringify(events.map(aksRow), null, 2)],
    ["GKE's Cloud Audit Logs", JSON.stringify(events.map(gkeEntry), null, 2)],
  ])('as %s give each write, with its webhooks in order and no value', async (_form, content) => {
    const { requests, records, unreadable, apiEvents } = await read(content, 4096);
    const inject = { name: 'inject.example.com', configuration: 'mesh', phase: 'mutate' };
    const time = '2026-03-02T10:00:00.123Z';
    const first = {
      ...{ auditId: 'a1', time, endTime: time, user: 'alice', verb: 'create', code: 200, stored: true },
      ...{ group: 'batch', resource: 'jobs', namespace: 'shop', name: 'migrate' },
      recordIds: ['r1'],
      failedOpen: ['widgets.validate.kube-usher.io'],
      webhooks: [
        { ...inject, changed: true, changes: [{ op: 'add', path: '/a' }] },
        { ...inject, name: 'late.example.com', changed: true },
        { ...inject, reinvoked: true, changed: false },
        { name: 'widgets.validate.kube-usher.io', phase: 'validate', changed: false, failedOpen: true },
      ],
    };
    expect({ records, unreadable, apiEvents }).toEqual({ records: 0, unreadable: 0, apiEvents: 5 });
    expect(requests).toEqual([
      first,
      { ...first, auditId: 'a2', stored: false, dryRun: true },
      { ...first, auditId: 'a3', stored: false, code: 400, deniedBy: 'no.example.com' },
    ]);
  });

  test('one that holds a large object stays whole', async () => {
    const large = { ...created, requestObject: { items: Array(3000).fill(RECORDS[1]) } };
    for (const content of [JSON.stringify(large), JSON.stringify([gkeEntry(large)], null, 1)]) {
      expect(await read(content, 65_536)).toMatchObject({ records: 0, unreadable: 0, requests: [{ auditId: 'a1' }] });
    }
  });
});

test("a record's imitation in a diagnostic is no record", async () => {
  const quoted = JSON.stringify({ level: 'warn', time: TIME, name: LINES[1], msg: 'refused' });
  expect(await read(`${quoted}\n${EXACT_FORMS['Fluent Bit']([quoted])}`)).toMatchObject({ records: 0, unreadable: 0 });
});

describe('what looks like a record but cannot be read is counted', () => {
  const line = JSON.stringify(call(4));
  test.each([
    ['a record without its start', line.slice(200), 'cut short'],
    ['a record glued to a torn one', line.slice(0, 80) + line, 'cut short'],
    ['a record glued to the end of one', `seq":3,"findings":[]}${line}`, 'cut short'],
    ['an unfinished runtime line', `${TIME} stdout P ${line.slice(0, 90)}`, 'cut short'],
    ['a newer format', line.replace('"v":1', '"v":2'), 'from a newer kube-usher'],
    ['a field of the wrong type', line.replace('"seq":4', '"seq":"4"'), 'seq must be integer'],
    ['a missing field', line.replace('"findings"', '"other"'), "must have required property 'findings'"],
    ['an impossible date', line.replace('03-02T', '02-30T'), 'time is not in the expected form'],
    ['a torn record in a wrapper', JSON.stringify({ message: line.slice(0, 200) }), 'cut short'],
    ['a pretty-printed record without its end', JSON.stringify(call(4), null, 2).slice(0, -40), 'cut short'],
    ['a parsed record with no time anywhere', JSON.stringify({ a: call(4, { time: undefined }) }), "property 'time'"],
    ['wrappers without end', `${'{"a":'.repeat(50_000)}${line}${'}'.repeat(50_000)}`, 'nested more than 32'],
  ])('%s', async (_what, bad, cause) => {
    const found = await read(jsonLines(RECORDS) + bad);
    expect(found).toMatchObject({
      texts: LINES,
      unreadable: 1,
      firstUnreadable: { line: 4, cause: expect.stringContaining(cause) },
    });
  });

  test('a last line cut short at any byte', async () => {
    for (let length = 1; length < line.length; length++) {
      expect(await read(`${LINES[0]}\n${line.slice(0, length)}`, 4096)).toMatchObject({ records: 1, unreadable: 1 });
    }
  });

  test('a line past the limit, after which reading goes on', async () => {
    const found = await read(`${JSON.stringify(call(9, { uid: 'x'.repeat(MAX_JSON_LENGTH) }))}\n${line}\n`, 65_536);
    expect(found).toMatchObject({ texts: [line], firstUnreadable: { line: 1, cause: 'it is longer than 16 MiB' } });
  });
});

test('gzip that is cut short gives what it has, and says so', async () => {
  const { texts, failure } = await read(gzipSync(jsonLines(RECORDS)).subarray(0, -4));
  expect([texts, failure]).toEqual([LINES, 'the gzip data is damaged: unexpected end of file']);
});

test('no mutated or truncated log crashes or hangs a query, and every untouched line is still read', async () => {
  const random = seeded(5);
  const below = (limit: number) => Math.floor(random() * limit);
  const text = jsonLines([...sampleTrail(6)]);
  const scraps = [
    'null',
    '[]',
    '{}',
    '"',
    '\n',
    '\0',
    '1e999',
    '-1',
    '{"log":',
    '"event":"stop",',
    '"__proto__":1,',
    '\\ud800',
  ];
  const edits = [
    (at: number) => text.slice(0, at) + scraps[below(scraps.length)] + text.slice(at + below(30)),
    (at: number) => text.slice(0, at) + text.slice(at).replace(/:("[^"]*"|\w+)/, `:${scraps[below(3)]}`),
  ];
  for (let round = 0; round < 1500; round++) {
    const edited = edits[round % 2](below(text.length));
    const bytes = round % 5 ? Buffer.from(edited) : gzipSync(edited);
    const damaged = round % 3 === 0;
    if (damaged) bytes[below(bytes.length)] = below(256);
    const { entries, texts } = await read(damaged ? bytes.subarray(0, below(bytes.length)) : bytes, 1000);

    if (!damaged)
      expect(texts).toEqual(
        expect.arrayContaining(
          text
            .trim()
            .split('\n')
            .filter((line) => edited.split('\n').includes(line)),
        ),
      );
    expect(entries.map(({ record }) => record)).toEqual(texts.map((line) => JSON.parse(line)));
    expect((await logSource(Readable.from([entries])).stats({})).counts.total).toBeLessThanOrEqual(6);
    for await (const rows of csvOf(Readable.from([entries]))) expect(rows).not.toContain('\0');
  }
});
