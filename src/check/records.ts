import { randomUUID } from 'node:crypto';
import { admissionRecord, RECORD_VERSION, type RecordHeader } from '../audit/record.ts';
import { printable } from '../kube/format.ts';
import { lineIn } from './locate.ts';
import type { Result } from './result.ts';

/** The records that the webhook would write, each with the place of its manifest. */
export function* recordOutput(results: readonly Result[], settings: string): Generator<string> {
  const instance = `usher-check/${randomUUID().slice(0, 8)}`;
  let seq = 0;
  for (const result of results) {
    for (const call of result.calls.filter(({ decision }) => decision.outcome)) {
      const time = new Date().toISOString();
      const stamp: RecordHeader = { v: RECORD_VERSION, id: randomUUID(), time, instance, seq: ++seq, settings };
      const record = { ...admissionRecord(stamp, call), file: result.manifest.source.name, line: lineIn(result) };
      yield `${printable(JSON.stringify(record))}\n`;
    }
  }
}
