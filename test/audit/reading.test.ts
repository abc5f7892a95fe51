import { Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { csvOf } from '../../src/audit/query/csv.ts';
import type { AuditEntry } from '../../src/audit/query/entry.ts';
import { logSource } from '../../src/audit/query/log-source.ts';
import { unpacked } from '../../src/audit/read/gzip.ts';
import { MAX_LINE_LENGTH } from '../../src/audit/read/lines.ts';
import { readLog } from '../../src/audit/read/log.ts';
import { newReading } from '../../src/audit/read/reading.ts';
import { call, event, jsonLines, sampleTrail, seeded } from './sample-trail.ts';

const RECORDS = [event(1, 'start'), call(2, { name: 'größe-日本' }), call(3)];
const LINES = RECORDS.map((record) => JSON.stringify(record));
const TIME = '2026-03-02T10:00:00.123456789Z';
const DIAGNOSTIC = '{"level":"info","time":"2026-03-02T10:00:00.000Z","settings":"9f2c01ab","msg":"ready"}';

async function read(content: string | Buffer, chunkSize = 61) {
  const bytes = Buffer.from(content);
  const chunks = Array.from({ length: Math.ceil(bytes.length / chunkSize) }, (_, index) =>
    bytes.subarray(index * chunkSize, (index + 1) * chunkSize),
  );
  const reading = newReading('log');
  const entries: AuditEntry[] = [];
  for await (const found of readLog(unpacked(Readable.from(chunks)), reading)) entries.push(...found.entries);
  return { ...reading, entries, texts: entries.map(({ text }) => text) };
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
  ["Docker's JSON wrapping", each((line) => docker(line.slice(0, 100)) + docker(`${line.slice(100)}\n`))],
  ['CRLF and a byte order mark', `\ufeff${each((line) => `${line}\r\n`)}`],
  ['no last line end', LINES.join('\n')],
  ['gzip, in several members', Buffer.concat(LINES.map((line) => gzipSync(`${line}\n`)))],
])('a log with %s reads as a clean one', async (_form, content) => {
  const { texts, unreadable, failure } = await read(content);
  expect({ texts, unreadable, failure }).toEqual({ texts: LINES, unreadable: 0 });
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
    ['a record in a quoted string', JSON.stringify({ message: line }), "must have required property 'v'"],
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
    const found = await read(`${JSON.stringify(call(9, { uid: 'x'.repeat(MAX_LINE_LENGTH) }))}\n${line}\n`, 65_536);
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
