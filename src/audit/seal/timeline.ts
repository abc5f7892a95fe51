// What the runs say about one another: which runs there were, and when each can have been running.

import { type EventRecord, hostOfInstance } from '../record.ts';
import type { Keyring } from './keyring.ts';
import type { Roster, Run } from './run-reader.ts';
import type { RawFinding } from './verification.ts';

/** A run is in the keyring a moment before its first record reaches a store. */
const STARTING_MS = 10_000;

export interface RunTimeline {
  /** The time by which a run that was running at `time` had ended. Infinite if no signed record shows that. */
  endOf(instance: string, time: number): number;
  /** The runs that others name, of which the source has no record. */
  missingRuns(now: number): RawFinding[];
}

export function eventOf({ events }: Run, name: EventRecord['event']): EventRecord | undefined {
  return [...events.values()].find(({ event }) => event === name);
}

export function startOf({ present }: Run): number {
  return present[0]?.firstTime ?? 0;
}

function clusterOf(run: Run): string | undefined {
  return eventOf(run, 'start')?.cluster;
}

/** Returns undefined unless the run is from this machine. */
export function isProcessAlive({ instance, pid }: EventRecord, host: string): boolean | undefined {
  if (!pid || hostOfInstance(instance) !== host) return undefined;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}

export function runTimeline(runs: readonly Run[], keyring: Keyring | undefined): RunTimeline {
  const rosters: Roster[] = runs.flatMap((run) => run.rosters);
  const firstNamed = new Map<string, number>();
  const lastListed = new Map<string, number>();
  const name = (instance: string, time: number): unknown =>
    firstNamed.set(instance, Math.min(time, firstNamed.get(instance) ?? time));
  const leases = (keyring?.runs ?? []).map(({ instance, started, seen }) => ({
    from: started,
    to: seen,
    runs: [instance],
  }));
  for (const { from, to, runs: listed } of [...rosters, ...leases]) {
    for (const instance of listed) {
      name(instance, from);
      lastListed.set(instance, Math.max(to, lastListed.get(instance) ?? to));
    }
  }
  for (const start of runs.map((run) => eventOf(run, 'start'))) {
    if (start?.previousRun) name(start.previousRun, Date.parse(start.time));
  }

  function endOf(instance: string, time: number): number {
    const alive = Math.max(time, lastListed.get(instance) ?? time);
    // A store may hold other installations' runs, which know nothing of this one.
    const knowing = new Set(runs.filter((run) => run.rosters.some(({ runs: listed }) => listed.includes(instance))));
    const clusters = new Set([...knowing].map(clusterOf));
    const isSuccessor = (run: Run): boolean => startOf(run) > alive && (!knowing.size || clusters.has(clusterOf(run)));
    return runs
      .flatMap((run) => (knowing.has(run) || isSuccessor(run) ? run.rosters : []))
      .reduce((end, { from, to }) => (to > alive ? Math.min(end, Math.max(from, alive)) : end), Infinity);
  }

  function missingRuns(now: number): RawFinding[] {
    const present = new Set(runs.map(({ instance }) => instance));
    return [...firstNamed]
      .filter(([instance]) => !present.has(instance))
      .map(([instance, named]) => {
        const lease = keyring?.runs.find((run) => run.instance === instance);
        const from =
          lease?.started ?? rosters.reduce((latest, { to }) => (to < named ? Math.max(latest, to) : latest), -Infinity);
        const to = Math.max(named, endOf(instance, named - 1));
        return { cause: to > now && now - named < STARTING_MS ? 'starting' : 'missing-run', instance, from, to };
      });
  }

  return { endOf, missingRuns };
}

function merged(periods: readonly RawFinding[]): RawFinding[] {
  const all: RawFinding[] = [];
  for (const period of periods.toSorted((a, b) => a.from - b.from)) {
    const last = all.at(-1);
    if (last && period.from <= last.to) last.to = Math.max(last.to, period.to);
    else all.push({ ...period });
  }
  return all;
}

/** The periods in which the webhook configurations did not call us, as any replica saw them. */
export function unregisteredPeriods(runs: readonly Run[], endOf: (run: Run) => number): RawFinding[] {
  return merged(
    runs.flatMap((run) => {
      const events = [...run.events.values()].sort((a, b) => a.seq - b.seq);
      return events
        .filter(({ event }) => event === 'unregistered')
        .map(({ seq, id, time, reason }) => {
          const next = events.find((each) => each.seq > seq && each.event === 'registered');
          const to = next ? Date.parse(next.time) : endOf(run);
          return { cause: 'unregistered' as const, recordId: id, detail: reason, from: Date.parse(time), to };
        });
    }),
  );
}

/** The periods between runs. `unknown` holds the periods of runs that the source lacks. */
export function periodsWithoutReplica(
  runs: readonly Run[],
  endOf: (run: Run) => number,
  unknown: RawFinding[],
): RawFinding[] {
  const cause = 'no-replica';
  const spans = runs.map((run): RawFinding => ({ cause, from: startOf(run), to: endOf(run) }));
  const up = merged([...spans, ...unknown]);
  return up.flatMap(({ to }, index) => {
    const next = up[index + 1];
    return next ? [{ cause, from: to, to: next.from }] : [];
  });
}
