// Most records differ from an earlier one only in their stamp and their object's name. Lifting those few fields out of
// the text and reusing the rest takes a fraction of the time of parsing the line and checking it against the schema.

import schema from '../../../schemas/audit-record.schema.json';
import type { AdmissionRecord, AuditRecord } from '../record.ts';

const MAX_KNOWN = 2000;
const MAX_PER_KEY = 16;
const MAX_LINE_LENGTH = 3000;

const { id: idSchema, time: timeSchema } = schema.anyOf[0]?.properties ?? {};
const unanchored = (pattern = ''): string => pattern.slice(1, -1);
/** The inside of a JSON string with nothing escaped. A line with more goes the long way. */
const PLAIN = String.raw`[^"\\\x00-\x1f]*`;
const TEXT = `"${PLAIN}"`;

const optionalField = (name: string): string => `(?:"${name}":"(${PLAIN})",)?`;

/** A call up to its `uid`, in the order that `admissionRecord` writes it. */
const HEAD = new RegExp(
  `^\\{"v":1,"id":"(${unanchored(idSchema?.pattern)})","time":"(${unanchored(timeSchema?.pattern)})",` +
    `"instance":(${TEXT}),"seq":([1-9]\\d{0,14}),("settings":${TEXT},"phase":${TEXT}),"requestUid":"(${PLAIN})",` +
    `("user":\\{"username":${TEXT},"groups":\\[(?:${TEXT},?)*\\]\\},"operation":${TEXT},"dryRun":\\w+,"kind":${TEXT},` +
    `(?:"subresource":${TEXT},)?)${['namespace', 'name', 'generateName', 'uid'].map(optionalField).join('')}`,
);

type Reader = (text: string) => AuditRecord | undefined;

/** The groups of `HEAD`. */
type Head = [
  all: string,
  id: string,
  time: string,
  instance: string,
  seq: string,
  settings: string,
  requestUid: string,
  request: string,
  namespace: string | undefined,
  name: string | undefined,
  generateName: string | undefined,
  uid: string | undefined,
];

interface Line {
  head: Head;
  rest: string;
}

function split(text: string): Line | undefined {
  const head = HEAD.exec(text) as Head | null;
  return head ? { head, rest: text.slice(head[0].length) } : undefined;
}

/** Lengths, and which fields are there. Hashing the text would take far longer than comparing it with a few others. */
function keyOf({ head, rest }: Line): number {
  let key = head[7].length * MAX_LINE_LENGTH + rest.length;
  for (let field = 8; field < head.length; field++) key = key * 2 + Number(head[field] !== undefined);
  return key;
}

function repeats({ head, rest }: Line, { head: other, rest: otherRest }: Line): boolean {
  return head[3] === other[3] && head[7] === other[7] && head[5] === other[5] && rest === otherRest;
}

function restamped(earlier: AdmissionRecord, head: Head): AdmissionRecord {
  const record = { ...earlier };
  record.id = head[1];
  record.time = head[2];
  record.seq = Number(head[4]);
  record.requestUid = head[6];
  if (head[8] !== undefined) record.namespace = head[8];
  if (head[9] !== undefined) record.name = head[9];
  if (head[10] !== undefined) record.generateName = head[10];
  if (head[11] !== undefined) record.uid = head[11];
  return record;
}

/** Gives what `read` would give. Records may share their inner objects. */
export function reusingRepeats(read: Reader): Reader {
  const known = new Map<number, { line: Line; record: AdmissionRecord }[]>();
  let count = 0;

  function learn(text: string, record: AdmissionRecord): void {
    // Spelt in any other way, the rest might name a lifted field again. The copy also lets go of the log's chunk.
    const copy = JSON.stringify(record);
    const line = copy === text && split(copy);
    if (!line) return;
    if (++count % MAX_KNOWN === 0) known.clear();
    known.set(keyOf(line), [{ line, record }, ...(known.get(keyOf(line)) ?? [])].slice(0, MAX_PER_KEY));
  }

  return (text) => {
    const line = text.length <= MAX_LINE_LENGTH && split(text);
    if (!line) return read(text);
    const earlier = known.get(keyOf(line))?.find((each) => repeats(line, each.line));
    if (earlier) return restamped(earlier.record, line.head);
    const record = read(text);
    if (record) learn(text, record as AdmissionRecord);
    return record;
  };
}
