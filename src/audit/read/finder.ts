// Finds records and API audit events in JSON, whatever wraps them. It knows no wrapper by name: it looks into every
// object and list, and into every string that holds JSON.

import { isObject, type Json, type JsonObject } from '../../kube/json.ts';
import type { AuditEntry } from '../query/entry.ts';
import { asApiEvent } from './cloud-events.ts';
import { parseJson } from './parse-json.ts';
import { exactEntry, faultOf, isRecordLike, rewrittenEntry } from './record-json.ts';

/** Levels of wrapping. Exports use fewer than ten. */
const MAX_DEPTH = 32;
/** A key that only a record or an API audit event has, perhaps inside a quoted string. */
const OUR_KEY = /"(?:v|seq|requestUid|findings|changes|failClosed|auditID|AuditId|protoPayload)\\*"+\s*:/;
const RECORD_START = /^\{(?:"(?:v"?)?)?\s*$/;

export const CUT_SHORT = 'it is cut short, or is not valid JSON';

/** Where the finder puts what it comes across. */
export interface FinderOutput {
  onEntry(entry: AuditEntry): void;
  onApiEvent(event: JsonObject): void;
  /** For what looks like a record or an event, but cannot be read. */
  onFault(cause: string): void;
}

/** Each function that returns a boolean returns true if it has reported anything, a fault included. */
export interface Finder {
  /** Text that ends in one JSON object. Returns undefined for any other text. */
  inLine(line: string): boolean | undefined;
  /** The text of one JSON value, perhaps cut short. */
  inJson(text: string): boolean;
}

export function mentionsRecord(text: string): boolean {
  return OUR_KEY.test(text) || RECORD_START.test(text);
}

/** A program's own log line, such as ours, may quote what users sent. That must not pass for a record. */
function isDiagnostic({ level, msg }: JsonObject): boolean {
  return level !== undefined && typeof msg === 'string' && !msg.startsWith('{');
}

export function createFinder({ onEntry, onApiEvent, onFault }: FinderOutput): Finder {
  function fault(cause: string): true {
    onFault(cause);
    return true;
  }

  function inRecord(value: JsonObject, depth: number, wrapperTime: Json | undefined): boolean {
    // Fluent Bit can keep the original line beside the fields that it parsed from it.
    const original = Object.values(value).find((each) => typeof each === 'string' && each.startsWith('{"v":'));
    if (typeof original === 'string' && original.includes(`"id":"${value.id}"`)) return inValue(original, depth + 1);
    const entry = rewrittenEntry(value, wrapperTime);
    if (!entry) return fault(faultOf(value));
    onEntry(entry);
    return true;
  }

  function inValue(value: Json | undefined, depth: number, wrapperTime?: Json): boolean {
    if (depth > MAX_DEPTH) return fault(`it is nested more than ${MAX_DEPTH} levels deep`);
    if (typeof value === 'string') return inLine(value, depth + 1) ?? (OUR_KEY.test(value) && fault(CUT_SHORT));
    if (Array.isArray(value)) return value.filter((item) => inValue(item, depth + 1, wrapperTime)).length > 0;
    return isObject(value) && inObject(value, depth, wrapperTime);
  }

  /** The inside of a record or an event is never searched: an object that a user wrote may imitate either. */
  function inObject(value: JsonObject, depth: number, wrapperTime: Json | undefined): boolean {
    if (isRecordLike(value)) return inRecord(value, depth, wrapperTime);
    const event = asApiEvent(value);
    if (event) onApiEvent(event);
    if (event || isDiagnostic(value)) return Boolean(event);
    const time = value.timestamp ?? value['@timestamp'] ?? value.time ?? wrapperTime;
    return inValue(Object.values(value) as Json[], depth, time);
  }

  function inParsed(value: Json, text: string, depth: number): boolean {
    const entry = exactEntry(value, text);
    if (!entry) return inValue(value, depth) || (text.startsWith('{"v":') && fault(faultOf(value)));
    onEntry(entry);
    return true;
  }

  function inLine(line: string, depth = 0): boolean | undefined {
    // What stands before the object is a prefix, such as kubectl's pod name or Loki's `{pod="..."}`.
    const start = line.startsWith('{"') ? 0 : line.search(/\{\s*"/);
    const text = start < 0 ? '' : line.slice(start).trimEnd();
    const value = text.endsWith('}') ? parseJson(text) : undefined;
    if (value === undefined) return undefined;
    return start > 0 && OUR_KEY.test(line.slice(0, start)) ? fault(CUT_SHORT) : inParsed(value, text, depth);
  }

  function inJson(text: string): boolean {
    const value = parseJson(text);
    return value === undefined ? mentionsRecord(text) && fault(CUT_SHORT) : inParsed(value, text, 0);
  }

  return { inLine, inJson };
}
