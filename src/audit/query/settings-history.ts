import { isObject, type Json } from '../../kube/json.ts';
import type { EventRecord } from '../record.ts';
import { type Filter, overlaps } from './filter.ts';

export interface Difference {
  /** Such as `rules.job-os-label`. */
  setting: string;
  before?: Json;
  after?: Json;
}

export interface SettingsChange extends Pick<EventRecord, 'id' | 'time' | 'instance' | 'event' | 'settings'> {
  /** Absent when the source does not have the settings before. */
  differences?: Difference[];
}

function leaves(value: unknown, name: string): [string, Json][] {
  if (!isObject(value)) return [[name, value as Json]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, name ? `${name}.${key}` : key));
}

function valuesOf({ config, failClosed, version }: EventRecord): Map<string, Json> {
  return new Map(leaves({ ...config, failClosed, version }, ''));
}

function differencesOf(earlier: EventRecord, later: EventRecord): Difference[] {
  const [before, after] = [valuesOf(earlier), valuesOf(later)];
  return [...new Set([...before.keys(), ...after.keys()])]
    .map((setting) => ({ setting, before: before.get(setting), after: after.get(setting) }))
    .filter((each) => JSON.stringify(each.before) !== JSON.stringify(each.after));
}

/** Each reload that changed something, and each start with other settings than the last to come into force. */
export function settingsChanges(events: readonly EventRecord[], filter: Filter): SettingsChange[] {
  const changes: SettingsChange[] = [];
  const byInstance = new Map<string, EventRecord>();
  let latest: EventRecord | undefined;
  for (const record of events.toSorted((a, b) => a.time.localeCompare(b.time))) {
    const { id, time, instance, event, settings } = record;
    const earlier = event === 'start' ? latest : byInstance.get(instance);
    const differences = earlier && differencesOf(earlier, record);
    // Any other event differs from what came before only if a `settings` record was lost.
    const changed = differences ? differences.length > 0 : event === 'start' || event === 'settings';
    if (changed && overlaps(filter, time, time)) changes.push({ id, time, instance, event, settings, differences });
    byInstance.set(instance, record);
    if (event !== 'stop') latest = record;
  }
  return changes;
}
